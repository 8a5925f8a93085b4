//! What an output holds before the kernel runs, and what two runs with different poison show.

use crate::compare::Comparer;
use crate::compare::{Place, Rule, compare};
use crate::data::Strides;
use crate::data::{Array, Flushing, Layout, Number, Scalar, Shape};

/// One poison can equal a true value, so an element counts as unwritten only if it keeps two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poison {
    /// For floats this is a NaN, which spreads into whatever reads it.
    First,
    /// For floats this is a moderate number, so that adding to it shows.
    Second,
    /// What lies between the elements of a tensor. It is like `First`, and can be told from it.
    Between,
    /// A hand-written test would use this. A kernel that is right only with it reads its output.
    Zeros,
    /// The greatest finite value, which survives `max` where a NaN is discarded.
    Highest,
    /// The least finite value, which survives `min`.
    Lowest,
}

impl Poison {
    pub fn bits(self, scalar: Scalar) -> u64 {
        let of_width = |pattern: u64| pattern >> (64 - 8 * scalar.size());
        match (self, scalar) {
            (Self::Zeros, _) => 0,
            (Self::Highest, _) => scalar.encode(extremes(scalar)[1]),
            (Self::Lowest, _) => scalar.encode(extremes(scalar)[0]),
            (Self::First, Scalar::F16) => 0x7ea5,
            (Self::First, Scalar::Bf16) => 0x7fe5,
            (Self::First, Scalar::F32) => 0x7fe5_c3a1,
            (Self::First, Scalar::F64) => 0x7ffc_a5c3_a1b7_d9e5,
            (Self::First, _) => of_width(0xa5c3_a1b7_d9e5_93c7),
            (Self::Between, Scalar::F16) => 0x7e5a,
            (Self::Between, Scalar::Bf16) => 0x7fda,
            (Self::Between, Scalar::F32) => 0x7fda_3c5e,
            (Self::Between, Scalar::F64) => 0x7ffb_5a3c_5e48_261a,
            (Self::Between, _) => of_width(0x6a3c_5e48_261a_6c38),
            (Self::Second, Scalar::F16) => 0xc75b,
            (Self::Second, Scalar::Bf16) => 0xc0ea,
            (Self::Second, Scalar::F32) => 0xc0ea_4d5b,
            (Self::Second, Scalar::F64) => 0xc01d_5e49_271b_6c39,
            (Self::Second, _) => of_width(0x3b5d_5e49_271b_6c39),
        }
    }

    /// An array that is all poison.
    pub fn array(self, layout: &'static Layout, shape: Shape) -> Array {
        let mut element = vec![0; layout.size];
        for leaf in &layout.leaves {
            leaf.scalar
                .store_bits(self.bits(leaf.scalar), &mut element[leaf.offset..]);
        }
        let mut array = Array::zeroed(layout, shape);
        array.fill(&element);
        array
    }

    /// The whole buffer of a tensor, with this poison between its elements.
    pub fn around(self, elements: &Array, strides: &Strides) -> Array {
        let mut buffer = self.array(elements.layout, Shape::line(strides.len));
        strides.scatter(elements, &mut buffer);
        buffer
    }

    /// A copy of `array` with this poison in `places`.
    pub fn put_in(self, array: &Array, places: &[Place]) -> Array {
        let mut copy = array.clone();
        if let Some(scalar) = array
            .layout
            .flat_scalar()
            .filter(|scalar| scalar.size() == size_of::<u32>())
        {
            let (poison, lanes) = (self.bits(scalar) as u32, array.layout.leaves.len());
            let slots = copy.as_mut_slice::<u32>();
            for place in places {
                slots[place.index * lanes + place.leaf] = poison;
            }
            return copy;
        }
        for place in places {
            let leaf = &array.layout.leaves[place.leaf];
            copy.set_bits(place.index, leaf, self.bits(leaf.scalar));
        }
        copy
    }

    fn is_at(self, array: &Array, place: Place) -> bool {
        let leaf = &array.layout.leaves[place.leaf];
        let (bits, poison) = (array.bits(place.index, leaf), self.bits(leaf.scalar));
        // A half is loaded as a float, so a kernel that stores it back may change the NaN's
        // payload.
        bits == poison || (leaf.scalar == Scalar::F16 && is_half_nan(bits) && is_half_nan(poison))
    }

    /// Whether any compared scalar of `array` equals this poison. Every case asks this of every
    /// output, so the common loops make no calls even when they are not optimised.
    pub fn is_in(self, array: &Array) -> bool {
        let Some(scalar) = array.layout.flat_scalar() else {
            return !self.places(array).is_empty();
        };
        macro_rules! scan {
            ($ty:ty) => {{
                let lanes = array.as_slice::<$ty>();
                let poison = self.bits(scalar) as $ty;
                let len = lanes.len();
                let mut i = 0;
                while i < len && lanes[i] != poison {
                    i += 1;
                }
                i < len
            }};
        }
        match scalar.size() {
            1 => array.bytes().contains(&(self.bits(scalar) as u8)),
            2 if scalar == Scalar::F16 && is_half_nan(self.bits(scalar)) => array
                .as_slice::<u16>()
                .iter()
                .any(|&bits| is_half_nan(bits.into())),
            2 => scan!(u16),
            4 => scan!(u32),
            _ => scan!(u64),
        }
    }

    /// Each compared scalar that equals this poison, in order.
    fn places(self, array: &Array) -> Vec<Place> {
        let mut places = Vec::new();
        let leaves = &array.layout.leaves;
        for index in 0..array.len() {
            for leaf in (0..leaves.len()).filter(|&leaf| leaves[leaf].compared) {
                if self.is_at(array, Place { index, leaf }) {
                    places.push(Place { index, leaf });
                }
            }
        }
        places
    }
}

fn is_half_nan(bits: u64) -> bool {
    bits & 0x7fff > 0x7c00
}

/// The least and the greatest finite value of a type.
fn extremes(scalar: Scalar) -> [Number; 2] {
    if scalar.is_float() {
        let greatest = scalar
            .decode(scalar.encode(Number::Float(f64::INFINITY)) - 1)
            .to_f64();
        return [Number::Float(-greatest), Number::Float(greatest)];
    }
    let (least, greatest) = scalar.integer_range();
    [Number::Int(least), Number::Int(greatest)]
}

/// A buffer after one run, with the poison that the run's outputs started with.
pub type After<'a> = (&'a Array, Poison);

/// The places that kept their poison in both runs.
pub fn kept((first, first_poison): After, (second, second_poison): After) -> Vec<Place> {
    if first.len() != second.len() || first.layout.leaves.len() != second.layout.leaves.len() {
        return Vec::new();
    }
    let mut places = Vec::new();
    let is_scanned = scan_together(
        (first, first_poison),
        (second, second_poison),
        Some(&mut places),
    )
    .is_some();
    if !is_scanned {
        places = first_poison.places(first);
        places.retain(|&place| second_poison.is_at(second, place));
    }
    places
}

/// Whether two runs have the same bits wherever they did not both keep their poison. The places
/// where they did are added to `kept`. It is `None` for elements that are no plain run of scalars,
/// and for halves, whose poison has several encodings.
///
/// A masked output has millions of such places, so the loop makes no other calls.
fn scan_together(first: After, second: After, mut kept: Option<&mut Vec<Place>>) -> Option<bool> {
    let layout = first.0.layout;
    let scalar = layout
        .flat_scalar()
        .filter(|&scalar| scalar != Scalar::F16)?;
    if !std::ptr::eq(layout, second.0.layout) || first.0.len() != second.0.len() {
        return None;
    }
    let lanes = layout.leaves.len();
    macro_rules! scan {
        ($ty:ty) => {{
            let (ours, theirs) = (first.0.as_slice::<$ty>(), second.0.as_slice::<$ty>());
            let poisons = (first.1.bits(scalar) as $ty, second.1.bits(scalar) as $ty);
            let (len, mut i, mut is_same) = (ours.len(), 0, true);
            while i < len {
                if ours[i] != poisons.0 || theirs[i] != poisons.1 {
                    is_same &= ours[i] == theirs[i];
                } else if let Some(kept) = &mut kept {
                    kept.push(Place {
                        index: i / lanes,
                        leaf: i % lanes,
                    });
                }
                i += 1;
            }
            is_same
        }};
    }
    Some(match scalar.size() {
        1 => scan!(u8),
        2 => scan!(u16),
        4 => scan!(u32),
        _ => scan!(u64),
    })
}

/// Whether two runs differ anywhere but in the poison that both left alone.
pub fn depends_on_poison(first: After, second: After, unordered: bool) -> bool {
    if first.0.bytes() == second.0.bytes()
        || scan_together(first, second, None) == Some(true)
        || !differ(first.0, second.0, unordered)
    {
        return false;
    }
    let kept = kept(first, second);
    kept.is_empty()
        || differ(
            &blanked(first.0, &kept),
            &blanked(second.0, &kept),
            unordered,
        )
}

/// Whether two runs differ at all, or by more than their order if that is free.
pub fn differ(first: &Array, second: &Array, unordered: bool) -> bool {
    if first.bytes() == second.bytes() {
        return false;
    }
    if first.len() != second.len() || first.layout.leaves.len() != second.layout.leaves.len() {
        return true;
    }
    let mut exact = Rule::default();
    exact.tolerance.unordered = unordered;
    if unordered {
        return !compare(first, second, &exact, Flushing::NONE)
            .wrong
            .is_empty();
    }
    let comparer = Comparer::new(first, second, &exact, Flushing::NONE);
    (0..first.len())
        .any(|index| first.element(index) != second.element(index) && !comparer.agree(index, index))
}

/// A copy with zeros in these places.
pub fn blanked(array: &Array, places: &[Place]) -> Array {
    Poison::Zeros.put_in(array, places)
}
