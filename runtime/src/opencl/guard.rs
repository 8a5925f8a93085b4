//! Buffers with something around them that shows a stray access.
//!
//! On the CPU drivers known to use host memory in place, a buffer lies against a guard page, which
//! sees reads too. Elsewhere it is a sub-buffer between two zones of known bytes. Oclgrind checks
//! every access itself, but only against a whole buffer, so there it is exact and bare.

use super::context::{Context, Queue};
use super::refused;
use super::staging::Staging;
use crate::device::{DeviceInfo, DeviceKind};
use crate::failure::{Error, Failure, Kind, Result};
use crate::generate::Rng;
use crate::sys::{self, Fenced};
use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::ClError;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR};
use opencl3::types::CL_BLOCKING;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::ptr;
use std::sync::LazyLock;

/// Bytes of known content on each side of a buffer: at least this, and up to `MAX_ZONE`.
const ZONE: usize = 16 << 10;
const MAX_ZONE: usize = 128 << 10;
/// Larger allocations are freed instead of pooled.
const POOLED_BYTES: usize = 4 << 20;
const POOLED: usize = 96;

/// Which guard page a buffer lies against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Its last element touches the page after it, so its start may be aligned for one element only.
    Tight,
    /// As near to that as a start with the alignment that OpenCL promises allows.
    Aligned,
    /// Its first element touches the page before it.
    Front,
}

/// Known bytes for guards, different for each `serial` so that a copy from one guard to another
/// shows. As any float they are moderate numbers, since adding to a NaN would leave it as it was.
fn canary(serial: usize, len: usize) -> &'static [u8] {
    const PHASES: usize = 251;
    static BYTES: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut rng = Rng::new(1);
        let period: Vec<u8> = (0..1021)
            .flat_map(|_| (0x4080 + rng.below(0x7f) as u16).to_ne_bytes())
            .collect();
        period.repeat((MAX_ZONE + 8 * PHASES) / period.len() + 1)
    });
    &BYTES[serial % PHASES * 8..][..len]
}

/// Allocations waiting to be used again: making one costs more than a small launch.
#[derive(Default)]
pub struct Pool {
    pages: RefCell<Vec<(usize, Fenced)>>,
    zoned: RefCell<Vec<Zoned>>,
    serial: Cell<usize>,
}

impl Pool {
    pub fn next_serial(&self) -> usize {
        self.serial.replace(self.serial.get() + 2)
    }
}

fn take<T>(pool: &RefCell<Vec<T>>, fits: impl Fn(&T) -> bool) -> Option<T> {
    let mut pool = pool.borrow_mut();
    pool.iter()
        .rposition(fits)
        .map(|position| pool.remove(position))
}

fn give<T>(pool: &RefCell<Vec<T>>, item: T) {
    let mut pool = pool.borrow_mut();
    if pool.len() == POOLED {
        pool.remove(0);
    }
    pool.push(item);
}

/// Whether the device works directly in memory that the host lends it, however that is aligned.
/// Only the drivers known to are asked, since a write in place says nothing of kernels elsewhere.
pub fn works_in_place(
    context: &opencl3::context::Context,
    queue: &CommandQueue,
    info: &DeviceInfo,
) -> bool {
    let is_known = info.kind == DeviceKind::Cpu
        && ["pocl", "intel", "rusticl"].contains(&info.driver.as_str());
    // SAFETY: the buffer covers one word that is never freed, and that is read once the queue is idle.
    let written = (sys::HAS_GUARD_PAGES && is_known).then(|| unsafe {
        let word = Box::leak(Box::new([0u32; 2])).as_mut_ptr().add(1);
        let mut buffer = Buffer::<u32>::create(
            context,
            CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
            1,
            word.cast(),
        )
        .ok()?;
        queue
            .enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, &[1], &[])
            .ok()?;
        queue.finish().ok()?;
        Some(word.read_volatile())
    });
    written == Some(Some(1))
}

/// A sub-buffer with `zone` bytes of its parent on each side.
struct Zoned {
    buffer: Buffer<u8>,
    parent: Buffer<u8>,
    len: usize,
    zone: usize,
}

enum Surround {
    /// `planted` is the serial of the canary in the fences.
    Pages {
        // Declared first, so that the driver lets go of the memory before it is unmapped.
        buffer: Buffer<u8>,
        pages: Fenced,
        planted: usize,
    },
    Zones(Zoned),
    Nothing(Buffer<u8>),
}

/// Accesses outside a buffer, as byte offsets from its start.
#[derive(Default)]
pub struct Strays {
    pub written: Vec<i64>,
    /// The first touch of a guard page.
    pub touched: Option<i64>,
}

pub struct Guarded {
    /// Taken only by `drop`.
    surround: Option<Surround>,
    queue: &'static Queue,
    pool: &'static Pool,
    /// Where the contents lie within the pages or the parent.
    span: Range<usize>,
    serial: usize,
}

impl Drop for Guarded {
    fn drop(&mut self) {
        match self
            .surround
            .take()
            .filter(|_| self.span.len() <= POOLED_BYTES)
        {
            Some(Surround::Pages {
                buffer,
                pages,
                planted,
            }) => {
                drop(buffer);
                if pages.breach().is_none() {
                    give(&self.pool.pages, (planted, pages));
                }
            }
            Some(Surround::Zones(zoned)) => give(&self.pool.zoned, zoned),
            _ => {}
        }
    }
}

fn allocation_refused(code: ClError) -> Error {
    refused(Kind::Setup, "allocate a buffer")(code)
}

/// Also gives where the contents start in the pages.
fn against_pages(
    context: &Context,
    queue: &Queue,
    contents: &[u8],
    unit: usize,
    serial: usize,
) -> Result<(Surround, usize)> {
    let size = if contents.is_empty() {
        unit.max(1)
    } else {
        contents.len()
    };
    let rounded = Fenced::rounded(size);
    let fresh = || {
        Fenced::new(size, canary(serial, ZONE), canary(serial + 1, ZONE))
            .map(|pages| (serial, pages))
    };
    let (planted, mut pages) = take(&context.pool.pages, |(_, pages)| {
        pages.bytes().len() == rounded
    })
    .map_or_else(fresh, Ok)
    .map_err(|error| Failure::setup(format!("cannot allocate {size} bytes: {error}")))?;
    let start = match context.conditions.get().placement {
        Placement::Tight => rounded - size,
        Placement::Aligned => (rounded - size) / queue.info.alignment * queue.info.alignment,
        Placement::Front => 0,
    };
    let (before, rest) = pages.bytes_mut().split_at_mut(start);
    let (inside, after) = rest.split_at_mut(contents.len());
    before.copy_from_slice(canary(serial, start));
    inside.copy_from_slice(contents);
    after.copy_from_slice(canary(serial + 1, after.len()));
    let flags = CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR;
    // SAFETY: `size` bytes lie there, and the buffer is dropped before the pages.
    let buffer = unsafe { Buffer::create(&context.raw, flags, size, rest.as_mut_ptr().cast()) };
    Ok((
        Surround::Pages {
            buffer: buffer.map_err(allocation_refused)?,
            pages,
            planted,
        },
        start,
    ))
}

fn between_zones(
    context: &Context,
    queue: &Queue,
    staging: &mut Staging,
    contents: &[u8],
    serial: usize,
) -> Result<Zoned, ClError> {
    let len = contents.len();
    let zone = len.next_power_of_two().clamp(ZONE, MAX_ZONE);
    // SAFETY: no host memory is lent, and the sub-buffer lies within its parent.
    let fresh = || unsafe {
        let parent = Buffer::create(
            &context.raw,
            CL_MEM_READ_WRITE,
            len + 2 * zone,
            ptr::null_mut(),
        )?;
        Ok::<_, ClError>(Zoned {
            buffer: parent.create_sub_buffer(CL_MEM_READ_WRITE, zone, len.max(1))?,
            parent,
            len,
            zone,
        })
    };
    let mut zoned = take(&context.pool.zoned, |zoned| zoned.len == len).map_or_else(fresh, Ok)?;
    // The zones must go through the queue, or NVIDIA never shows them to a kernel.
    staging.send(
        &queue.raw,
        [canary(serial, zone), contents, canary(serial + 1, zone)],
        &mut zoned.parent,
    )?;
    Ok(zoned)
}

fn bare(context: &Context, contents: &[u8]) -> Result<Buffer<u8>, ClError> {
    let contents = if contents.is_empty() { &[0] } else { contents };
    let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
    // SAFETY: the driver only copies from `contents`. Other ways to fill a buffer make Oclgrind
    // report it as uninitialised.
    unsafe {
        Buffer::create(
            &context.raw,
            flags,
            contents.len(),
            contents.as_ptr().cast_mut().cast(),
        )
    }
}

impl Guarded {
    /// `unit` is the size of an element. OpenCL has no empty buffers, so an empty one gets a
    /// handle to guard bytes. Other queues see the contents only after [`Queue::await_transfers`].
    pub fn new(
        context: &'static Context,
        queue: &'static Queue,
        contents: &[u8],
        unit: usize,
    ) -> Result<Self> {
        let (info, serial) = (&queue.info, context.pool.next_serial());
        let (surround, start) = if queue.in_place {
            against_pages(context, queue, contents, unit, serial)?
        } else if let Some(staging) = &queue.staging
            && (contents.len() + 2 * MAX_ZONE) as u64 <= info.max_buffer
        {
            let zoned = between_zones(context, queue, &mut staging.borrow_mut(), contents, serial)
                .map_err(allocation_refused)?;
            let start = zoned.zone;
            (Surround::Zones(zoned), start)
        } else {
            (
                Surround::Nothing(bare(context, contents).map_err(allocation_refused)?),
                0,
            )
        };
        Ok(Self {
            surround: Some(surround),
            queue,
            pool: &context.pool,
            span: start..start + contents.len(),
            serial,
        })
    }

    fn surround(&self) -> &Surround {
        self.surround.as_ref().expect("it is there until the drop")
    }

    /// What a kernel is given.
    pub fn buffer(&self) -> &Buffer<u8> {
        match self.surround() {
            Surround::Pages { buffer, .. }
            | Surround::Zones(Zoned { buffer, .. })
            | Surround::Nothing(buffer) => buffer,
        }
    }

    pub fn pages(&self) -> Option<&Fenced> {
        match self.surround() {
            Surround::Pages { pages, .. } => Some(pages),
            _ => None,
        }
    }

    pub fn is_misaligned(&self) -> bool {
        self.pages().is_some() && !self.span.start.is_multiple_of(self.queue.info.alignment)
    }

    /// The whole allocation, and where the contents start in it.
    fn root(&self) -> (&Buffer<u8>, usize) {
        match self.surround() {
            Surround::Zones(zoned) => (&zoned.parent, self.span.start),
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

    fn fetch(&self, offset: usize, into: &mut [u8]) -> Result {
        if !into.is_empty() {
            // SAFETY: the read blocks until `into` is filled.
            unsafe {
                self.queue
                    .raw
                    .enqueue_read_buffer(self.root().0, CL_BLOCKING, offset, into, &[])
            }
            .map_err(refused(Kind::Launch, "read a buffer"))?;
        }
        Ok(())
    }

    /// The contents, if they can be seen without a copy.
    pub fn in_place(&self) -> Option<&[u8]> {
        self.pages().map(|pages| &pages.bytes()[self.span.clone()])
    }

    pub fn read(&self, into: &mut [u8]) -> Result {
        match self.in_place() {
            Some(contents) => into.copy_from_slice(contents),
            None => self.fetch(self.root().1, into)?,
        }
        Ok(())
    }

    pub fn write(&mut self, contents: &[u8]) -> Result {
        let (root, start) = match self.surround.as_mut().expect("it is there until the drop") {
            Surround::Zones(zoned) => (&mut zoned.parent, self.span.start),
            Surround::Pages { buffer, .. } | Surround::Nothing(buffer) => (buffer, 0),
        };
        if !contents.is_empty() {
            // SAFETY: the write blocks until `contents` has been copied.
            unsafe {
                self.queue
                    .raw
                    .enqueue_write_buffer(root, CL_BLOCKING, start, contents, &[])
            }
            // Intel returns before the bytes arrive, and by then these pages could be another buffer's.
            .and_then(|_| self.queue.raw.finish())
            .map_err(refused(Kind::Launch, "write a buffer"))?;
        }
        Ok(())
    }

    /// The allocation and its length, if fetching all of it costs less than fetching each zone.
    pub fn whole(&self) -> Option<(&Buffer<u8>, usize)> {
        match self.surround() {
            Surround::Zones(zoned) if self.span.end <= 2 * MAX_ZONE => {
                Some((&zoned.parent, self.span.end + zoned.zone))
            }
            _ => None,
        }
    }

    /// The contents within the bytes of [`Self::whole`].
    pub fn contents<'a>(&self, whole: &'a [u8]) -> &'a [u8] {
        &whole[self.span.clone()]
    }

    /// What the guards have seen. `whole` is the bytes of [`Self::whole`], if they were fetched.
    pub fn inspect(&self, whole: Option<&[u8]>) -> Result<Strays> {
        let mut strays = Strays::default();
        let Range { start, end } = self.span;
        let mut check = |now: &[u8], serial: usize, offset: i64| {
            let before = canary(serial, now.len());
            if now != before {
                strays.written.extend(
                    (0..now.len())
                        .filter(|&at| now[at] != before[at])
                        .map(|at| offset + at as i64 - start as i64),
                );
            }
        };
        match (self.surround(), whole) {
            (Surround::Pages { pages, planted, .. }, _) => {
                let bytes = pages.bytes();
                check(&bytes[..start], self.serial, 0);
                check(&bytes[end..], self.serial + 1, end as i64);
                if let Some((offset, before, after)) = pages.breach() {
                    check(before, *planted, -(ZONE as i64));
                    check(after, planted + 1, bytes.len() as i64);
                    strays.touched = Some(offset as i64 - start as i64);
                }
            }
            (Surround::Zones(_), Some(bytes)) => {
                check(&bytes[..start], self.serial, 0);
                check(&bytes[end..], self.serial + 1, end as i64);
            }
            (&Surround::Zones(Zoned { zone, .. }), None) => {
                let mut bytes = vec![0; zone];
                for (offset, serial) in [(0, self.serial), (end, self.serial + 1)] {
                    self.fetch(offset, &mut bytes)?;
                    check(&bytes, serial, offset as i64);
                }
            }
            (Surround::Nothing(_), _) => {}
        }
        strays.written.sort_unstable();
        Ok(strays)
    }

    /// Whether a write at this offset would have changed known bytes.
    pub fn would_see_write(&self, offset: i64) -> bool {
        (-(ZONE as i64)..(self.span.len() + ZONE) as i64).contains(&offset)
    }
}
