//! The open simulator: building, allocating and launching.

use super::memory::{KINDS, SimulatedMemory, translate};
use super::program::{SimulatedKernel, SimulatedProgram};
use crate::backend::groups::{group_size, has_partial_group, revealing_group};
use crate::backend::{
    Activity, Finding, Guarding, ImageKind, Latitude, RawArg, RawDevice, RawLaunch, RawMemory,
    RawProgram, Rejection, USUAL_SUB_GROUP,
};
use crate::data::{Addressing, Array, Extents, Sampler};
use crate::device::DeviceInfo;
use crate::device::LanguageKind;
use crate::failure::Detail;
use crate::failure::{Error, Failure, Kind, Result, catch};
use crate::source::{Code, ExpandedSource};
use kernel_test_simulator::{Argument, Behaviour, Launch, Stop};
use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

/// A launch of more instructions than this is given up, and its case is left out.
const INSTRUCTIONS_PER_LAUNCH: u64 = 1 << 28;

pub struct SimulatedDevice {
    language: LanguageKind,
    /// clang or nvcc.
    compiler: PathBuf,
    /// The findings of the last launch, and the arguments that they count buffers by.
    findings: RefCell<Vec<Finding>>,
    arguments: RefCell<Vec<Option<Rc<dyn RawMemory>>>>,
    activity: Cell<Activity>,
}

impl SimulatedDevice {
    pub fn new(info: &DeviceInfo) -> Self {
        Self {
            language: info.language,
            compiler: info.library.clone().unwrap_or_default().into(),
            findings: RefCell::default(),
            arguments: RefCell::default(),
            activity: Cell::default(),
        }
    }
}

impl RawDevice for SimulatedDevice {
    fn guarding(&self) -> Guarding {
        Guarding::None
    }

    fn build(
        &self,
        code: Code,
        options: &str,
        _: &[&dyn RawDevice],
    ) -> Result<Box<dyn RawProgram>, Rejection> {
        Ok(Box::new(SimulatedProgram::build(
            self.language,
            &self.compiler,
            code,
            options,
        )?))
    }

    fn allocate(&self, len: usize) -> Result<Rc<dyn RawMemory>> {
        Ok(Rc::new(SimulatedMemory::new(len)))
    }

    fn image(&self, pixels: &Array, kind: ImageKind, _: bool) -> Result<Rc<dyn RawMemory>> {
        Ok(Rc::new(SimulatedMemory::image(pixels, kind)?))
    }

    fn default_group(&self, global: Extents) -> Option<Extents> {
        Some(revealing_group(global))
    }

    fn launch(&self, launch: &RawLaunch) -> Result<Option<f64>> {
        let kernel: &SimulatedKernel = launch.kernel.concrete();
        let RawLaunch {
            grid, simulation, ..
        } = launch;
        if grid.global.count() == 0 {
            return Ok(None);
        }
        let local = group_size(grid);
        check_group(launch, kernel, local)?;
        let allowed = KINDS
            .iter()
            .filter(|(_, ours)| simulation.allowed.contains(ours));
        let allowed: Vec<_> = allowed.map(|&(theirs, _)| theirs).collect();
        let fixed_sub_group = kernel.required_sub_group.or(simulation.sub_group_size);
        let described = Launch {
            kernel: &kernel.symbol,
            arguments: &arguments(launch),
            rank: grid.global.rank,
            global: grid.global.sizes,
            local,
            offset: grid.offset,
            dynamic_shared: grid.shared,
            behaviour: behaviour(launch, kernel, fixed_sub_group),
            allowed: &allowed,
            limit: INSTRUCTIONS_PER_LAUNCH,
        };
        // Instructions bound a launch, so that its verdict does not depend on the machine's speed.
        let report = launch
            .progress
            .off_the_clock(|| catch(|| Ok(kernel.module.run(&described))));
        let report =
            report.map_err(|panic| Error::simulator_fault(panic.into_failure().headline))?;
        print!("{}", report.printed);
        self.activity.set(Activity {
            instructions: report.instructions,
            has_free_sub_groups: report.dependence.on_sub_groups && fixed_sub_group.is_none(),
            // nvcc fuses nothing when it does not optimise, so each `fma` is one that the source
            // asks for.
            may_fuse: report.dependence.on_fusing && self.language == LanguageKind::OpenCl,
            has_truncated_mul24: report.dependence.on_wide_mul24,
        });
        if report.findings.is_empty() {
            return report
                .stop
                .map_or(Ok(None), |stop| Err(explain(stop, launch.source)));
        }
        self.findings
            .replace(report.findings.into_iter().map(translate).collect());
        let memories = launch.args.iter().map(|arg| arg.memory().cloned());
        self.arguments.replace(memories.collect());
        Ok(None)
    }

    fn finish(&self) -> Result {
        Ok(())
    }

    fn take_findings(&self, buffers: &[Rc<dyn RawMemory>]) -> Vec<Finding> {
        let (mut findings, arguments) = (self.findings.take(), self.arguments.take());
        for finding in &mut findings {
            finding.buffer = finding.buffer.take().and_then(|(argument, offsets)| {
                let passed: &SimulatedMemory = arguments[argument].as_ref()?.concrete();
                let position = buffers.iter().position(|whole| {
                    Rc::ptr_eq(&whole.concrete::<SimulatedMemory>().buffer, &passed.buffer)
                })?;
                Some((
                    position,
                    offsets
                        .iter()
                        .map(|offset| offset + passed.bytes.start as i64)
                        .collect(),
                ))
            });
        }
        findings
    }

    fn take_activity(&self) -> Activity {
        self.activity.take()
    }
}

/// Refuses what a driver would.
fn check_group(
    launch: &RawLaunch,
    kernel: &SimulatedKernel,
    local: [usize; 3],
) -> Result<(), Failure> {
    if let Some(required) = launch
        .signature
        .required_group
        .filter(|&required| required != local)
    {
        return Err(Failure::new(
            Kind::Launch,
            format!("the kernel requires the local size {required:?}"),
        )
        .in_test());
    }
    if let Some(most) = kernel
        .module
        .most_threads(&kernel.symbol)
        .filter(|&most| most < local.iter().product())
    {
        return Err(Failure::new(
            Kind::Launch,
            format!("`__launch_bounds__` allows only {most} threads in a block"),
        ));
    }
    if has_partial_group(launch.grid) && !kernel.rules.allows_partial_groups {
        return Err(
            Failure::new(Kind::Launch, "`global` is not a multiple of `local`")
                .hint("a partial group needs `-cl-std=CL2.0` or later"),
        );
    }
    Ok(())
}

fn behaviour(
    launch: &RawLaunch,
    kernel: &SimulatedKernel,
    fixed_sub_group: Option<usize>,
) -> Behaviour {
    let simulation = &launch.simulation;
    let latitude = simulation.latitude;
    Behaviour {
        // A CPU runs work-items in ascending order, which is what a test that allows races is
        // likely to rely on. The other order shows the kernels that do so without saying.
        ascends: latitude == Latitude::Ascending || simulation.allowed.contains(&Kind::Race),
        sub_group_size: fixed_sub_group.unwrap_or(match latitude {
            Latitude::SubGroupsOf(size) => size,
            _ => USUAL_SUB_GROUP,
        }),
        fuses: latitude != Latitude::Unfused,
        has_wide_mul24: latitude == Latitude::WideMul24,
        has_inexact_division: simulation.is_inexact && !kernel.rules.divides_exactly,
        has_inexact_math: simulation.is_inexact,
    }
}

fn arguments(launch: &RawLaunch) -> Vec<Argument> {
    let convert = |(position, arg): (usize, &RawArg<Rc<dyn RawMemory>>)| match arg {
        RawArg::Bytes(bytes) => Argument::Bytes(bytes.clone()),
        RawArg::Memory(memory) => memory.concrete::<SimulatedMemory>().argument(),
        RawArg::Local(len) => Argument::Local(*len, launch.signature.params[position].name.clone()),
        RawArg::Sampler(sampler) => Argument::Bytes(sampler_flags(*sampler).to_le_bytes().to_vec()),
        RawArg::Null => Argument::Bytes(vec![0; size_of::<u64>()]),
    };
    launch.args.iter().enumerate().map(convert).collect()
}

/// The `CLK_*` flags that would declare this sampler in a kernel.
fn sampler_flags(sampler: Sampler) -> u64 {
    let addressing = match sampler.addressing {
        Addressing::None => 0,
        Addressing::ClampToEdge => 2,
        Addressing::Clamp => 4,
        Addressing::Repeat => 6,
        Addressing::MirroredRepeat => 8,
    };
    u64::from(sampler.normalized) | addressing | if sampler.linear { 0x20 } else { 0x10 }
}

fn explain(stop: Stop, source: &ExpandedSource) -> Error {
    match stop {
        Stop::Unsupported(what) => Error::unsupported(format!("the simulator lacks {what}")),
        Stop::OverLimit => Error::unsupported(format!(
            "above the {INSTRUCTIONS_PER_LAUNCH} instructions that the simulator runs in a launch"
        )),
        Stop::Hang(place, who) => {
            let excerpts =
                place.map(|(file, line)| source.excerpt(&file, line, format!("in {who}")));
            Failure::new(
                Kind::Timeout,
                "the kernel never ends: a loop repeats with nothing changing",
            )
            .detail(Detail::Excerpts(Vec::from_iter(excerpts)))
            .hint("if it waits for another group, that one may not run until this one has ended")
            .into()
        }
    }
}
