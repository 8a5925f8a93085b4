//! The benchmark's work with opencl3 alone: cached binaries, one launch a test, and no guards.

use kernel_test::opencl3::command_queue::CommandQueue;
use kernel_test::opencl3::context::Context;
use kernel_test::opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use kernel_test::opencl3::kernel::{ExecuteKernel, Kernel};
use kernel_test::opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE};
use kernel_test::opencl3::platform::get_platforms;
use kernel_test::opencl3::program::Program;
use std::error::Error;
use std::{env, fs, ptr};

fn main() -> Result<(), Box<dyn Error>> {
    let (kernels, sizes) = match env::args().nth(1).as_deref() {
        Some("many") => (
            0..20,
            vec![1usize, 7, 63, 64, 65, 100, 1000, 1023, 4097, 10_000],
        ),
        _ => (1..2, vec![1 << 24]),
    };
    let context = Context::from_device(&Device::new(
        get_platforms()?[0].get_devices(CL_DEVICE_TYPE_ALL)?[0],
    ))?;
    let queue = CommandQueue::create_default(&context, 0)?;
    for k in kernels {
        let cached = format!("{}/bare-{k}", env::var("KERNEL_TEST_CACHE")?);
        let program = match fs::read(&cached) {
            Ok(binary) => Program::create_and_build_from_binary(&context, &[&binary], "")?,
            Err(_) => Program::create_and_build_from_source(
                &context,
                &fs::read_to_string(format!("k{k}.cl"))?,
                "",
            )?,
        };
        let kernel = Kernel::create(&program, "k")?;
        for &n in &sizes {
            let [mut a, mut b] = [3, 7]
                .map(|step| Vec::from_iter((0..n).map(|i| (i * step % 1024) as f32 / 1024.0)));
            let mut y = vec![0f32; n];
            // SAFETY: the arguments are the kernel's, each buffer has `n` floats, and the read blocks.
            unsafe {
                let input = |data: &mut [f32]| {
                    Buffer::<f32>::create(
                        &context,
                        CL_MEM_COPY_HOST_PTR,
                        n,
                        data.as_mut_ptr().cast(),
                    )
                };
                let (a, b, out) = (
                    input(&mut a)?,
                    input(&mut b)?,
                    Buffer::<f32>::create(&context, CL_MEM_READ_WRITE, n, ptr::null_mut())?,
                );
                let mut launch = ExecuteKernel::new(&kernel);
                launch
                    .set_arg(&a)
                    .set_arg(&b)
                    .set_arg(&out)
                    .set_arg(&(n as i32));
                launch
                    .set_global_work_size(n.next_multiple_of(64))
                    .set_local_work_size(64)
                    .enqueue_nd_range(&queue)?;
                queue.enqueue_read_buffer(&out, 1, 0, &mut y, &[])?;
            }
            assert!((0..n).all(|i| (y[i] - (a[i] * (k as f32 + 0.5) + b[i])).abs() <= 1e-5));
        }
        if !fs::exists(&cached)? {
            fs::write(cached, &program.get_binaries()?[0])?;
        }
    }
    Ok(())
}
