//! Finding out by experiment what a driver does not report.

use super::device::Queue;
use super::program::ClProgram;
use crate::device::DeviceKind;
use crate::source::Code;
use crate::sys;
use opencl3::command_queue::CommandQueue;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};
use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{ptr, thread};

/// The address at which the device sees `buffer`.
pub fn device_address(queue: &Rc<Queue>, buffer: cl_mem) -> Option<u64> {
    let text = "__kernel void kt_probe(__global ulong *out, __global char *buffer) { out[0] = \
                (ulong)buffer; }";
    run_probe(queue, text, Some(buffer))
}

/// Makes Oclgrind report a finding, with a read past the end of a buffer.
pub fn provoke_finding(queue: &Rc<Queue>) {
    let text = "__kernel void kt_probe(__global ulong *out) { out[0] = out[1]; }";
    run_probe(queue, text, None);
}

/// Runs one work-item of `kt_probe`, which writes one answer. `buffer` is its second argument.
fn run_probe(queue: &Rc<Queue>, text: &str, buffer: Option<cl_mem>) -> Option<u64> {
    let program = ClProgram::build(queue, &[], Code::Text(text), "").ok()?;
    let kernel = Kernel::create(&program.raw, "kt_probe").ok()?;
    let mut answers = [0];
    // SAFETY: the arguments are those that the probe declares, and the read blocks
    // until `answers` is filled.
    unsafe {
        let out =
            Buffer::<u64>::create(&queue.context, CL_MEM_READ_WRITE, 1, ptr::null_mut()).ok()?;
        kernel.set_arg(0, &out.get()).ok()?;
        if let Some(buffer) = buffer {
            kernel.set_arg(1, &buffer).ok()?;
        }
        let queue = &queue.raw;
        queue
            .enqueue_nd_range_kernel(kernel.get(), 1, ptr::null(), &1, ptr::null(), &[])
            .ok()?;
        queue
            .enqueue_read_buffer(&out, CL_BLOCKING, 0, &mut answers, &[])
            .ok()?;
    }
    Some(answers[0])
}

/// Whether a write past the end of a sub-buffer reaches its parent, where a guard zone sees it. A
/// driver may confine a kernel to the sub-buffer instead. It is `None` if the probe cannot be run.
pub fn stray_writes_reach_zones(queue: &Rc<Queue>) -> Option<bool> {
    let text = "__kernel void kt_probe(__global ulong *out, __global char *inner) { out[0] = \
                inner[8] = 1; }";
    let mut bytes = [0u8; 16];
    // SAFETY: the stray write stays within the parent, and both transfers block.
    unsafe {
        let mut parent = Buffer::create(
            &queue.context,
            CL_MEM_READ_WRITE,
            bytes.len(),
            ptr::null_mut(),
        )
        .ok()?;
        let inner = parent.create_sub_buffer(CL_MEM_READ_WRITE, 0, 4).ok()?;

        queue
            .raw
            .enqueue_write_buffer(&mut parent, CL_BLOCKING, 0, &bytes, &[])
            .ok()?;
        run_probe(queue, text, Some(inner.get()))?;
        queue
            .raw
            .enqueue_read_buffer(&parent, CL_BLOCKING, 0, &mut bytes, &[])
            .ok()?;
    }
    Some(bytes[8] == 1)
}

/// Whether the device works directly in memory that the host lends it, however that is aligned.
/// Only the drivers known to are asked, since a write in place says nothing of kernels elsewhere.
pub fn works_in_place(
    Queue {
        context,
        raw: queue,
        info,
        ..
    }: &Queue,
) -> bool {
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

/// The seconds in one unit of a profiling queue's times.
///
/// OpenCL says nanoseconds, but Apple's GPUs count in ticks of about 42. So the queue's clock is
/// held against the host's, and believed unless it is several times too slow.
pub fn measure_tick(queue: &CommandQueue) -> f64 {
    const NANOSECOND: f64 = 1e-9;
    let stamp = || {
        let before = Instant::now();
        // SAFETY: a marker touches no memory.
        let marker = unsafe { queue.enqueue_marker_with_wait_list(&[]) }.ok()?;
        marker.wait().ok()?;
        Some((before, marker.profiling_command_end().ok()?, Instant::now()))
    };
    let measure = || {
        let (early, first, after_first) = stamp()?;
        thread::sleep(Duration::from_millis(20));
        let (before_second, second, late) = stamp()?;
        let ticks = second.checked_sub(first).filter(|&ticks| ticks > 0)? as f64;
        Some([before_second - after_first, late - early].map(|span| span.as_secs_f64() / ticks))
    };
    match measure() {
        // Load can widen the two bounds, but cannot raise the lower one above the true length.
        Some([least, most]) if least > 4.0 * NANOSECOND => least.midpoint(most.min(1.1 * least)),
        _ => NANOSECOND,
    }
}
