//! Buffers with something around them that shows a stray access.

use super::canary::{Canary, MAX_ZONE, ZONE};
use super::context::OpenDevice;
use crate::backend::{Guarding, RawMemory};
use crate::diagnose::Placement;
use crate::failure::{Access, Failure, Result};
use crate::sys::GuardPages;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

/// Larger allocations are freed instead of pooled.
const POOLED_BYTES: usize = 4 << 20;

/// How many allocations a device keeps of each kind.
const POOLED_ALLOCATIONS: usize = 96;

/// What a device keeps for guarding its buffers.
#[derive(Default)]
pub struct Guards {
    /// The canary of the buffer that was made last.
    canary: Cell<Canary>,
    free_pages: FreeList<Pages>,
    free_zones: FreeList<Zoned>,
}

/// Allocations that wait to be used again, since making one costs more than a small launch.
struct FreeList<T>(RefCell<Vec<T>>);

impl<T> Default for FreeList<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T> FreeList<T> {
    /// The allocation that was given back last, of those that fit.
    fn take(&self, fits: impl Fn(&T) -> bool) -> Option<T> {
        let mut items = self.0.borrow_mut();
        let position = items.iter().rposition(fits)?;
        Some(items.remove(position))
    }

    /// Keeps `item`, and frees the oldest if the list is full.
    fn give(&self, item: T) {
        let mut items = self.0.borrow_mut();
        if items.len() == POOLED_ALLOCATIONS {
            items.remove(0);
        }
        items.push(item);
    }
}

/// Host memory between guard pages, with the canary that was planted inside those.
struct Pages {
    /// The `Rc` gives the pages an address that stays, which the fault handler holds.
    memory: Rc<GuardPages>,
    planted: Canary,
}

/// A buffer that holds `len` bytes, with a zone of `zone` bytes after them and usually one before.
struct Zoned {
    /// The view of those bytes. Without one, there is no zone before them.
    buffer: Option<Rc<dyn RawMemory>>,
    parent: Rc<dyn RawMemory>,
    len: usize,
    zone: usize,
}

enum Allocation {
    Pages {
        // The buffer comes first, so that the driver lets go of the memory before it is unmapped.
        buffer: Rc<dyn RawMemory>,
        pages: Pages,
    },
    Zones(Zoned),
    /// As `Zones`, with one end against an unmapped page in place of a zone.
    AtEdge(Zoned, Placement),
    Bare(Rc<dyn RawMemory>),
}

/// What a kernel did outside a buffer.
pub struct Strays {
    pub access: Access,
    /// The offsets of the bytes from the buffer's start, in ascending order.
    pub offsets: Vec<i64>,
}

/// A buffer, with whichever guards its device affords.
pub struct Guarded {
    /// The allocation, which is there until `drop` takes it to be used again.
    allocation: Option<Allocation>,
    device: Rc<OpenDevice>,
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
        match self.allocation.take() {
            Some(Allocation::Pages { buffer, pages }) => {
                drop(buffer);
                if pages.memory.breach().is_none() {
                    self.device.guards.free_pages.give(pages);
                }
            }
            Some(Allocation::Zones(zoned)) => self.device.guards.free_zones.give(zoned),
            _ => {}
        }
    }
}

impl Guarded {
    /// OpenCL has no empty buffers, so an empty one gets a handle to one element of guard bytes.
    /// Other queues see the contents only after [`OpenDevice::await_transfers`].
    pub fn new(
        device: &Rc<OpenDevice>,
        contents: &[u8],
        element_size: usize,
        placement: Placement,
        is_sliceable: bool,
    ) -> Result<Self> {
        let canary = &device.guards.canary;
        let mut guarded = Self {
            allocation: None,
            device: device.clone(),
            span: 0..contents.len(),
            canary: canary.replace(canary.get().next()),
            is_lent: Cell::new(false),
        };
        let zones_fit = (contents.len() + 2 * MAX_ZONE) as u64 <= device.info.max_buffer;
        match device.raw.guarding() {
            Guarding::Pages => guarded.place_in_pages(contents, element_size, placement)?,
            Guarding::DevicePages => guarded.place_at_edge(contents, placement)?,
            Guarding::Zones { .. } if zones_fit => {
                guarded.place_between_zones(contents, is_sliceable)?
            }
            _ => {
                guarded.allocation =
                    Some(Allocation::Bare(device.raw.allocate_with(
                        if contents.is_empty() { &[0] } else { contents },
                    )?))
            }
        }
        Ok(guarded)
    }

    fn place_in_pages(
        &mut self,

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
        let mut pages = match self
            .device
            .guards
            .free_pages
            .take(|pages| pages.memory.bytes().len() == rounded)
        {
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
        let alignment = self.device.info.alignment;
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
        // SAFETY: the buffer is dropped before the pages, which are borrowed only between launches.
        let buffer = unsafe { self.device.raw.borrow_host_memory(&raw mut rest[..size]) }?;
        self.span = start..start + contents.len();
        self.allocation = Some(Allocation::Pages { buffer, pages });
        Ok(())
    }

    fn place_between_zones(&mut self, contents: &[u8], is_sliceable: bool) -> Result {
        let len = contents.len();
        let zoned = match self
            .device
            .guards
            .free_zones
            .take(|zoned| zoned.len == len && zoned.buffer.is_none() == is_sliceable)
        {
            Some(zoned) => zoned,
            None => zoned_buffer(&self.device, len, is_sliceable)?,
        };
        let start = if is_sliceable { 0 } else { zoned.zone };
        // The zones must go through the queue, or NVIDIA never shows them to a kernel.
        let parts = [
            self.canary.before(start),
            contents,
            self.canary.after(zoned.zone),
        ];
        self.device.raw.upload(&*zoned.parent, &parts)?;
        self.span = start..start + len;
        self.allocation = Some(Allocation::Zones(zoned));
        Ok(())
    }

    fn place_at_edge(&mut self, contents: &[u8], placement: Placement) -> Result {
        let (raw, len) = (&self.device.raw, contents.len());
        let (before, after) = match placement {
            Placement::Tight => (ZONE, 0),
            Placement::Aligned => (ZONE, len.next_multiple_of(self.device.info.alignment) - len),
            Placement::Front => (0, ZONE),
        };
        let parent = raw.allocate_at_edge(before + len + after, placement == Placement::Front)?;
        raw.upload(
            &*parent,
            &[
                self.canary.before(before),
                contents,
                self.canary.after(after),
            ],
        )?;
        self.span = before..before + len;
        let buffer = Some(parent.view(self.span.clone())?);
        self.allocation = Some(Allocation::AtEdge(
            Zoned {
                buffer,
                parent,
                len,
                zone: after,
            },
            placement,
        ));
        Ok(())
    }

    fn allocation(&self) -> &Allocation {
        self.allocation
            .as_ref()
            .expect("it is there until the drop")
    }

    /// What a kernel is given.
    pub fn buffer(&self) -> &Rc<dyn RawMemory> {
        match self.allocation() {
            Allocation::Pages { buffer, .. } | Allocation::Bare(buffer) => buffer,
            Allocation::Zones(zoned) | Allocation::AtEdge(zoned, _) => {
                zoned.buffer.as_ref().unwrap_or(&zoned.parent)
            }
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

    /// Whether its start has less than the alignment that the device gives its allocations.
    pub fn is_misaligned(&self) -> bool {
        let distance_to_page = match self.allocation() {
            Allocation::Pages { .. } => self.span.start,
            Allocation::AtEdge(_, Placement::Tight) => self.span.len(),
            _ => 0,
        };
        !distance_to_page.is_multiple_of(self.device.info.alignment)
    }

    /// The buffer that is no sub-buffer, and where the contents start in it.
    fn root(&self) -> (&Rc<dyn RawMemory>, usize) {
        match self.allocation() {
            Allocation::Zones(zoned) | Allocation::AtEdge(zoned, _) => {
                (&zoned.parent, self.span.start)
            }
            _ => (self.buffer(), 0),
        }
    }

    /// A sub-buffer over these bytes of the contents.
    pub fn view(&self, bytes: Range<usize>) -> Result<Rc<dyn RawMemory>> {
        let (root, start) = self.root();
        root.view(start + bytes.start..start + bytes.end)
    }

    /// The contents, if they can be seen without a copy.
    pub fn in_place(&self) -> Option<&[u8]> {
        Some(&self.pages()?.bytes()[self.span.clone()])
    }

    pub fn read(&self, into: &mut [u8]) -> Result {
        match self.in_place() {
            Some(contents) => into.copy_from_slice(contents),
            None => self.root().0.read(self.root().1, into)?,
        }
        Ok(())
    }

    pub fn write(&self, contents: &[u8]) -> Result {
        let (root, start) = self.root();
        root.write(start, contents)
    }

    /// The parent and its length, if fetching all of it costs less than fetching each zone.
    pub fn small_parent(&self) -> Option<(&dyn RawMemory, usize)> {
        match self.allocation() {
            Allocation::Zones(zoned) | Allocation::AtEdge(zoned, _)
                if self.span.end <= 2 * MAX_ZONE =>
            {
                Some((&*zoned.parent, self.span.end + zoned.zone))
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
            (Allocation::Zones(_) | Allocation::AtEdge(..), Some(bytes)) => {
                self.note_changes_beside(&bytes[..start], &bytes[end..], &mut written);
            }
            (Allocation::Zones(zoned) | Allocation::AtEdge(zoned, _), None) => {
                let before = zoned.parent.read_to_vec(0..start)?;
                let after = zoned.parent.read_to_vec(end..end + zoned.zone)?;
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

fn zoned_buffer(device: &OpenDevice, len: usize, is_sliceable: bool) -> Result<Zoned> {
    let zone = len
        .max(device.info.alignment)
        .next_power_of_two()
        .clamp(ZONE, MAX_ZONE);
    let parent = device
        .raw
        .allocate(len + if is_sliceable { zone } else { 2 * zone })?;
    let buffer = (!is_sliceable)
        .then(|| parent.view(zone..zone + len))
        .transpose()?;
    Ok(Zoned {
        buffer,
        parent,
        len,
        zone,
    })
}
