//! A histogram of bytes, counted on an OpenCL device.

use ocl::core::{ArgVal, CommandQueue, Mem, set_kernel_arg};
use ocl::{Buffer, Context, Kernel, Program};

/// Holds the built kernel.
pub struct Histogram(Kernel);

impl Histogram {
    /// Builds the kernel for the devices of `context`.
    pub fn new(context: &Context) -> ocl::Result<Self> {
        let source = include_str!("../kernels/count.cl");
        let program = Program::builder().src(source).build(context)?;
        let kernel = Kernel::builder()
            .program(&program)
            .name("count")
            .arg(None::<&Buffer<u8>>)
            .arg(None::<&Buffer<u32>>)
            .arg(0_u32)
            .build()?;
        Ok(Self(kernel))
    }

    /// Adds the first `n` bytes of `x` to `counts`.
    ///
    /// # Safety
    ///
    /// `x` must hold `n` bytes, and `counts` 256 elements of `u32`.
    pub unsafe fn add(
        &self,
        queue: &CommandQueue,
        x: &Mem,
        counts: &Mem,
        n: usize,
    ) -> ocl::Result<()> {
        let length = u32::try_from(n).map_err(|_| "there are too many bytes")?;
        set_kernel_arg(&self.0, 0, ArgVal::mem(x))?;
        set_kernel_arg(&self.0, 1, ArgVal::mem(counts))?;
        self.0.set_arg(2, length)?;
        let launch = self.0.cmd().queue(queue).local_work_size(64);
        // SAFETY: the caller promises that the buffers are large enough.
        unsafe { launch.global_work_size(n.next_multiple_of(64)).enq() }
    }
}

#[cfg(test)]
mod tests {
    use super::Histogram;
    use kernel_test::prelude::*;
    use ocl::core::{CommandQueue, Context, Mem};

    fn context(device: &Device) -> ocl::Context {
        // SAFETY: the handle is live, and `ocl` takes its own reference to it.
        unsafe { Context::from_raw_copied_ptr(device.context().get()) }.into()
    }

    fn queue(device: &Device) -> CommandQueue {
        // SAFETY: the handle is live, and `ocl` takes its own reference to it.
        unsafe { CommandQueue::from_raw_copied_ptr(device.queue().get()) }
    }

    fn mem<T: Element>(buffer: &Buffer<T>) -> Mem {
        // SAFETY: the handle is live, and `ocl` takes its own reference to it.
        unsafe { Mem::from_raw_copied_ptr(buffer.handle()) }
    }

    #[kernel_test]
    fn counts_each_byte(
        device: &Device,
        #[values(1, 300)] n: usize,
        #[random(len = n, any)] x: &[u8],
    ) -> Result {
        let (input, counts) = (device.input(x)?, device.in_out(&[0_u32; 256])?);
        let histogram = Histogram::new(&context(device))?;
        let queue = queue(device);
        // SAFETY: the buffers hold `n` bytes and 256 counts.
        unsafe { histogram.add(&queue, &mem(&input), &mem(&counts), n)? };

        let mut expected = vec![0; 256];
        for &byte in x {
            expected[usize::from(byte)] += 1;
        }
        assert_results_eq!(counts.read()?, expected);
        Ok(())
    }

    #[kernel_test]
    fn counts_into_the_second_half(device: &Device) -> Result {
        use ocl::core::{BufferRegion, MEM_READ_WRITE, create_sub_buffer};

        let input = device.input(&[0_u8, 255, 255])?;
        let both = device.sliceable().in_out(&[0_u32; 512])?;
        let region = BufferRegion::<u32>::new(256, 256);
        let half = create_sub_buffer(&mem(&both), MEM_READ_WRITE, &region)?;
        let histogram = Histogram::new(&context(device))?;
        let queue = queue(device);
        // SAFETY: the buffers hold 3 bytes and 256 counts.
        unsafe { histogram.add(&queue, &mem(&input), &half, 3)? };

        let mut expected = vec![0; 512];
        (expected[256], expected[511]) = (1, 2);
        assert_results_eq!(both.read()?, expected);
        Ok(())
    }
}
