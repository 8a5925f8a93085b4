//! Buffers on an OpenCL device.

use super::device::Queue;
use super::image::ClImage;
use super::refused;
use crate::backend::RawMemory;
use crate::failure::{Kind, Result};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem, cl_mem_flags};
use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

pub struct ClBuffer {
    /// opencl3 wants a buffer mutably to write it, although only the device's memory changes.
    pub raw: RefCell<Buffer<u8>>,
    queue: Rc<Queue>,
}

/// The driver's handle, unless the memory belongs to another back end.
pub fn handle_of(memory: &dyn RawMemory) -> Option<cl_mem> {
    let memory: &dyn Any = memory;
    let of_buffer = memory
        .downcast_ref::<ClBuffer>()
        .map(|buffer| buffer.raw.borrow().get());
    of_buffer.or_else(|| Some(memory.downcast_ref::<ClImage>()?.handle()))
}

impl ClBuffer {
    /// # Safety
    /// `host` is null, or is what `flags` need of `len` bytes.
    pub unsafe fn create(
        queue: &Rc<Queue>,
        flags: cl_mem_flags,
        len: usize,
        host: *mut u8,
    ) -> Result<Rc<dyn RawMemory>> {
        // SAFETY: the caller vouches for `host`.
        let raw =
            unsafe { Buffer::create(&queue.context, CL_MEM_READ_WRITE | flags, len, host.cast()) }
                .map_err(refused(Kind::Setup, "allocate a buffer"))?;
        Ok(Rc::new(Self {
            raw: raw.into(),
            queue: queue.clone(),
        }))
    }
}

impl RawMemory for ClBuffer {
    fn read(&self, offset: usize, into: &mut [u8]) -> Result {
        if !into.is_empty() {
            // SAFETY: the read blocks until `into` is filled.
            unsafe {
                self.queue.raw.enqueue_read_buffer(
                    &self.raw.borrow(),
                    CL_BLOCKING,
                    offset,
                    into,
                    &[],
                )
            }
            .map_err(refused(Kind::Launch, "read a buffer"))?;
        }
        Ok(())
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result {
        if bytes.is_empty() {
            return Ok(());
        }
        let queue = &self.queue.raw;
        // SAFETY: the write blocks until `bytes` has been copied.
        unsafe {
            queue.enqueue_write_buffer(&mut self.raw.borrow_mut(), CL_BLOCKING, offset, bytes, &[])
        }
        .map_err(refused(Kind::Launch, "write a buffer"))?;
        // Intel returns before the bytes arrive, and by then their pages could be another buffer's.
        queue
            .finish()
            .map_err(refused(Kind::Launch, "write a buffer"))
    }

    fn view(&self, bytes: Range<usize>) -> Result<Rc<dyn RawMemory>> {
        // SAFETY: the driver refuses a range that does not lie within the buffer.
        let raw = unsafe {
            self.raw
                .borrow()
                .create_sub_buffer(CL_MEM_READ_WRITE, bytes.start, bytes.len().max(1))
        }
        .map_err(refused(Kind::Setup, "create a sub-buffer"))?;
        Ok(Rc::new(Self {
            raw: raw.into(),
            queue: self.queue.clone(),
        }))
    }
}
