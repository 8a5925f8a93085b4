//! One launch: check the arguments, set those that changed, run, and inspect every buffer.

use super::context::{Context, Queue};
use super::{Argument, Memory, Signature, image, refused};
use crate::data::Sampler;
use crate::failure::{Error, Failure, Kind, Result};
use crate::geometry::Geometry;
use crate::geometry::Grid;
use crate::progress::{self, Stage, Step};
use crate::source::Assembly;
use crate::sys;
use opencl3::error_codes::{CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES, ClError};
use opencl3::kernel::set_kernel_arg;
use opencl3::memory::{Buffer, ClMem};
use std::cell::RefCell;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr;
use std::rc::Rc;

/// An argument as far as it decides whether the driver must be told again.
#[derive(PartialEq)]
enum Setting {
    Bytes(Vec<u8>),
    Memory(usize, Option<Range<usize>>),
    Local(usize),
    Sampler(Sampler),
    Null,
}

/// An object made for one argument, which must live as long as that is set.
enum Owned {
    View(Buffer<u8>),
    Sampler(opencl3::memory::Sampler),
}

/// What the driver holds for one parameter.
type Set = (Setting, Option<Owned>);

pub struct Kernel {
    pub signature: Signature,
    source: String,
    assembly: Rc<Assembly>,
    settings: RefCell<Vec<Option<Set>>>,
    raw: opencl3::kernel::Kernel,
}

impl Kernel {
    pub(super) fn new(
        raw: opencl3::kernel::Kernel,
        signature: Signature,
        source: String,
        assembly: Rc<Assembly>,
    ) -> Self {
        let settings = RefCell::new(signature.params.iter().map(|_| None).collect());
        Self {
            signature,
            source,
            assembly,
            settings,
            raw,
        }
    }

    /// The `kernel` line of a report.
    pub fn describe(&self, grid: Option<Grid>) -> String {
        let global = grid.map(|grid| format!(", global {}", grid.global));
        let local = grid
            .and_then(|grid| grid.local)
            .map(|local| format!(", local {local}"));
        format!(
            "{} ({}){}{}",
            self.signature.name,
            self.source,
            global.unwrap_or_default(),
            local.unwrap_or_default()
        )
    }

    /// Runs the kernel to its end. There is one argument for each parameter.
    pub fn launch(
        &self,
        context: &Context,
        device: usize,
        geometry: &Geometry,
        arguments: &[Argument],
    ) -> Result<Grid> {
        let queue = &context.queues[device];
        let placed = |grid| {
            move |error: Error| {
                error.amend(|failure| {
                    failure.fact(crate::failure::Label::Kernel, self.describe(grid))
                })
            }
        };
        let mut grid = geometry
            .grid(self.signature.required_group)
            .map_err(placed(None))?;
        // Left to itself, Oclgrind runs groups of one, which hides races and divergence.
        if grid.local.is_none() && queue.info.is_simulator() {
            let most = [64, 16, 8][grid.global.rank - 1];
            let divisor = |size: usize| {
                (1..=most)
                    .rev()
                    .find(|&divisor| size.is_multiple_of(divisor))
                    .unwrap_or(1)
            };
            grid.local = Some(crate::data::Extents {
                sizes: grid.global.sizes.map(divisor),
                ..grid.global
            });
        }
        let offset = grid.offset;
        self.run(context, queue, grid, offset, arguments)
            .map_err(placed(Some(grid)))?;
        Ok(grid)
    }

    fn run(
        &self,
        context: &Context,
        queue: &Queue,
        grid: Grid,
        offset: [usize; 3],
        arguments: &[Argument],
    ) -> Result {
        if let Some(reason) = grid.local.and_then(|local| queue.info.refuses_group(local)) {
            return Err(Error::unsupported(reason));
        }
        let mut memories: Vec<&Memory> = Vec::new();
        let mut local_bytes = 0usize;
        for (index, (argument, param)) in arguments.iter().zip(&self.signature.params).enumerate() {
            match argument.inner() {
                Argument::Memory(memory, _)
                    if memories.iter().all(|known| known.id != memory.id) =>
                {
                    if memory.name.borrow().is_empty() {
                        memory.name.replace(if param.name.is_empty() {
                            format!("argument {index}")
                        } else {
                            param.name.clone()
                        });
                    }
                    memories.push(memory);
                }
                Argument::Local(layout, len) => {
                    local_bytes = local_bytes.saturating_add(len.saturating_mul(layout.size))
                }
                _ => {}
            }
            if local_bytes as u64 > queue.info.local_memory {
                let headline = format!(
                    "the launch needs {local_bytes} bytes of local memory, and the device has {}",
                    queue.info.local_memory
                );
                return Err(Failure::new(Kind::Launch, headline).into());
            }
            self.set(context, queue, index, argument)?;
        }
        if grid.global.count() == 0 {
            return Ok(());
        }

        if context.announced.replace(Some((self, grid))) != Some((self, grid)) {
            progress::announce(Step::Launching(self.describe(Some(grid))));
        }
        progress::enter(Stage::Kernel);
        let guards: Vec<_> = memories.iter().map(|memory| memory.guarded()).collect();
        let (mut pages, mut misaligned) = (Vec::new(), false);
        for guard in &guards {
            if let Some(guard) = guard
                && let Some(fenced) = guard.pages()
            {
                pages.push(fenced);
                misaligned |= guard.is_misaligned();
            }
        }
        let ran = sys::watching(&pages, misaligned, || {
            let local = grid
                .local
                .as_ref()
                .map_or(ptr::null(), |local| local.sizes.as_ptr());
            let offset = if offset == [0; 3] {
                ptr::null()
            } else {
                offset.as_ptr()
            };
            // SAFETY: every argument is set and alive, and the size arrays cover the dimensions.
            // What the kernel then does is under test, which is why this is a process of its own.
            unsafe {
                queue.raw.enqueue_nd_range_kernel(
                    self.raw.get(),
                    grid.global.rank as u32,
                    offset,
                    grid.global.sizes.as_ptr(),
                    local,
                    &[],
                )
            }
            .map(|event| event.wait())
        });
        sys::flush_c_streams();
        match ran {
            Err(code) => return Err(self.refusal(code, queue, grid)),
            Ok(Err(code)) => {
                context.tainted.set(true);
                return Err(Failure::new(
                    Kind::Crash,
                    format!("the device aborted the kernel: {code}"),
                )
                .into());
            }
            Ok(Ok(())) => {}
        }
        if let Some(log) = &context.log {
            log.borrow_mut().check(context, &self.assembly, &memories)?;
        }
        let mut staging = queue.staging.as_ref().map(RefCell::borrow_mut);
        let wholes = match &mut staging {
            Some(staging) => {
                let wanted: Vec<_> = guards.iter().map(|guard| guard.as_ref()?.whole()).collect();
                staging
                    .fetch(&queue.raw, &wanted)
                    .map_err(refused(Kind::Launch, "read a buffer"))?
            }
            None => vec![None; guards.len()],
        };
        // A stray write can land in an input, so bounds come first.
        for (memory, whole) in memories.iter().zip(wholes) {
            memory.check_bounds(context, whole)?;
        }
        memories
            .iter()
            .try_for_each(|memory| memory.check_unchanged())
    }

    fn set(&self, context: &Context, queue: &Queue, index: usize, argument: &Argument) -> Result {
        let param = &self.signature.params[index];
        let bytes = argument.fit(param).map_err(|(headline, hint)| Failure {
            hints: Vec::from_iter(hint.map(Into::into)),
            ..self.signature.misfit(headline)
        })?;
        let setting = match (bytes, argument.inner()) {
            (Some(bytes), _) => Setting::Bytes(bytes),
            (_, Argument::Memory(memory, view)) => Setting::Memory(memory.id, view.clone()),
            // OpenCL has no empty local arrays.
            (_, Argument::Local(layout, len)) => Setting::Local((len * layout.size).max(1)),
            (_, Argument::Sampler(sampler)) => Setting::Sampler(*sampler),
            _ => Setting::Null,
        };
        let current = &mut self.settings.borrow_mut()[index];
        if current.as_ref().is_some_and(|(known, _)| *known == setting) {
            return Ok(());
        }
        *current = None;
        let owned = match argument.inner() {
            Argument::Memory(memory, Some(view)) => {
                Some(Owned::View(memory.view(view, queue.info.alignment)?))
            }
            Argument::Sampler(sampler) => {
                Some(Owned::Sampler(image::create_sampler(context, *sampler)?))
            }
            _ => None,
        };
        let handle = match (&owned, argument.inner()) {
            (Some(Owned::View(view)), _) => view.get(),
            (Some(Owned::Sampler(sampler)), _) => sampler.get(),
            (_, Argument::Memory(memory, _)) => memory.handle(),
            _ => ptr::null_mut(),
        };
        let (size, value): (usize, *const c_void) = match &setting {
            Setting::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Setting::Local(size) => (*size, ptr::null()),
            _ => (size_of_val(&handle), (&raw const handle).cast()),
        };
        // SAFETY: `value` is null for local memory and otherwise points to `size` bytes, which the
        // driver copies.
        unsafe { set_kernel_arg(self.raw.get(), index as u32, size, value) }.map_err(|code| {
            refused(
                Kind::Signature,
                &format!("take {size} bytes for argument {index} (`{param}`)"),
            )(ClError(code))
        })?;
        *current = Some((setting, owned));
        Ok(())
    }

    fn refusal(&self, code: ClError, queue: &Queue, grid: Grid) -> Error {
        let about_groups = [CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES].contains(&code.0);
        let error = refused(Kind::Launch, "launch the kernel")(code);
        let Some(local) = grid.local.filter(|_| about_groups) else {
            return error;
        };
        // NVIDIA runs larger groups than it reports for a kernel, so this is asked only now.
        let limit = self.raw.get_work_group_size(queue.id).unwrap_or(usize::MAX);
        match self.signature.required_group {
            Some(required) if required != local.sizes => {
                error.amend(|failure| failure.hint(format!("the kernel requires the local size {required:?}")))
            }
            _ if (0..3).any(|axis| !grid.global.sizes[axis].is_multiple_of(local.sizes[axis])) => {
                error.amend(|failure| {
                    failure.hint("with `exact_global`, this device needs `global` to be a multiple of `local`")
                })
            }
            _ if local.count() > limit => {
                Error::unsupported(format!("local size {local} is above this kernel's limit of {limit} on the device"))
            }
            _ => error,
        }
    }
}
