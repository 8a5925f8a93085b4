//! Filling a CPU's local memory with poison before a launch.
//!
//! Each thread of a CPU driver keeps its local memory from one launch to the next. A kernel that
//! reads some before it is written may fail only because of what an earlier case left there, and
//! then pass when its case is run alone, on what its own earlier run has left.

use super::device::Queue;
use super::program::ClProgram;
use crate::source::Code;
use opencl3::device::Device;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use opencl3::types::CL_BLOCKING;
use std::cell::Cell;
use std::ptr;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Each group waits a while for the others to start. If none gives up, each has had a thread of
/// its own, so every thread's memory is poisoned.
const TEXT: &str = "
__kernel void kt_poison(volatile __local uint *memory, uint words, volatile __global uint *counts)
{
    volatile __global uint *started = counts, *gave_up = counts + 1;
    atomic_inc(started);
    for (uint i = 0; i < words; i++) memory[i] = 0x7fe5c3a1;
    for (int turn = 0; turn < 1 << 24 && *started < get_num_groups(0); turn++) {}
    if (*started < get_num_groups(0)) atomic_inc(gave_up);
}";

/// How long to keep trying for a launch in which the groups meet. On a busy machine, a thread may
/// not be given a core while the others wait.
const PATIENCE: Duration = Duration::from_secs(2);

/// A driver aligns each of a kernel's local arrays, which takes at most this much more room.
const PADDING_BYTES: usize = 8 << 10;

pub struct LocalPoisoner {
    kernel: Kernel,
    threads: usize,
    /// The time left to keep trying. It drops to zero once it has run out, because some drivers
    /// never run every group at once.
    patience: Cell<Duration>,
}

impl LocalPoisoner {
    /// Poisoning only makes a failure easier to repeat, so a device that cannot do it goes without.
    pub fn new(queue: &Rc<Queue>) -> Option<Self> {
        let program = ClProgram::build(queue, &[], Code::Text(TEXT), "").ok()?;
        Some(Self {
            kernel: Kernel::create(&program.raw, "kt_poison").ok()?,
            threads: Device::new(queue.id).max_compute_units().ok()? as usize,
            patience: Cell::new(PATIENCE),
        })
    }

    /// `bytes` is the local memory that the next launch needs.
    pub fn poison_local(&self, queue: &Queue, bytes: usize) {
        let bytes = (bytes + PADDING_BYTES).min(queue.info.local_memory as usize);
        let start = Instant::now();
        while self.launch(queue, bytes).is_ok_and(|gave_up| gave_up > 0) {
            if start.elapsed() >= self.patience.get() {
                self.patience.set(Duration::ZERO);
                return;
            }
        }
    }

    /// Returns the number of groups that gave up waiting for the others.
    fn launch(&self, queue: &Queue, bytes: usize) -> opencl3::Result<u32> {
        let words = (bytes / size_of::<u32>()) as u32;
        let mut counts = [0u32; 2];
        // SAFETY: the arguments are those that the kernel declares, and it stays within them. The
        // read blocks until the launch has ended.
        unsafe {
            let buffer = Buffer::<u32>::create(
                &queue.context,
                CL_MEM_COPY_HOST_PTR,
                counts.len(),
                counts.as_mut_ptr().cast(),
            )?;
            self.kernel.set_arg_local_buffer(0, bytes)?;
            self.kernel.set_arg(1, &words)?;
            self.kernel.set_arg(2, &buffer.get())?;
            let launched = queue.raw.enqueue_nd_range_kernel(
                self.kernel.get(),
                1,
                ptr::null(),
                &self.threads,
                &1,
                &[],
            )?;
            queue.raw.enqueue_read_buffer(
                &buffer,
                CL_BLOCKING,
                0,
                &mut counts,
                &[launched.get()],
            )?;
        }
        Ok(counts[1])
    }
}
