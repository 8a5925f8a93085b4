//! The launches of `timed.rs` in a loop of opencl3 alone. It prints the median seconds of each.

use kernel_test::opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use kernel_test::opencl3::context::Context;
use kernel_test::opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use kernel_test::opencl3::kernel::{ExecuteKernel, Kernel};
use kernel_test::opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR};
use kernel_test::opencl3::platform::get_platforms;
use kernel_test::opencl3::program::Program;
use std::error::Error;
use std::fs;

const RUNS: usize = 1000;

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::new(get_platforms()?[0].get_devices(CL_DEVICE_TYPE_ALL)?[0]);
    let scale = if device.dev_type()? == CL_DEVICE_TYPE_GPU {
        64
    } else {
        1
    };
    let context = Context::from_device(&device)?;
    let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?;
    let program =
        Program::create_and_build_from_source(&context, &fs::read_to_string("timed.cl")?, "")?;
    for (test, name, steps, n) in [
        ("churn::short", "churn", Some(10u32), 4096),
        ("churn::long", "churn", Some(400), 4096),
        ("copy", "copy", None, 1 << 18),
    ] {
        let kernel = Kernel::create(&program, name)?;
        let n = n * scale;
        let mut data = vec![7u32; n];
        let mut seconds = Vec::new();
        // SAFETY: the arguments are the kernel's, each buffer has `n` integers, and every launch is waited for.
        unsafe {
            let mut buffer = || {
                Buffer::<u32>::create(&context, CL_MEM_COPY_HOST_PTR, n, data.as_mut_ptr().cast())
            };
            let (x, y, waste) = (buffer()?, buffer()?, buffer()?);
            for _ in 0..RUNS {
                let mut launch = ExecuteKernel::new(&kernel);
                match steps {
                    Some(steps) => launch
                        .set_arg(&steps)
                        .set_arg(&x)
                        .set_arg(&y)
                        .set_arg(&waste),
                    None => launch.set_arg(&x).set_arg(&y),
                };
                let event = launch
                    .set_global_work_size(n)
                    .set_local_work_size(64)
                    .enqueue_nd_range(&queue)?;
                event.wait()?;
                seconds.push(
                    (event.profiling_command_end()? - event.profiling_command_start()?) as f64
                        * 1e-9,
                );
            }
        }
        seconds.sort_by(f64::total_cmp);
        println!("{test} {}", seconds[RUNS / 2]);
    }
    Ok(())
}
