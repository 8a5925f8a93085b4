//! Elements of any type in aligned memory, seen as bytes, as numbers or as a typed slice.

use super::element::{Element, layout_of};
use super::extents::Extents;
use super::layout::{Layout, Leaf};
use super::number::Number;
use std::slice;

/// Its padding bytes are always initialised, which is what lets it be read as bytes.
pub struct Array {
    pub layout: &'static Layout,
    pub shape: Extents,
    storage: Vec<u8>,
    start: usize,
    byte_len: usize,
}

impl Array {
    pub fn zeroed(layout: &'static Layout, shape: Extents) -> Self {
        let byte_len = shape.count() * layout.size;
        let align = layout.align.max(8);
        let storage = vec![0; byte_len + align];
        crate::sys::prefer_huge_pages(&storage);
        let start = storage.as_ptr().align_offset(align);
        Self {
            layout,
            shape,
            storage,
            start,
            byte_len,
        }
    }

    pub fn from_bytes(layout: &'static Layout, shape: Extents, bytes: &[u8]) -> Self {
        let mut array = Self::zeroed(layout, shape);
        array.bytes_mut().copy_from_slice(bytes);
        array
    }

    pub fn from_slice<T: Element>(items: &[T]) -> Self {
        let mut array = Self::zeroed(layout_of::<T>(), Extents::line(items.len()));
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

    pub fn edit<T: Element>(&mut self, edit: impl FnOnce(&mut [T])) {
        edit(self.as_mut_slice());
        self.clear_padding();
    }

    pub fn clear_padding(&mut self) {
        let size = self.layout.size;
        for gap in self.layout.padding() {
            self.bytes_mut()
                .chunks_exact_mut(size)
                .for_each(|element| element[gap.clone()].fill(0));
        }
    }

    /// Repeats `element` throughout.
    pub fn fill(&mut self, element: &[u8]) {
        let bytes = self.bytes_mut();
        let mut done = element.len().min(bytes.len());
        bytes[..done].copy_from_slice(&element[..done]);
        // Doubling stops at a block that stays in the cache.
        let mut block = done;
        while done < bytes.len() {
            let step = block.min(bytes.len() - done);
            bytes.copy_within(..step, done);
            done += step;
            if block < 32 << 10 {
                block = done;
            }
        }
    }

    pub fn bits(&self, index: usize, leaf: &Leaf) -> u64 {
        leaf.scalar
            .load_bits(&self.storage[self.start + index * self.layout.size + leaf.offset..])
    }

    pub fn set_bits(&mut self, index: usize, leaf: &Leaf, bits: u64) {
        leaf.scalar.store_bits(
            bits,
            &mut self.storage[self.start + index * self.layout.size + leaf.offset..],
        );
    }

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

    /// One element in words: `2.5`, or `(1, 2, 3)`.
    pub fn show(&self, index: usize) -> String {
        let leaves: Vec<_> = self
            .layout
            .leaves
            .iter()
            .map(|leaf| leaf.scalar.show(self.bits(index, leaf)))
            .collect();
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
