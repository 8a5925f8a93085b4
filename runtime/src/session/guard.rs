//! Buffers with something around them that shows a stray access.

use super::canary::{Canary, MAX_ZONE, ZONE};
use super::device::{Guarding, OpenDevice, Pages, Zoned};
use super::pool::FreeList;
use super::refused::refused;
use super::staging::Staging;
use crate::diagnose::Placement;
use crate::failure::{Access, Error, Failure, Kind, Result};
use crate::sys::GuardPages;
use opencl3::error_codes::ClError;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR};
use opencl3::types::CL_BLOCKING;
use std::cell::Cell;
use std::ops::Range;
use std::ptr;
use std::rc::Rc;

/// Larger allocations are freed instead of pooled.
const POOLED_BYTES: usize = 4 << 20;

enum Allocation {
    Pages {
        // This comes first, so that the driver lets go of the memory before it is unmapped.
        buffer: Buffer<u8>,
        pages: Pages,
    },
    Zones(Zoned),
    Bare(Buffer<u8>),
}

/// What a kernel did outside a buffer.
pub struct Strays {
    pub access: Access,
    /// The offsets of the bytes from the buffer's start, in ascending order.
    pub offsets: Vec<i64>,
}

pub struct Guarded {
    /// It is taken only by `drop`.
    allocation: Option<Allocation>,
    queue: Rc<OpenDevice>,
    /// Where the contents lie within the pages or the parent.
    span: Range<usize>,
    canary: Canary,
    /// Whether the test's own host code has its handle, and may have kept that.
    is_lent: Cell<bool>,
}

impl Drop for Guarded {
    fn drop(&mut self) {
        if self.span.len() > POOLED_BYTES || self.is_lent.get() {
            return;
        }
        match (self.allocation.take(), &self.queue.guarding) {
            (Some(Allocation::Pages { buffer, pages }), Guarding::Pages(pool)) => {
                drop(buffer);
                if pages.memory.breach().is_none() {
                    pool.give(pages);
                }
            }
            (Some(Allocation::Zones(zoned)), Guarding::Zones { pool, .. }) => pool.give(zoned),
            _ => {}
        }
    }
}

impl Guarded {
    /// OpenCL has no empty buffers, so an empty one gets a handle to one element of guard bytes.
    /// Other queues see the contents only after [`OpenDevice::await_transfers`].
    pub fn new(
        queue: &Rc<OpenDevice>,
        contents: &[u8],
        element_size: usize,
        placement: Placement,
        is_sliceable: bool,
    ) -> Result<Self> {
        let mut guarded = Self {
            allocation: None,
            queue: queue.clone(),
            span: 0..contents.len(),
            canary: queue.next_canary(),
            is_lent: Cell::new(false),
        };
        let zones_fit = (contents.len() + 2 * MAX_ZONE) as u64 <= queue.info.max_buffer;
        match &queue.guarding {
            Guarding::Pages(pool) => {
                guarded.place_in_pages(pool, contents, element_size, placement)?
            }
            Guarding::Zones { pool, staging } if zones_fit => guarded
                .place_between_zones(pool, &mut staging.borrow_mut(), contents, is_sliceable)
                .map_err(allocation_refused)?,
            _ => guarded.allocation = Some(Allocation::Bare(bare_buffer(queue, contents)?)),
        }
        Ok(guarded)
    }

    fn place_in_pages(
        &mut self,
        pool: &FreeList<Pages>,
        contents: &[u8],
        element_size: usize,
        placement: Placement,
    ) -> Result {
        let size = if contents.is_empty() {
            element_size.max(1)
        } else {
            contents.len()
        };
        let rounded = GuardPages::rounded(size);
        let mut pages = match pool.take(|pages| pages.memory.bytes().len() == rounded) {
            Some(pages) => pages,
            None => Pages {
                memory: GuardPages::new(size, self.canary.before(ZONE), self.canary.after(ZONE))
                    .map(Rc::new)
                    .map_err(|error| {
                        Failure::setup(format!("cannot allocate {size} bytes: {error}"))
                    })?,
                planted: self.canary,
            },
        };
        let alignment = self.queue.info.alignment;
        let start = match placement {
            Placement::Tight => rounded - size,
            Placement::Aligned => (rounded - size) / alignment * alignment,
            Placement::Front => 0,
        };
        let (before, rest) = Rc::get_mut(&mut pages.memory)
            .expect("pages have one owner")
            .bytes_mut()
            .split_at_mut(start);
        let (inside, after) = rest.split_at_mut(contents.len());
        before.copy_from_slice(self.canary.before(start));
        inside.copy_from_slice(contents);
        after.copy_from_slice(self.canary.after(after.len()));
        let flags = CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR;
        // SAFETY: `size` bytes lie there, and the buffer is dropped before the pages.
        let buffer =
            unsafe { Buffer::create(&self.queue.context, flags, size, rest.as_mut_ptr().cast()) }
                .map_err(allocation_refused)?;
        self.span = start..start + contents.len();
        self.allocation = Some(Allocation::Pages { buffer, pages });
        Ok(())
    }

    fn place_between_zones(
        &mut self,
        pool: &FreeList<Zoned>,
        staging: &mut Staging,
        contents: &[u8],
        is_sliceable: bool,
    ) -> Result<(), ClError> {
        let len = contents.len();
        let mut zoned =
            match pool.take(|zoned| zoned.len == len && zoned.buffer.is_none() == is_sliceable) {
                Some(zoned) => zoned,
                None => zoned_buffer(&self.queue, len, is_sliceable)?,
            };
        let start = if is_sliceable { 0 } else { zoned.zone };
        // The zones must go through the queue, or NVIDIA never shows them to a kernel.
        let parts = [
            self.canary.before(start),
            contents,
            self.canary.after(zoned.zone),
        ];
        staging.send(&self.queue.raw, parts, &mut zoned.parent)?;
        self.span = start..start + len;
        self.allocation = Some(Allocation::Zones(zoned));
        Ok(())
    }

    fn allocation(&self) -> &Allocation {
        self.allocation
            .as_ref()
            .expect("it is there until the drop")
    }

    /// What a kernel is given.
    pub fn buffer(&self) -> &Buffer<u8> {
        match self.allocation() {
            Allocation::Pages { buffer, .. } | Allocation::Bare(buffer) => buffer,
            Allocation::Zones(zoned) => zoned.buffer.as_ref().unwrap_or(&zoned.parent),
        }
    }

    pub fn pages(&self) -> Option<&GuardPages> {
        match self.allocation() {
            Allocation::Pages { pages, .. } => Some(&pages.memory),
            _ => None,
        }
    }

    /// Prepares for launches that we do not make.
    pub fn lend(&self) {
        if !self.is_lent.replace(true)
            && let Allocation::Pages { pages, .. } = self.allocation()
        {
            pages.memory.watch_until_dropped(self.is_misaligned());
        }
    }

    /// Whether its start has less than the alignment that OpenCL promises.
    pub fn is_misaligned(&self) -> bool {
        self.pages().is_some() && !self.span.start.is_multiple_of(self.queue.info.alignment)
    }

    /// The buffer that is no sub-buffer, and where the contents start in it.
    fn root(&self) -> (&Buffer<u8>, usize) {
        match self.allocation() {
            Allocation::Zones(zoned) => (&zoned.parent, self.span.start),
            _ => (self.buffer(), 0),
        }
    }

    /// A sub-buffer over these bytes of the contents.
    pub fn view(&self, bytes: Range<usize>) -> Result<Buffer<u8>> {
        let (root, start) = self.root();
        // SAFETY: the caller has checked that the range lies within the contents.
        unsafe {
            root.create_sub_buffer(CL_MEM_READ_WRITE, start + bytes.start, bytes.len().max(1))
        }
        .map_err(refused(Kind::Setup, "create a sub-buffer"))
    }

    /// Reads from the root buffer.
    fn fetch(&self, offset: usize, into: &mut [u8]) -> Result {
        if into.is_empty() {
            return Ok(());
        }
        // SAFETY: the read blocks until `into` is filled.
        unsafe {
            self.queue
                .raw
                .enqueue_read_buffer(self.root().0, CL_BLOCKING, offset, into, &[])
        }
        .map_err(refused(Kind::Launch, "read a buffer"))?;
        Ok(())
    }

    /// The contents, if they can be seen without a copy.
    pub fn in_place(&self) -> Option<&[u8]> {
        Some(&self.pages()?.bytes()[self.span.clone()])
    }

    pub fn read(&self, into: &mut [u8]) -> Result {
        match self.in_place() {
            Some(contents) => into.copy_from_slice(contents),
            None => self.fetch(self.root().1, into)?,
        }
        Ok(())
    }

    pub fn write(&mut self, contents: &[u8]) -> Result {
        if contents.is_empty() {
            return Ok(());
        }
        let (root, start) = match self
            .allocation
            .as_mut()
            .expect("it is there until the drop")
        {
            Allocation::Zones(zoned) => (&mut zoned.parent, self.span.start),
            Allocation::Pages { buffer, .. } | Allocation::Bare(buffer) => (buffer, 0),
        };
        let queue = &self.queue.raw;
        // SAFETY: the write blocks until `contents` has been copied.
        unsafe { queue.enqueue_write_buffer(root, CL_BLOCKING, start, contents, &[]) }
            .map_err(refused(Kind::Launch, "write a buffer"))?;
        // Intel returns before the bytes arrive, and by then these pages could be another buffer's.
        queue
            .finish()
            .map_err(refused(Kind::Launch, "write a buffer"))
    }

    /// The parent and its length, if fetching all of it costs less than fetching each zone.
    pub fn small_parent(&self) -> Option<(&Buffer<u8>, usize)> {
        match self.allocation() {
            Allocation::Zones(zoned) if self.span.end <= 2 * MAX_ZONE => {
                Some((&zoned.parent, self.span.end + zoned.zone))
            }
            _ => None,
        }
    }

    /// The contents within the bytes of [`Self::small_parent`].
    pub fn contents<'a>(&self, parent: &'a [u8]) -> &'a [u8] {
        &parent[self.span.clone()]
    }

    /// What the guards have seen. `parent` is the bytes of [`Self::small_parent`], if the caller
    /// has fetched them.
    pub fn strays(&self, parent: Option<&[u8]>) -> Result<Option<Strays>> {
        let Range { start, end } = self.span;
        let mut written = Vec::new();
        let mut touched = None;
        match (self.allocation(), parent) {
            (Allocation::Pages { pages, .. }, _) => {
                let bytes = pages.memory.bytes();
                self.note_changes_beside(&bytes[..start], &bytes[end..], &mut written);
                if let Some((offset, before, after)) = pages.memory.breach() {
                    let first = -(start as i64);
                    note_changes(
                        before,
                        pages.planted.before(ZONE),
                        first - ZONE as i64,
                        &mut written,
                    );
                    note_changes(
                        after,
                        pages.planted.after(ZONE),
                        first + bytes.len() as i64,
                        &mut written,
                    );
                    touched = Some(first + offset as i64);
                }
            }
            (Allocation::Zones(_), Some(bytes)) => {
                self.note_changes_beside(&bytes[..start], &bytes[end..], &mut written);
            }
            (Allocation::Zones(zoned), None) => {
                let mut before = vec![0; start];
                let mut after = vec![0; zoned.zone];
                self.fetch(0, &mut before)?;
                self.fetch(end, &mut after)?;
                self.note_changes_beside(&before, &after, &mut written);
            }
            (Allocation::Bare(_), _) => {}
        }
        if !written.is_empty() {
            written.sort();
            return Ok(Some(Strays {
                access: Access::Write,
                offsets: written,
            }));
        }
        let Some(offset) = touched else {
            return Ok(None);
        };
        // A write would have changed the canary, unless it lies beyond that.
        let covered = -(ZONE as i64)..(self.span.len() + ZONE) as i64;
        let access = if covered.contains(&offset) {
            Access::Read
        } else {
            Access::Unknown
        };
        Ok(Some(Strays {
            access,
            offsets: vec![offset],
        }))
    }

    /// `before` and `after` are the bytes that touch the two ends of the contents.
    fn note_changes_beside(&self, before: &[u8], after: &[u8], written: &mut Vec<i64>) {
        note_changes(
            before,
            self.canary.before(before.len()),
            -(before.len() as i64),
            written,
        );
        note_changes(
            after,
            self.canary.after(after.len()),
            self.span.len() as i64,
            written,
        );
    }
}

/// Adds the offset of each byte that differs from its canary. The first byte is at `offset`.
fn note_changes(now: &[u8], canary: &[u8], offset: i64, written: &mut Vec<i64>) {
    if now == canary {
        return;
    }
    for at in 0..now.len() {
        if now[at] != canary[at] {
            written.push(offset + at as i64);
        }
    }
}

fn allocation_refused(code: ClError) -> Error {
    refused(Kind::Setup, "allocate a buffer")(code)
}

fn zoned_buffer(queue: &OpenDevice, len: usize, is_sliceable: bool) -> Result<Zoned, ClError> {
    let zone = len
        .max(queue.info.alignment)
        .next_power_of_two()
        .clamp(ZONE, MAX_ZONE);
    // SAFETY: no host memory is lent, and the sub-buffer lies within its parent.
    unsafe {
        let parent = Buffer::create(
            &queue.context,
            CL_MEM_READ_WRITE,
            len + if is_sliceable { zone } else { 2 * zone },
            ptr::null_mut(),
        )?;
        let buffer = (!is_sliceable)
            .then(|| parent.create_sub_buffer(CL_MEM_READ_WRITE, zone, len.max(1)))
            .transpose()?;
        Ok(Zoned {
            buffer,
            parent,
            len,
            zone,
        })
    }
}

/// Any other way to fill a buffer makes Oclgrind report it as uninitialised.
fn bare_buffer(queue: &OpenDevice, contents: &[u8]) -> Result<Buffer<u8>> {
    let contents = if contents.is_empty() { &[0] } else { contents };
    let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
    // SAFETY: the driver only copies from `contents`.
    unsafe {
        Buffer::create(
            &queue.context,
            flags,
            contents.len(),
            contents.as_ptr().cast_mut().cast(),
        )
    }
    .map_err(allocation_refused)
}
