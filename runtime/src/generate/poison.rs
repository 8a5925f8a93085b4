//! What an output holds before the kernel runs.

use crate::compare::Place;
use crate::data::{Array, Extents, Layout, Leaf, Scalar};

/// An element counts as unwritten only if it keeps both `First` and `Second`, since one pattern
/// can equal a true value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poison {
    /// A NaN for floats, which spreads into whatever reads it.
    First,
    /// A moderate number for floats, so that adding to it shows.
    Second,
    /// What a hand-written test would use. A kernel that is right only then reads its output.
    Zeros,
}

impl Poison {
    pub fn bits(self, scalar: Scalar) -> u64 {
        let of_width = |pattern: u64| pattern >> (64 - 8 * scalar.size());
        match (self, scalar) {
            (Self::Zeros, _) => 0,
            (Self::First, Scalar::F16) => 0x7ea5,
            (Self::First, Scalar::F32) => 0x7fe5_c3a1,
            (Self::First, Scalar::F64) => 0x7ffc_a5c3_a1b7_d9e5,
            (Self::First, _) => of_width(0xa5c3_a1b7_d9e5_93c7),
            (Self::Second, Scalar::F16) => 0xc75b,
            (Self::Second, Scalar::F32) => 0xc0ea_4d5b,
            (Self::Second, Scalar::F64) => 0xc01d_5e49_271b_6c39,
            (Self::Second, _) => of_width(0x3b5d_5e49_271b_6c39),
        }
    }

    pub fn array(self, layout: &'static Layout, shape: Extents) -> Array {
        let mut array = Array::zeroed(layout, shape);
        let mut element = vec![0; layout.size];
        for leaf in &layout.leaves {
            leaf.scalar
                .store_bits(self.bits(leaf.scalar), &mut element[leaf.offset..]);
        }
        array.fill(&element);
        array
    }

    pub fn is_at(self, array: &Array, index: usize, leaf: &Leaf) -> bool {
        array.bits(index, leaf) == self.bits(leaf.scalar)
    }

    /// Whether any compared scalar of `array` equals this poison.
    pub fn is_in(self, array: &Array) -> bool {
        macro_rules! scan {
            ($ty:ty, $scalar:expr) => {{
                let (lanes, poison) = (array.as_slice::<$ty>(), self.bits($scalar) as $ty);
                let (mut i, len, mut found) = (0, lanes.len(), false);
                while i < len {
                    found |= lanes[i] == poison;
                    i += 1;
                }
                found
            }};
        }
        match array.layout.flat_scalar() {
            Some(scalar) if scalar.size() == 1 => {
                array.bytes().contains(&(self.bits(scalar) as u8))
            }
            Some(scalar) if scalar.size() == 2 => scan!(u16, scalar),
            Some(scalar) if scalar.size() == 4 => {
                crate::sys::contains(array.as_slice(), self.bits(scalar) as u32)
            }
            Some(scalar) => scan!(u64, scalar),
            None => !self.places(array).is_empty(),
        }
    }

    /// The places that kept the first poison in one run and the second in another.
    pub fn kept(first: &Array, second: &Array) -> Vec<Place> {
        let mut places = Self::First.places(first);
        places.retain(|&Place { index, leaf }| {
            Self::Second.is_at(second, index, &second.layout.leaves[leaf])
        });
        places
    }

    /// The element and leaf of each compared scalar that equals this poison, in order.
    pub fn places(self, array: &Array) -> Vec<Place> {
        let mut places = Vec::new();
        for index in 0..array.len() {
            for (position, leaf) in array.layout.leaves.iter().enumerate() {
                if leaf.compared && self.is_at(array, index, leaf) {
                    places.push(Place {
                        index,
                        leaf: position,
                    });
                }
            }
        }
        places
    }
}
