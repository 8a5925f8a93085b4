//! An open adapter: building, allocating and launching.

use std::cell::RefCell;
use std::rc::Rc;

use super::checked;
use super::dispatch::{Dispatch, Measured};
use super::log::Log;
use super::memory::HostMemory;
use super::program::{Pipeline, Shader};
use crate::backend::groups::group_counts;
use crate::backend::{
    Blame, Finding, Guarding, ImageKind, RawDevice, RawLaunch, RawMemory, RawProgram, Rejection,
    WorkerMode,
};
use crate::data::Array;
use crate::failure::{Error, Failure, Kind, Result};
use crate::source::Code;

pub struct WgpuDevice {
    device: wgpu::Device,
    queue: wgpu::Queue,
    mode: WorkerMode,
    /// The findings of the last launch.
    findings: RefCell<Vec<Finding>>,
}

impl WgpuDevice {
    pub fn open(adapter: &wgpu::Adapter, mode: WorkerMode) -> Result<Self> {
        let unwanted =
            wgpu::Features::all_experimental_mask() | wgpu::Features::MAPPABLE_PRIMARY_BUFFERS;
        let description = wgpu::DeviceDescriptor {
            required_features: adapter.features() - unwanted,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&description))
            .map_err(|error| Failure::setup(format!("the adapter gives no device: {error}")))?;
        Ok(Self {
            device,
            queue,
            mode,
            findings: RefCell::default(),
        })
    }
}

/// The number of workgroups along each axis, unless WebGPU would refuse the launch.
fn groups(launch: &RawLaunch) -> Result<[u32; 3], Failure> {
    let grid = launch.grid;
    let size = launch
        .signature
        .required_group
        .expect("every entry point has a size");
    if grid.local.is_some_and(|local| local.sizes != size) {
        return Err(Failure::new(
            Kind::Launch,
            format!("the shader's `@workgroup_size` is {size:?}"),
        )
        .hint("remove `local`")
        .in_test());
    }
    refuse_aliases(launch)?;
    Ok(group_counts(grid, size))
}

/// Fails if a parameter that can be written shares its memory with another.
fn refuse_aliases(launch: &RawLaunch) -> Result<(), Failure> {
    let params = &launch.signature.params;
    let memory = |position: usize| Some(launch.args[position].memory()?.concrete::<HostMemory>());
    for written in (0..params.len()).filter(|&position| !params[position].read_only) {
        let Some(ours) = memory(written) else {
            continue;
        };
        let is_alias = |&other: &usize| {
            other != written && memory(other).is_some_and(|theirs| theirs.overlaps(ours))
        };
        if let Some(other) = (0..params.len()).find(is_alias) {
            let headline = format!(
                "`{}` and `{}` are one buffer, which WebGPU refuses if either can be written",
                params[written].name, params[other].name
            );
            return Err(Failure::new(Kind::Launch, headline).in_test());
        }
    }
    Ok(())
}

impl RawDevice for WgpuDevice {
    fn guarding(&self) -> Guarding {
        Guarding::None
    }

    fn build(
        &self,
        code: Code,
        options: &str,
        _: &[&dyn RawDevice],
    ) -> Result<Box<dyn RawProgram>, Rejection> {
        match code {
            _ if !options.trim().is_empty() => {
                Err(Rejection::new(Blame::Options, "WGSL has no options"))
            }
            Code::Text(text) => Ok(Box::new(Shader::build(
                &self.device,
                text,
                self.mode != WorkerMode::Timing,
            )?)),
            _ => Err(Rejection::new(
                Blame::Program,
                "only the text of a shader can be tested",
            )),
        }
    }

    fn allocate(&self, len: usize) -> Result<Rc<dyn RawMemory>> {
        Ok(Rc::new(HostMemory::new(vec![0; len], None)))
    }

    fn image(&self, pixels: &Array, kind: ImageKind, _: bool) -> Result<Rc<dyn RawMemory>> {
        Ok(Rc::new(HostMemory::new(
            pixels.bytes().to_vec(),
            Some((pixels.shape, kind)),
        )))
    }

    fn launch(&self, launch: &RawLaunch) -> Result<Option<f64>> {
        let pipeline: &Pipeline = launch.kernel.concrete();
        let groups = groups(launch)?;
        if groups.contains(&0) {
            return Ok(None);
        }
        let dispatch = Dispatch {
            device: &self.device,
            queue: &self.queue,
            pipeline,
            launch,
            groups,
        };
        let measured = checked(&self.device, || dispatch.run())
            .map_err(|problem| Failure::new(Kind::Launch, problem))??;
        match (measured, &pipeline.counts) {
            (Measured::Seconds(seconds), _) => return Ok(Some(seconds)),
            (Measured::Log(head), _) if Log::has_cut_a_loop(&head) => {
                return Err(Error::unsupported(
                    "the driver stops a shader's loops after too few iterations",
                ));
            }
            (Measured::Log(head), Some(counts)) => {
                counts
                    .totals
                    .borrow_mut()
                    .iter_mut()
                    .zip(&head)
                    .for_each(|(total, &count)| *total += u64::from(count));
                self.findings.replace(counts.log.findings(&head));
            }
            (Measured::Log(_), None) => unreachable!("only an instrumented pipeline has a log"),
        }
        Ok(None)
    }

    fn finish(&self) -> Result {
        Ok(())
    }

    fn take_findings(&self, _: &[Rc<dyn RawMemory>]) -> Vec<Finding> {
        self.findings.take()
    }
}
