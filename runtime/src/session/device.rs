//! One open device: its queue, and the means by which its buffers are guarded.

use super::canary::Canary;
use super::poison_local::LocalPoisoner;
use super::pool::FreeList;
use super::refused::refused;
use super::staging::Staging;
use crate::device::{DeviceInfo, DeviceKind};
use crate::failure::{Kind, Result};
use crate::progress::{Progress, Stage};
use crate::sys::{self, GuardPages};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context as RawContext;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR};
use opencl3::types::{CL_BLOCKING, cl_device_id};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

/// Host memory between guard pages, with the canary that was planted inside those.
pub(super) struct Pages {
    /// It is shared with nothing, and only needs an address that stays.
    pub memory: Rc<GuardPages>,
    pub planted: Canary,
}

/// A buffer that holds `len` bytes between zones of `zone` bytes.
pub(super) struct Zoned {
    /// The sub-buffer over those bytes. Without one, there is no zone before them.
    pub buffer: Option<Buffer<u8>>,
    pub parent: Buffer<u8>,
    pub len: usize,
    pub zone: usize,
}

/// How a device's buffers are guarded.
pub(super) enum Guarding {
    /// The device works in host memory, so a buffer can lie against a guard page, which sees
    /// reads too.
    Pages(FreeList<Pages>),
    /// A buffer is a sub-buffer between two zones of known bytes.
    Zones {
        pool: FreeList<Zoned>,
        staging: RefCell<Staging>,
    },
    /// Buffers are exact and bare. Either they are being timed, or the device checks every access
    /// itself, which it does only against a whole buffer.
    None,
}

pub struct OpenDevice {
    pub info: DeviceInfo,
    pub id: cl_device_id,
    pub(super) guarding: Guarding,
    /// The canary of the buffer that was made last.
    canary: Cell<Canary>,
    local_poisoner: OnceCell<Option<LocalPoisoner>>,
    /// The seconds in one unit of its profiling times, once they have been measured.
    pub(super) tick: OnceCell<f64>,
    pub raw: CommandQueue,
    pub context: Rc<RawContext>,
}

impl OpenDevice {
    /// `id` is one of the context's devices.
    pub(super) fn open(
        context: &Rc<RawContext>,
        id: cl_device_id,
        info: &DeviceInfo,
        is_for_timing: bool,
    ) -> Result<Self> {
        let properties = if is_for_timing {
            CL_QUEUE_PROFILING_ENABLE
        } else {
            0
        };
        // SAFETY: the device belongs to the context.
        let raw = unsafe { CommandQueue::create(context, id, properties) }
            .map_err(refused(Kind::Setup, "create a queue"))?;
        let guarding = if is_for_timing || info.capabilities().checks_every_access {
            Guarding::None
        } else if works_in_place(context, &raw, info) {
            Guarding::Pages(FreeList::new())
        } else {
            let staging = Staging::new(context, &raw)
                .map_err(refused(Kind::Setup, "allocate memory for transfers"))?;
            Guarding::Zones {
                pool: FreeList::new(),
                staging: RefCell::new(staging),
            }
        };
        Ok(Self {
            info: info.clone(),
            id,
            guarding,
            canary: Cell::default(),
            local_poisoner: OnceCell::new(),
            tick: OnceCell::new(),
            raw,
            context: context.clone(),
        })
    }

    /// Fills the local memory of a launch that needs this many bytes with poison.
    pub(super) fn poison_local_memory(&self, bytes: usize, progress: &Progress) {
        // Like a build, this is not the test's work, and must not use up its time limit.
        progress.enter(Stage::Building);
        if let Some(local_poisoner) = self.local_poisoner.get_or_init(|| LocalPoisoner::new(self)) {
            local_poisoner.poison_local(self, bytes);
        }
    }

    pub fn has_guard_pages(&self) -> bool {
        matches!(self.guarding, Guarding::Pages(_))
    }

    pub(super) fn next_canary(&self) -> Canary {
        self.canary.replace(self.canary.get().next())
    }

    /// Waits until the contents of new buffers have reached the device.
    pub fn await_transfers(&self) -> Result {
        if let Guarding::Zones { .. } = self.guarding {
            self.raw
                .finish()
                .map_err(refused(Kind::Setup, "fill a buffer"))?;
        }
        Ok(())
    }
}

/// Whether the device works directly in memory that the host lends it, however that is aligned.
/// Only the drivers known to are asked, since a write in place says nothing of kernels elsewhere.
fn works_in_place(context: &RawContext, queue: &CommandQueue, info: &DeviceInfo) -> bool {
    let is_known = info.kind == DeviceKind::Cpu
        && ["pocl", "intel", "rusticl"].contains(&info.driver.as_str());
    if !sys::HAS_GUARD_PAGES || !is_known {
        return false;
    }
    // SAFETY: the buffer covers one word that is never freed, and that is read only once the queue
    // is idle.
    unsafe {
        let word = Box::leak(Box::new([0u32; 2])).as_mut_ptr().add(1);
        let flags = CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR;
        let Ok(mut buffer) = Buffer::<u32>::create(context, flags, 1, word.cast()) else {
            return false;
        };
        queue
            .enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, &[1], &[])
            .is_ok()
            && queue.finish().is_ok()
            && word.read_volatile() == 1
    }
}
