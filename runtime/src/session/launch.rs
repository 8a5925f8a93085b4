//! One launch: set the arguments, run the kernel, and make every check that follows a launch.

use super::Session;
use super::argument::Argument;
use super::context::OpenDevice;
use super::guard::Guarded;
use super::kernel::BuiltKernel;
use super::memory::Memory;
use crate::backend::groups::group_size;
use crate::backend::{Latitude, RawArg, RawLaunch, Simulation};
use crate::device::LanguageKind;
use crate::diagnose::Conditions;
use crate::failure::{Access, Error, Failure, Kind, Label, Result};
use crate::failure::{Headline, Hint};
use crate::geometry::{Geometry, Grid};
use crate::language::Usage;
use crate::progress::Stage;
use crate::source::ExpandedSource;
use crate::sys;
use std::ptr;
use std::rc::Rc;

impl Session {
    /// Runs the kernel to its end, checks what it did, and gives the grid that it ran over.
    /// There is one argument for each of its parameters.
    pub fn launch(
        &self,
        device: &Rc<OpenDevice>,
        kernel: &BuiltKernel,
        geometry: &Geometry,
        arguments: &[Argument],
        conditions: Conditions,
    ) -> Result<Grid> {
        let name_kernel = |error: Error, grid| {
            error.amend(|failure| failure.fact(Label::Kernel, kernel.describe(grid)))
        };
        let mut grid = geometry
            .grid(kernel.signature.required_group)
            .map_err(|error| name_kernel(error, None))?;
        grid.local = grid.local.or_else(|| device.raw.default_group(grid.global));
        if device.info.language == LanguageKind::OpenCl {
            self.warn_of_needs(kernel, arguments);
        }
        if may_mix_elements(kernel, &grid, arguments) {
            self.mixes_elements.set(true);
        }

        self.progress
            .describe_launch(ptr::from_ref(kernel).addr(), grid, || {
                kernel.describe(Some(grid))
            });
        match self.launch_on_grid(device, kernel, grid, arguments, conditions.latitude) {
            Ok(()) => Ok(grid),
            Err(error) => {
                Err(name_kernel(error, Some(grid))
                    .amend(|failure| suspect_rounding(failure, &grid)))
            }
        }
    }

    fn launch_on_grid(
        &self,
        device: &OpenDevice,
        kernel: &BuiltKernel,
        grid: Grid,
        arguments: &[Argument],
        latitude: Latitude,
    ) -> Result {
        if let Some(local) = grid.local
            && let Some(reason) = device
                .info
                .refuses_group(local, kernel.signature.required_group == Some(local.sizes))
        {
            return Err(Error::unsupported(reason));
        }
        check_grid(device.info.language, &grid)?;
        check_local_memory(
            device,
            kernel.local_bytes(arguments).saturating_add(grid.shared),
        )?;
        let memories = distinct_memories(kernel, arguments);
        let mut args = Vec::with_capacity(arguments.len());
        for (index, argument) in arguments.iter().enumerate() {
            args.push(match kernel.checked(index, argument)? {
                RawArg::Memory((memory, Some(view))) => {
                    RawArg::Memory(memory.view(view, device.info.view_alignment())?)
                }
                whole => whole.map(|(memory, _)| memory.as_argument()),
            });
            if let (Argument::Memory(memory, _), Usage::Any) =
                (argument.inner(), kernel.facts.usage[index])
            {
                memory.may_be_read.set(true);
            }
        }
        let launch = RawLaunch {
            kernel: &*kernel.raw,
            signature: &kernel.signature,
            grid: &grid,
            args: &args,
            elements: &Vec::from_iter(arguments.iter().map(Argument::elements)),
            is_unchecked: &Vec::from_iter(
                arguments
                    .iter()
                    .map(|argument| matches!(argument, Argument::Unchecked(_))),
            ),
            progress: &self.progress,
            source: &kernel.source.expanded,
            simulation: Simulation {
                latitude,
                sub_group_size: self.policy.sub_group_size,
                is_inexact: self.policy.is_inexact,
                allowed: &self.policy.allowed,
            },
        };
        if grid.global.count() == 0 {
            return device.raw.launch(&launch).map(drop);
        }
        refuse_empty_local_arrays(kernel, arguments)?;

        self.note_launch(kernel);
        self.progress.enter(Stage::Kernel);
        if let Some(seconds) = self.run_watched(device, &launch, &memories)? {
            self.stopwatch.borrow_mut().add(seconds, &memories);
            return Ok(());
        }

        self.check_effects(device, &kernel.source.expanded, &memories)
    }

    /// Waits for what the test's own host code has enqueued, and checks that as a launch of ours
    /// is. `memories` are those that it has the handles of, each with its queue.
    pub fn check_own_launches(&self, memories: &[(Rc<OpenDevice>, Rc<Memory>)]) -> Result {
        self.context
            .devices
            .iter()
            .try_for_each(|device| device.raw.finish())?;
        sys::flush_c_streams();
        for device in &self.context.devices {
            let on_queue = memories
                .iter()
                .filter(|(owner, _)| Rc::ptr_eq(owner, device));
            let on_queue: Vec<&Memory> = on_queue.map(|(_, memory)| &**memory).collect();
            let checked = self.check_effects(device, &ExpandedSource::default(), &on_queue);
            checked.map_err(|error| {
                error.amend(|failure| {
                    failure.fact(Label::Kernel, "one that the test's own host code launched")
                })
            })?;
        }
        Ok(())
    }

    /// Every check that follows a launch, whoever made it.
    fn check_effects(
        &self,
        device: &OpenDevice,
        expanded: &ExpandedSource,
        memories: &[&Memory],
    ) -> Result {
        self.check_findings(device, expanded, memories)?;
        // A stray write can land in an input, so bounds come first.
        self.check_bounds(device, memories)?;
        for memory in memories {
            memory.check_gaps(self.policy.listed)?;
            memory.check_unchanged(self.policy.listed)?;
        }
        Ok(())
    }

    /// Runs the kernel while faults in the guard pages of `memories` are noted and survived.
    fn run_watched(
        &self,
        device: &OpenDevice,
        launch: &RawLaunch,
        memories: &[&Memory],
    ) -> Result<Option<f64>> {
        let buffers = || memories.iter().filter_map(|memory| memory.guarded());
        let pages: Vec<_> = buffers().filter_map(Guarded::pages).collect();
        let ended = sys::watching(&pages, buffers().any(Guarded::is_misaligned), || {
            device.raw.launch(launch)
        });
        let launched = device.raw.take_activity();
        self.instructions.update(|sum| sum + launched.instructions);
        self.activity.update(|activity| activity.and(launched));
        sys::flush_c_streams();
        let kind = ended.as_ref().err().map(Error::kind);
        if device.raw.is_lost()
            && kind == Some(Kind::Sanitizer)
            && buffers().any(Guarded::is_misaligned)
        {
            // The runner starts the test again, with every buffer aligned as an allocation would
            // be.
            sys::exit_at_once(sys::EXIT_MISALIGNED);
        }
        if kind == Some(Kind::Crash) || device.raw.is_lost() {
            self.context.taint();
        }
        ended
    }

    fn check_bounds(&self, device: &OpenDevice, memories: &[&Memory]) -> Result {
        // Small buffers are fetched together with their zones, with one wait for all of them.
        let parents: Vec<_> = memories
            .iter()
            .map(|memory| memory.guarded()?.small_parent())
            .collect();
        let wanted: Vec<_> = parents.iter().copied().flatten().collect();
        let mut fetched = if wanted.is_empty() {
            Vec::new()
        } else {
            device.raw.download(&wanted)?
        }
        .into_iter();
        for (memory, parent) in memories.iter().zip(parents) {
            self.check_bounds_of(memory, parent.and_then(|_| fetched.next()).as_deref())?;
        }
        Ok(())
    }

    fn check_bounds_of(&self, memory: &Memory, parent: Option<&[u8]>) -> Result {
        let Some(strays) = memory.strays(parent)? else {
            return Ok(());
        };
        if strays.access != Access::Read {
            self.context.taint();
        }
        let headline = memory.out_of_bounds(&strays, self.policy.listed);
        Err(Failure::new(Kind::OutOfBounds, headline).into())
    }
}

/// The work-items that rounding has added stray past the end of a buffer, unless the kernel turns
/// them away.
fn suspect_rounding(failure: Failure, grid: &Grid) -> Failure {
    let is_past_end = matches!(&failure.headline, Headline::OutOfBounds { indices, .. } if indices.runs[0].0 >= 0);
    if !is_past_end || grid.global == grid.requested {
        return failure;
    }
    failure.hint(Hint::RoundedUp {
        requested: grid.requested.as_slice().to_vec(),
        global: grid.global.as_slice().to_vec(),
    })
}

/// Whether a result may depend on several elements of one buffer, as far as the kernel's text rules
/// nothing out.
fn may_mix_elements(kernel: &BuiltKernel, grid: &Grid, arguments: &[Argument]) -> bool {
    let mixes = |(argument, &is_own): (&Argument, &bool)| match argument.inner() {
        Argument::Memory(_, view) => !is_own || view.is_some() || grid.global.rank > 1,
        Argument::Local(..) => true,
        _ => false,
    };
    kernel.facts.may_use_local_memory
        || arguments
            .iter()
            .zip(&kernel.facts.keeps_to_own_element)
            .any(mixes)
}

/// `clSetKernelArg` refuses a local array of no bytes, so the user's own host could not launch
/// this.
fn refuse_empty_local_arrays(kernel: &BuiltKernel, arguments: &[Argument]) -> Result {
    for (argument, param) in arguments.iter().zip(&kernel.signature.params) {
        if let Argument::Local(_, 0) = argument.inner() {
            let headline = format!("the local array for `{param}` is empty, which OpenCL refuses");
            return Err(Failure::new(Kind::Launch, headline)
                .hint("give it at least one element")
                .into());
        }
    }
    Ok(())
}

/// Refuses a launch that the language has no way to ask for.
fn check_grid(language: LanguageKind, grid: &Grid) -> Result<(), Failure> {
    /// The most blocks along the second and the third axis.
    const MOST_BLOCKS: usize = 65_535;
    let block = group_size(grid);
    let problem = match language {
        LanguageKind::OpenCl if grid.shared > 0 => {
            "`shared` is for CUDA; in OpenCL, pass a `#[local]` array"
        }
        LanguageKind::OpenCl => return Ok(()),
        LanguageKind::Wgsl if grid.shared > 0 => {
            "`shared` is for CUDA; in WGSL, declare a `var<workgroup>`"
        }
        _ if grid.offset != [0; 3] => "only OpenCL has an `offset`",
        _ if (0..grid.global.rank)
            .any(|axis| !grid.global.sizes[axis].is_multiple_of(block[axis])) =>
        {
            "only OpenCL has partial groups, so `global` must be a multiple of the group's size"
        }
        LanguageKind::Cuda
            if (1..3).any(|axis| grid.global.sizes[axis] / block[axis] > MOST_BLOCKS) =>
        {
            "a grid has at most 65535 blocks along y and along z"
        }
        _ => return Ok(()),
    };
    Err(Failure::new(Kind::Launch, problem))
}

/// Some drivers crash on more local memory than they have, instead of refusing it.
fn check_local_memory(device: &OpenDevice, needed: usize) -> Result {
    /// No GPU has more than this, so a launch that needs more is wrong wherever it is refused.
    const MOST_ON_A_GPU: usize = 256 << 10;
    let available = device.info.local_memory;
    if needed as u64 <= available {
        return Ok(());
    }
    let lack = format!("needs {needed} bytes of local memory, and the device has {available}");
    if needed <= MOST_ON_A_GPU {
        return Err(Error::unsupported(lack));
    }
    Err(Failure::new(Kind::Launch, format!("the launch {lack}")).into())
}

/// Each buffer and image among the arguments, once. One that has no name gets its parameter's.
fn distinct_memories<'a>(kernel: &BuiltKernel, arguments: &'a [Argument]) -> Vec<&'a Memory> {
    let mut memories: Vec<&Memory> = Vec::with_capacity(arguments.len());
    for (index, argument) in arguments.iter().enumerate() {
        let Argument::Memory(memory, _) = argument.inner() else {
            continue;
        };
        if memories
            .iter()
            .any(|known| ptr::eq(*known, Rc::as_ptr(memory)))
        {
            continue;
        }
        if memory.name.borrow().is_empty() {
            memory
                .name
                .replace(match kernel.signature.params[index].name() {
                    "" => format!("argument {index}"),
                    name => name.to_owned(),
                });
        }
        memories.push(memory);
    }
    memories
}
