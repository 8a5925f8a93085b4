//! A kernel with the arguments that the driver holds for it, and its launch.

use super::device::Queue;
use super::image::create_sampler;
use super::memory::handle_of;
use super::refused;
use crate::backend::groups::has_partial_group;
use crate::backend::{RawArg, RawKernel, RawLaunch, RawMemory};
use crate::failure::{Error, Failure, Kind, Result};
use opencl3::error_codes::{CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES, ClError};
use opencl3::event::{CL_RUNNING, Event};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::Sampler;
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::rc::{Rc, Weak};
use std::time::Duration;
use std::{ptr, thread};

pub struct ClKernel {
    raw: Kernel,
    /// What the driver holds for each parameter that has been set.
    slots: RefCell<Vec<Option<Slot>>>,
    /// Whether the driver has left most of its compilation to the first launch.
    awaits_compilation: Cell<bool>,
}

struct Slot {
    arg: RawArg<Identity>,
    /// A sampler must live as long as it is set.
    _sampler: Option<Sampler>,
}

/// Drivers reuse handles, but no other memory gets this address while the `Weak` lives.
struct Identity(Weak<dyn RawMemory>);

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl RawKernel for ClKernel {}

impl ClKernel {
    pub fn new(raw: Kernel, awaits_compilation: bool) -> Self {
        Self {
            raw,
            slots: RefCell::default(),
            awaits_compilation: Cell::new(awaits_compilation),
        }
    }

    /// Runs the kernel to its end, and gives the event of that unless it has no work-items.
    pub fn run(&self, queue: &Queue, launch: &RawLaunch) -> Result<Option<Event>> {
        self.slots
            .borrow_mut()
            .resize_with(launch.args.len(), || None);
        for index in 0..launch.args.len() {
            self.set(queue, launch, index)?;
        }
        let grid = launch.grid;
        if grid.global.count() == 0 {
            return Ok(None);
        }
        let local = grid
            .local
            .as_ref()
            .map_or(ptr::null(), |local| local.sizes.as_ptr());
        let offset = if grid.offset == [0; 3] {
            ptr::null()
        } else {
            grid.offset.as_ptr()
        };
        let (rank, global) = (grid.global.rank as u32, grid.global.sizes.as_ptr());
        // SAFETY: every argument is set and outlives the wait below, and each array of sizes has
        // three entries. What the kernel then does is under test, which is why this is a process of
        // its own.
        let event = unsafe {
            queue
                .raw
                .enqueue_nd_range_kernel(self.raw.get(), rank, offset, global, local, &[])
        }
        .map_err(|code| self.explain_refusal(code, queue, launch))?;
        if self.awaits_compilation.take() {
            launch.progress.off_the_clock(|| await_start(queue, &event));
        }
        event.wait().map_err(|code| {
            Failure::new(
                Kind::Crash,
                format!("the device aborted the kernel: {code}"),
            )
        })?;
        Ok(Some(event))
    }

    /// Gives one argument to the driver, unless that already holds it.
    fn set(&self, queue: &Queue, launch: &RawLaunch, index: usize) -> Result {
        let given = &launch.args[index];
        let arg = given.map(|memory| Identity(Rc::downgrade(memory)));
        let slot = &mut self.slots.borrow_mut()[index];
        if slot.as_ref().is_some_and(|slot| slot.arg == arg) {
            return Ok(());
        }
        *slot = None;
        let mut sampler = None;
        let handle = match given {
            RawArg::Memory(memory) => {
                handle_of(&**memory).expect("a kernel is given memory of its own back end")
            }
            RawArg::Sampler(wanted) => sampler.insert(create_sampler(queue, *wanted)?).get(),
            _ => ptr::null_mut(),
        };
        let (size, value): (usize, *const c_void) = match given {
            RawArg::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            RawArg::Local(size) => (*size, ptr::null()),
            _ => (size_of_val(&handle), (&raw const handle).cast()),
        };
        // SAFETY: `value` is null for local memory and otherwise points to `size` bytes, which the
        // driver copies.
        if let Err(code) = unsafe { set_kernel_arg(self.raw.get(), index as u32, size, value) } {
            let action = format!(
                "take {size} bytes for argument {index} (`{}`)",
                launch.signature.params[index]
            );
            return Err(refused(Kind::Signature, &action)(ClError(code)));
        }
        *slot = Some(Slot {
            arg,
            _sampler: sampler,
        });
        Ok(())
    }

    fn explain_refusal(&self, code: ClError, queue: &Queue, launch: &RawLaunch) -> Error {
        let grid = launch.grid;
        let about_groups = [CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES].contains(&code.0);
        let error = refused(Kind::Launch, "launch the kernel")(code);
        let Some(local) = grid.local.filter(|_| about_groups) else {
            return error;
        };
        if let Some(required) = launch.signature.required_group
            && required != local.sizes
        {
            let hint = format!("the kernel requires the local size {required:?}");
            return error.amend(|failure| failure.hint(hint).in_test());
        }
        if has_partial_group(grid) {
            let hint =
                "with `exact_global`, this device needs `global` to be a multiple of `local`";
            return error.amend(|failure| failure.hint(hint));
        }
        // NVIDIA runs larger groups than it reports for a kernel, so this is asked only now.
        let limit = self
            .raw
            .get_work_group_size(queue.id)
            .unwrap_or(usize::MAX)
            .min(queue.info.max_group);
        if local.count() > limit {
            return Error::unsupported(format!(
                "local size {local} is above this kernel's limit of {limit} on the device"
            ));
        }
        error
    }
}

/// Returns once a command is running or has ended. PoCL compiles a kernel before that.
fn await_start(queue: &Queue, event: &Event) {
    let _ = queue.raw.flush();
    while event
        .command_execution_status()
        .is_ok_and(|status| status.0 > CL_RUNNING)
    {
        thread::sleep(Duration::from_micros(200));
    }
}
