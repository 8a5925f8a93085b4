//! The address space of a launch.
//!
//! Every buffer, array and variable is an object with an address range of its own, far from any
//! other. So an address says which object it was derived from, and a stray one reaches nothing.

use crate::bytes::{Buffer, Bytes, UndefinedStore};
use crate::launch::ImageFormat;
use crate::race::Shadow;
use std::cell::RefCell;
use std::mem;
use std::rc::Rc;

/// The low bits of an address, this many, are an offset. The others are the number of an object.
const OFFSET_BITS: u32 = 44;

/// An object starts in the middle of its range, so that an address before it is still its own.
const BIAS: u64 = 1 << (OFFSET_BITS - 1);

/// The object that spans a work-item's whole stack. No object has the number zero.
pub const STACK_OBJECT: usize = 1;

pub fn address(object: usize, offset: usize) -> u64 {
    ((object as u64) << OFFSET_BITS) + BIAS + offset as u64
}

/// The number of an address's object, and the offset from that object's start.
#[inline]
pub fn split(address: u64) -> (usize, i64) {
    (
        (address >> OFFSET_BITS) as usize,
        (address & (2 * BIAS - 1)) as i64 - BIAS as i64,
    )
}

/// An address space, by OpenCL's name. CUDA calls `Private` local, and `Local` shared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
}

/// A buffer, an image, an array or a variable, within whose bounds an access must stay.
#[derive(Clone)]
pub struct Object {
    /// Its name in the source. The host names a buffer.
    pub name: Rc<str>,
    pub space: Space,
    /// The position of its allocation. A private object lies in each work-item's stack instead.
    pub allocation: usize,
    /// Its first byte in that allocation or stack.
    pub start: usize,
    pub len: usize,
    /// The position of the argument that it is the buffer or the image of.
    pub argument: Option<usize>,
    pub image: Option<ImageFormat>,
}

impl Object {
    pub fn new(name: &str, space: Space, len: usize) -> Self {
        Self {
            name: name.into(),
            space,
            allocation: 0,
            start: 0,
            len,
            argument: None,
            image: None,
        }
    }
}

/// The storage of objects that are not private. Several lie in one if they are views of one buffer.
pub struct Allocation {
    pub bytes: Bytes,
    pub shadow: Shadow,
    pub undefined_stores: Vec<UndefinedStore>,
    /// The buffer that the bytes are borrowed from for the launch, unless they are local memory.
    owner: Option<Rc<RefCell<Buffer>>>,
}

/// The objects of a launch, by their numbers. Dropping it gives the buffers their bytes back.
pub struct Memory {
    pub objects: Vec<Object>,
    pub allocations: Vec<Allocation>,
    /// How many stores have changed an allocation. The search for hangs compares this count in
    /// place of the contents.
    pub changes: u64,
    files: Rc<[String]>,
}

impl Memory {
    /// `objects` are the module's own. Those that are not private have yet to be placed.
    pub fn new(objects: Vec<Object>, files: Rc<[String]>) -> Self {
        Self {
            objects,
            allocations: Vec::new(),
            changes: 0,
            files,
        }
    }

    /// Puts an object at `start` in a buffer.
    pub fn place(&mut self, object: usize, buffer: &Rc<RefCell<Buffer>>, start: usize) {
        let is_it = |known: &Allocation| {
            known
                .owner
                .as_ref()
                .is_some_and(|owner| Rc::ptr_eq(owner, buffer))
        };
        let position = self.allocations.iter().position(is_it).unwrap_or_else(|| {
            let mut lender = buffer.borrow_mut();
            self.allocations.push(Allocation {
                bytes: mem::take(&mut lender.bytes),
                shadow: Shadow::default(),
                undefined_stores: mem::take(&mut lender.undefined_stores),
                owner: Some(buffer.clone()),
            });
            self.allocations.len() - 1
        });
        self.objects[object].allocation = position;
        self.objects[object].start = start;
    }

    pub fn place_in_local_memory(&mut self, object: usize) {
        self.objects[object].allocation = self.allocations.len();
        self.allocations.push(Allocation {
            bytes: Bytes::zeroed(self.objects[object].len),
            shadow: Shadow::default(),
            undefined_stores: Vec::new(),
            owner: None,
        });
    }

    pub fn undefine_local_memory(&mut self) {
        for local in self
            .allocations
            .iter_mut()
            .filter(|allocation| allocation.owner.is_none())
        {
            local
                .bytes
                .undefine(0..local.bytes.len(), Default::default());
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        for allocation in self.allocations.drain(..) {
            if let Some(owner) = allocation.owner {
                owner.replace(Buffer {
                    bytes: allocation.bytes,
                    undefined_stores: allocation.undefined_stores,
                    files: self.files.clone(),
                });
            }
        }
    }
}

/// nvcc keeps an address in shared memory in 32 bits, as an offset in PTX's shared window. Here its
/// low bits, this many, are an offset, and the others are the array's position among the shared
/// ones, counted from 1. As with [`BIAS`], an array starts in the middle of its range.
const WINDOW_BITS: u32 = 22;

/// The bytes of shared memory that the driver reserves for cooperative groups. A block finds them
/// zeroed.
pub const RESERVED_BYTES: usize = 288;

/// The 32-bit form of an address, if it lies in one of the `shared` objects.
pub fn to_window(address: u64, shared: &[usize]) -> u64 {
    let (object, offset) = split(address);
    let position = shared.iter().position(|&known| known == object);
    position.map_or(0, |position| {
        ((position as u64 + 1) << WINDOW_BITS)
            .wrapping_add_signed(offset + (1 << (WINDOW_BITS - 1)))
    })
}

/// The inverse of [`to_window`].
#[inline]
pub fn from_window(window: u64, shared: &[usize]) -> u64 {
    let window = u64::from(window as u32);
    match shared.get(((window >> WINDOW_BITS) as usize).wrapping_sub(1)) {
        Some(&object) => {
            address(object, 0) + window % (1 << WINDOW_BITS) - (1 << (WINDOW_BITS - 1))
        }
        None => window,
    }
}
