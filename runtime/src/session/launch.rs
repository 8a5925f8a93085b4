//! One launch: set the arguments, run the kernel, and make every check that follows a launch.

use super::argument::Argument;
use super::device::{Guarding, OpenDevice};
use super::kernel::BuiltKernel;
use super::memory::Memory;
use super::oclgrind;
use super::refused::refused;
use super::state::Session;
use super::stopwatch::measure_tick;
use crate::failure::{Access, Error, Failure, Kind, Label, Result};
use crate::geometry::{Geometry, Grid};
use crate::progress::Stage;
use crate::source::BuildVariant;
use crate::source::{ExpandedSource, Usage};
use crate::sys;
use opencl3::event::{CL_RUNNING, Event};
use std::ptr;
use std::rc::Rc;
use std::thread;
use std::time::Duration;

impl Session {
    /// Runs the kernel to its end. There is one argument for each of its parameters.
    pub fn launch(
        &self,
        queue: &Rc<OpenDevice>,
        kernel: &BuiltKernel,
        geometry: &Geometry,
        arguments: &[Argument],
        build_variant: BuildVariant,
    ) -> Result<Grid> {
        let name_kernel = |error: Error, grid| {
            error.amend(|failure| failure.fact(Label::Kernel, kernel.describe(grid)))
        };
        let mut grid = geometry
            .grid(kernel.signature.required_group)
            .map_err(|error| name_kernel(error, None))?;
        if grid.local.is_none() && self.context.oclgrind.is_some() {
            grid.local = Some(oclgrind::default_group(grid.global));
        }
        self.warn_of_needs(kernel, arguments);
        self.note_hazards(kernel, &grid, arguments);
        let edited = self.kernel_in(build_variant, queue, kernel, &grid);
        self.progress.set_build_variant(if edited.is_some() {
            build_variant
        } else {
            BuildVariant::AsWritten
        });
        // Every build variant of a kernel reads the same in a report.
        self.progress
            .describe_launch(ptr::from_ref(kernel).addr(), grid, || {
                kernel.describe(Some(grid))
            });
        match self.launch_on_grid(queue, edited.as_deref().unwrap_or(kernel), grid, arguments) {
            Ok(()) => Ok(grid),
            Err(error) => Err(name_kernel(error, Some(grid))),
        }
    }

    fn launch_on_grid(
        &self,
        queue: &OpenDevice,
        kernel: &BuiltKernel,
        grid: Grid,
        arguments: &[Argument],
    ) -> Result {
        if let Some(local) = grid.local
            && let Some(reason) = queue
                .info
                .refuses_group(local, kernel.signature.required_group == Some(local.sizes))
        {
            return Err(Error::unsupported(reason));
        }
        let local_bytes = kernel.local_bytes(arguments);
        check_local_memory(queue, local_bytes)?;
        let memories = distinct_memories(kernel, arguments);
        for (index, argument) in arguments.iter().enumerate() {
            kernel.set(queue, index, argument)?;
            if let (Argument::Memory(memory, _), Usage::Any) =
                (argument.inner(), kernel.usage[index])
            {
                memory.may_be_read.set(true);
            }
        }
        if grid.global.count() == 0 {
            return Ok(());
        }
        refuse_empty_local_arrays(kernel, arguments)?;
        if self.context.oclgrind.is_some()
            && !kernel.origin.expanded.files.is_empty()
            && memories.iter().any(|memory| memory.is_image())
        {
            self.check_image_use(queue, kernel, arguments)?;
        }
        if local_bytes > 0 && self.poisons_local_memory.get() {
            queue.poison_local_memory(local_bytes, &self.progress);
        }
        self.note_launch(kernel);
        self.progress.enter(Stage::Kernel);
        let event = self.run_watched(queue, kernel, &grid, &memories)?;
        if self.context.is_for_timing {
            return self.stopwatch.borrow_mut().add(
                &event,
                *queue.tick.get_or_init(|| measure_tick(&queue.raw)),
                &memories,
            );
        }

        self.check_effects(queue, &kernel.origin.expanded, &memories)
    }

    /// Waits for what the test's own host code has enqueued, and checks that as a launch of ours
    /// is. `memories` are those that it has the handles of, each with its queue.
    pub fn check_own_launches(&self, memories: &[(Rc<OpenDevice>, Rc<Memory>)]) -> Result {
        self.context.finish()?;
        sys::flush_c_streams();
        for queue in &self.context.queues {
            let on_queue = memories
                .iter()
                .filter(|(owner, _)| Rc::ptr_eq(owner, queue));
            let on_queue: Vec<&Memory> = on_queue.map(|(_, memory)| &**memory).collect();
            let checked = self.check_effects(queue, &ExpandedSource::default(), &on_queue);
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
        queue: &OpenDevice,
        expanded: &ExpandedSource,
        memories: &[&Memory],
    ) -> Result {
        self.check_findings(queue, expanded, memories)?;
        // A stray write can land in an input, so bounds come first.
        self.check_bounds(queue, memories)?;
        for memory in memories {
            memory.check_gaps(self.policy.listed)?;
            memory.check_unchanged(self.policy.listed)?;
        }
        Ok(())
    }

    /// Runs the kernel while faults in the guard pages of `memories` are noted and handled.
    fn run_watched(
        &self,
        queue: &OpenDevice,
        kernel: &BuiltKernel,
        grid: &Grid,
        memories: &[&Memory],
    ) -> Result<Event> {
        let mut buffers = Vec::with_capacity(memories.len());
        for memory in memories {
            buffers.extend(memory.guarded());
        }
        let mut pages = Vec::with_capacity(buffers.len());
        let mut misaligned = false;
        for buffer in &buffers {
            if let Some(guard_pages) = buffer.pages() {
                pages.push(guard_pages);
                misaligned |= buffer.is_misaligned();
            }
        }
        let waited = sys::watching(&pages, misaligned, || {
            // SAFETY: the caller has set every argument, and holds them until this wait is over.
            let event = unsafe { kernel.enqueue(queue, grid) }?;
            if kernel.awaits_compilation.take() {
                self.progress.while_compiling(|| await_start(queue, &event));
            }
            Result::<_>::Ok(event.wait().map(|()| event))
        });
        sys::flush_c_streams();
        waited?.map_err(|code| {
            self.context.taint();
            let headline = format!("the device aborted the kernel: {code}");
            Failure::new(Kind::Crash, headline).into()
        })
    }

    /// Fails with what Oclgrind has found since it was last asked.
    fn check_findings(
        &self,
        queue: &OpenDevice,
        expanded: &ExpandedSource,
        memories: &[&Memory],
    ) -> Result {
        let Some(log) = &self.context.oclgrind else {
            return Ok(());
        };
        // Oclgrind takes some pixels for uninitialised, and then everything computed from them.
        if memories.iter().any(|memory| memory.is_image()) {
            self.allow(Kind::Uninitialised);
        }
        let mut log = log.borrow_mut();
        // The addresses in another context's findings mean nothing in ours.
        for (mut findings, memories) in [
            (log.take_findings(), memories),
            (log.take_foreign_findings(), &[]),
        ] {
            findings.retain(|finding| !self.allows(finding.kind));
            oclgrind::check(findings, queue, expanded, memories, self.policy.listed)?;
        }
        Ok(())
    }

    fn check_bounds(&self, queue: &OpenDevice, memories: &[&Memory]) -> Result {
        if memories.is_empty() {
            return Ok(());
        }
        let Guarding::Zones { staging, .. } = &queue.guarding else {
            for memory in memories {
                self.check_bounds_of(memory, None)?;
            }
            return Ok(());
        };
        // Small buffers are fetched together with their zones, with one wait for all of them.
        let buffers: Vec<_> = memories.iter().map(|memory| memory.guarded()).collect();
        let wanted: Vec<_> = buffers
            .iter()
            .map(|buffer| buffer.as_ref()?.small_parent())
            .collect();
        let mut staging = staging.borrow_mut();
        let parents = staging
            .fetch(&queue.raw, &wanted)
            .map_err(refused(Kind::Launch, "read a buffer"))?;
        for (memory, parent) in memories.iter().zip(parents) {
            self.check_bounds_of(memory, parent)?;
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

/// Returns once a command is running or has ended. PoCL compiles a kernel before that.
fn await_start(queue: &OpenDevice, event: &Event) {
    let _ = queue.raw.flush();
    while event
        .command_execution_status()
        .is_ok_and(|status| status.0 > CL_RUNNING)
    {
        thread::sleep(Duration::from_micros(200));
    }
}

/// `clSetKernelArg` refuses a local array of no bytes, so the user's own host could not launch this.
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

/// Some drivers crash on more local memory than they have, instead of refusing it.
fn check_local_memory(queue: &OpenDevice, needed: usize) -> Result {
    /// No GPU has more than this, so a launch that needs more is wrong wherever it is refused.
    const MOST_ON_A_GPU: usize = 256 << 10;
    let available = queue.info.local_memory;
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
