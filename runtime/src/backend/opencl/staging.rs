//! The page-locked memory through which small buffers travel. A GPU driver copies ordinary memory
//! through its own, and waits for the device every time.

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE,
};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};
use std::ops::Range;
use std::{ptr, slice};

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
