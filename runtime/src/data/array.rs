//! Elements of any type in aligned memory, seen as bytes, as numbers or as a typed slice, and
//! the flushing of their subnormal values.

use super::element::{Element, layout_of};
use super::extents::Shape;
use super::layout::{Layout, Leaf};
use super::scalar::{Number, Scalar};
use crate::sys;
use std::borrow::Borrow;
use std::slice;

/// Aligning to the largest scalar lets an array of bytes be seen as an array of any scalar.
const MIN_ALIGN: usize = 8;

/// A block of this size stays in the processor's cache while it is copied over and over.
const CACHED_BLOCK_BYTES: usize = 32 << 10;

/// Elements whose type is known only at run time.
///
/// Their padding bytes are always initialised, which is what lets an array be read as bytes.
pub struct Array {
    /// The type of each element.
    pub layout: &'static Layout,
    /// The size along each axis, rows first.
    pub shape: Shape,
    /// The elements, with enough room around them to align the first.
    storage: Vec<u8>,
    /// The offset of the first element in `storage`.
    start: usize,
    /// The length of all the elements together.
    byte_len: usize,
}

impl Array {
    pub fn zeroed(layout: &'static Layout, shape: Shape) -> Self {
        let byte_len = shape.count() * layout.size;
        let align = layout.align.max(MIN_ALIGN);
        let mut storage = vec![0; byte_len + align];
        sys::prefer_huge_pages(&mut storage);
        let start = storage.as_ptr().align_offset(align);
        Self {
            layout,
            shape,
            storage,
            start,
            byte_len,
        }
    }

    pub fn from_bytes(layout: &'static Layout, shape: Shape, bytes: &[u8]) -> Self {
        let mut array = Self::zeroed(layout, shape);
        array.bytes_mut().copy_from_slice(bytes);
        array
    }

    pub fn from_slice<T: Element>(items: &[T]) -> Self {
        let mut array = Self::zeroed(layout_of::<T>(), Shape::line(items.len()));
        array.edit(|slots: &mut [T]| slots.copy_from_slice(items));
        array
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.count()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.storage[self.start..self.start + self.byte_len]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.start..self.start + self.byte_len]
    }

    /// The bytes of one element.
    pub fn element(&self, index: usize) -> &[u8] {
        &self.bytes()[index * self.layout.size..(index + 1) * self.layout.size]
    }

    /// How many `T` the bytes hold. `T` is the element type, or a scalar that divides it.
    fn count_of<T: Element>(&self) -> usize {
        assert!(self.bytes().as_ptr().cast::<T>().is_aligned());
        self.byte_len
            .checked_div(size_of::<T>())
            .unwrap_or(self.len())
    }

    pub fn as_slice<T: Element>(&self) -> &[T] {
        // SAFETY: `count_of` checks alignment and length, and any bits are a valid `T`.
        unsafe { slice::from_raw_parts(self.bytes().as_ptr().cast(), self.count_of::<T>()) }
    }

    /// Storing a struct leaves its padding uninitialised, so call [`Self::clear_padding`] once the
    /// borrow ends and before the bytes are read.
    pub fn as_mut_slice<T: Element>(&mut self) -> &mut [T] {
        let count = self.count_of::<T>();
        // SAFETY: as in `as_slice`, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(self.bytes_mut().as_mut_ptr().cast(), count) }
    }

    /// Lends the elements to `edit`, and clears their padding afterwards.
    pub fn edit<T: Element>(&mut self, edit: impl FnOnce(&mut [T])) {
        edit(self.as_mut_slice());
        self.clear_padding();
    }

    /// Zeroes the bytes of each element that belong to no leaf.
    pub fn clear_padding(&mut self) {
        let size = self.layout.size;
        for gap in self.layout.padding() {
            for element in self.bytes_mut().chunks_exact_mut(size) {
                element[gap.start..gap.end].fill(0);
            }
        }
    }

    /// Repeats `element` throughout.
    pub fn fill(&mut self, element: &[u8]) {
        let bytes = self.bytes_mut();
        let mut done = element.len().min(bytes.len());
        bytes[..done].copy_from_slice(&element[..done]);
        // Each step copies a block from the start, and the block doubles until it is large enough.
        let mut block = done;
        while done < bytes.len() {
            let step = block.min(bytes.len() - done);
            bytes.copy_within(..step, done);
            done += step;
            if block < CACHED_BLOCK_BYTES {
                block = done;
            }
        }
    }

    /// The encoding of one leaf of one element.
    pub fn bits(&self, index: usize, leaf: &Leaf) -> u64 {
        let offset = self.start + index * self.layout.size + leaf.offset;
        leaf.scalar.load_bits(&self.storage[offset..])
    }

    pub fn set_bits(&mut self, index: usize, leaf: &Leaf, bits: u64) {
        let offset = self.start + index * self.layout.size + leaf.offset;
        leaf.scalar.store_bits(bits, &mut self.storage[offset..]);
    }

    /// The value of one leaf of one element.
    pub fn number(&self, index: usize, leaf: &Leaf) -> Number {
        leaf.scalar.decode(self.bits(index, leaf))
    }

    /// The same values in another type that has as many leaves.
    pub fn converted(&self, layout: &'static Layout) -> Self {
        let mut converted = Self::zeroed(layout, self.shape);
        for (from, to) in self.layout.leaves.iter().zip(&layout.leaves) {
            for index in 0..self.len() {
                converted.set_bits(index, to, to.scalar.encode(self.number(index, from)));
            }
        }
        converted
    }

    /// One element as text: `2.5`, or `(1, 2, 3)`.
    pub fn show(&self, index: usize) -> String {
        let mut leaves = Vec::new();
        for leaf in &self.layout.leaves {
            leaves.push(leaf.scalar.show(self.bits(index, leaf)));
        }
        if leaves.len() == 1 {
            leaves.concat()
        } else {
            format!("({})", leaves.join(", "))
        }
    }
}

impl Clone for Array {
    fn clone(&self) -> Self {
        Self::from_bytes(self.layout, self.shape, self.bytes())
    }
}

/// The float types in which a device may flush subnormal operands and results to zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flushing {
    pub half: bool,
    pub single: bool,
    pub double: bool,
    /// Whether the device may also give anything in place of a NaN or an infinity, as WGSL allows.
    pub non_finite: bool,
}

impl Flushing {
    pub const NONE: Self = Self {
        half: false,
        single: false,
        double: false,
        non_finite: false,
    };

    pub fn applies_to(self, scalar: Scalar) -> bool {
        match scalar {
            Scalar::F16 => self.half,
            Scalar::F32 => self.single,
            Scalar::F64 => self.double,
            _ => false,
        }
    }

    /// Whether a value of this type may become zero.
    pub fn may_flush(self, scalar: Scalar, value: f64) -> bool {
        self.applies_to(scalar) && scalar.is_subnormal(value)
    }

    /// The ways in which a device may see the operands of a function. It may flush any subset of
    /// the columns, but only these are tried: each column alone, and all together.
    pub fn operand_sets(self, columns: &[impl Borrow<Array>]) -> Vec<Vec<Array>> {
        let plain: Vec<Array> = columns
            .iter()
            .map(|column| column.borrow().clone())
            .collect();
        let flushed: Vec<Array> = plain
            .iter()
            .map(|column| self.flushed(column).unwrap_or_else(|| column.clone()))
            .collect();
        let with_one =
            |nth: usize| [&plain[..nth], &flushed[nth..=nth], &plain[nth + 1..]].concat();
        let mut sets = if plain.len() > 1 {
            (0..plain.len()).map(with_one).collect()
        } else {
            Vec::new()
        };
        sets.push(flushed);
        sets
    }

    /// A copy in which every subnormal that may be flushed is a zero of the same sign, or `None` if
    /// the array has no such value.
    pub fn flushed(self, array: &Array) -> Option<Array> {
        let mut flushed = None;
        for leaf in &array.layout.leaves {
            if !self.applies_to(leaf.scalar) {
                continue;
            }
            let sign = 1 << (8 * leaf.scalar.size() - 1);
            for index in 0..array.len() {
                if leaf.scalar.is_subnormal(array.number(index, leaf).to_f64()) {
                    let copy = flushed.get_or_insert_with(|| array.clone());
                    copy.set_bits(index, leaf, array.bits(index, leaf) & sign);
                }
            }
        }
        flushed
    }
}
