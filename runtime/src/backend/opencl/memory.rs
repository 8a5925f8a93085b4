//! Buffers on an OpenCL device, and the page-locked memory through which small ones travel.

use super::device::Queue;
use super::image::ClImage;
use super::refused;
use crate::backend::RawMemory;
use crate::failure::{Kind, Result};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem,
};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_mem, cl_mem_flags};
use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::{ptr, slice};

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

// A GPU driver copies ordinary memory through its own, and waits for the device every time.

const BYTES: usize = 2 << 20;

/// Serves one in-order queue. Each transfer has a part of the memory to itself until it has ended.
pub struct Staging {
    /// The mapping, of `BYTES` bytes.
    memory: *mut u8,
    /// How many bytes at its start may belong to transfers that are under way.
    used: usize,
    _mapped: Buffer<u8>,
}

impl Staging {
    pub fn new(context: &Context, queue: &CommandQueue) -> Result<Self, ClError> {
        let mut memory = ptr::null_mut();
        // SAFETY: the driver allocates the memory, and the blocking map covers exactly that.
        unsafe {
            let buffer = Buffer::create(
                context,
                CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                BYTES,
                ptr::null_mut(),
            )?;
            queue.enqueue_map_buffer(
                &buffer,
                CL_BLOCKING,
                CL_MAP_READ | CL_MAP_WRITE,
                0,
                BYTES,
                &mut memory,
                &[],
            )?;
            Ok(Self {
                memory: memory.cast(),
                used: 0,
                _mapped: buffer,
            })
        }
    }

    /// Writes `parts`, one after another, to the start of `buffer`. The write may still be in the
    /// queue.
    pub fn send(
        &mut self,
        queue: &CommandQueue,
        parts: &[&[u8]],
        buffer: &mut Buffer<u8>,
    ) -> Result<(), ClError> {
        let len = parts.iter().map(|part| part.len()).sum::<usize>();
        if len > BYTES {
            // SAFETY: the write blocks.
            return unsafe {
                queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, &parts.concat(), &[])
            }
            .map(drop);
        }
        if self.used + len > BYTES {
            queue.finish()?;
            self.used = 0;
        }
        // SAFETY: the range lies in the mapping, past every transfer that may be under way, and it
        // is not given out again until the queue has finished.
        unsafe {
            let start = self.memory.add(self.used);
            for part in parts {
                ptr::copy_nonoverlapping(part.as_ptr(), self.memory.add(self.used), part.len());
                self.used += part.len();
            }
            queue
                .enqueue_write_buffer(
                    buffer,
                    CL_NON_BLOCKING,
                    0,
                    slice::from_raw_parts(start, len),
                    &[],
                )
                .map(drop)
        }
    }

    /// The first bytes of each buffer, with one wait for all that there is room for.
    pub fn fetch(
        &mut self,
        queue: &CommandQueue,
        wanted: &[(&Buffer<u8>, usize)],
    ) -> Result<Vec<Vec<u8>>, ClError> {
        let mut fetched = Vec::with_capacity(wanted.len());
        while fetched.len() < wanted.len() {
            // If a read is refused, those before it may still be under way.
            self.used = BYTES;
            let mut places: Vec<Range<usize>> = Vec::new();
            for &(buffer, len) in &wanted[fetched.len()..] {
                assert!(len <= BYTES, "only small buffers are fetched");
                let start = places.last().map_or(0, |last| last.end);
                if start + len > BYTES {
                    break;
                }
                // SAFETY: the range lies in the mapping, and the queue runs earlier transfers
                // first.
                unsafe {
                    let into = slice::from_raw_parts_mut(self.memory.add(start), len);
                    queue.enqueue_read_buffer(buffer, CL_NON_BLOCKING, 0, into, &[])?;
                }
                places.push(start..start + len);
            }
            queue.finish()?;
            self.used = 0;
            // SAFETY: every transfer has ended, and no other starts while `self` is borrowed.
            let memory = unsafe { slice::from_raw_parts(self.memory, BYTES) };
            fetched.extend(places.into_iter().map(|place| memory[place].to_vec()));
        }
        Ok(fetched)
    }
}
