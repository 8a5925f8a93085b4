//! Filling a CPU's local memory with poison before a launch.
//!
//! Each thread of a CPU driver keeps its local memory from one launch to the next. A kernel that
//! reads some before it is written may fail only because of what an earlier case left there, and
//! then pass when its case is run alone, on what its own earlier run has left.

use super::compile::{Code, compile};
use super::queue::Queue;
use opencl3::device::Device;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use std::ptr;

/// Each group waits a while for the others, so that no one thread runs them all.
const TEXT: &str = "
__kernel void kt_stain(volatile __local uint *memory, uint words, volatile __global uint *started)
{
    atomic_inc(started);
    for (uint i = 0; i < words; i++) memory[i] = 0x7fe5c3a1;
    for (int turn = 0; turn < 1 << 24 && *started < get_num_groups(0); turn++) {}
}";

/// A driver aligns each of a kernel's local arrays, which takes at most this much more room.
const PADDING_BYTES: usize = 8 << 10;

pub struct Stainer {
    kernel: Kernel,
    threads: usize,
}

impl Stainer {
    /// Staining only makes a failure easier to repeat, so a device that cannot do it goes without.
    pub fn new(queue: &Queue) -> Option<Self> {
        let program = compile(&queue.context, &[queue.id], Code::Text(TEXT), "").ok()?;
        Some(Self {
            kernel: Kernel::create(&program, "kt_stain").ok()?,
            threads: Device::new(queue.id).max_compute_units().ok()? as usize,
        })
    }

    /// `bytes` is the local memory that the next launch needs.
    pub fn stain(&self, queue: &Queue, bytes: usize) -> Option<()> {
        let bytes = (bytes + PADDING_BYTES).min(queue.info.local_memory as usize);
        let words = (bytes / size_of::<u32>()) as u32;
        // SAFETY: the arguments are those that the kernel declares, it stays within them, and the
        // launch is waited for.
        unsafe {
            let started = Buffer::<u32>::create(
                &queue.context,
                CL_MEM_COPY_HOST_PTR,
                1,
                [0u32].as_mut_ptr().cast(),
            )
            .ok()?;
            self.kernel.set_arg_local_buffer(0, bytes).ok()?;
            self.kernel.set_arg(1, &words).ok()?;
            self.kernel.set_arg(2, &started.get()).ok()?;
            let launched = queue.raw.enqueue_nd_range_kernel(
                self.kernel.get(),
                1,
                ptr::null(),
                &self.threads,
                &1,
                &[],
            );
            launched.ok()?.wait().ok()
        }
    }
}
