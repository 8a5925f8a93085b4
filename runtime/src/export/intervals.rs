//! A result's bounds as the least and the greatest value that passes in each place.
//!
//! They are found by asking the comparator, so the C program needs to know no kind of bound.

use crate::compare::{Comparer, Place, Rule};
use crate::data::{Array, Flushing, Leaf, Scalar, Shape, Strides};
use crate::diagnose::Poison;

/// What passes in each place of one result. The three arrays have the element type of the device.
pub struct Intervals {
    pub expected: Array,
    pub lowest: Array,
    pub highest: Array,
    pub is_unordered: bool,
    /// Whether encodings are compared, so that one NaN differs from another.
    pub compares_bits: bool,
    /// How many elements may lie outside their intervals.
    pub outliers: usize,
    pub nmse: Option<f64>,
}

impl Intervals {
    /// `like` has the type on the device. A place that is `left_alone` gets an empty interval.
    /// `progress` is called now and then.
    pub fn new(
        like: &Array,
        expected: &Array,
        left_alone: &[Place],
        rule: &Rule,
        flushing: Flushing,
        progress: &dyn Fn(),
    ) -> Self {
        let nearest = if std::ptr::eq(like.layout, expected.layout) {
            expected.clone()
        } else {
            expected.converted(like.layout)
        };
        let mut intervals = Self {
            lowest: nearest.clone(),
            highest: nearest.clone(),
            expected: nearest,
            is_unordered: rule.tolerance.unordered,
            compares_bits: rule.tolerance.bits,
            outliers: rule.tolerance.outliers_among(expected.len()),
            nmse: rule.tolerance.nmse,
        };
        let one = Array::zeroed(like.layout, Shape::line(1));
        let comparer = Comparer::new(&one, expected, rule, flushing);
        let mut trial = one.clone();
        for index in 0..expected.len() {
            if index % 4096 == 0 {
                progress();
            }
            for leaf in like.layout.leaves.iter().filter(|leaf| leaf.compared) {
                trial
                    .bytes_mut()
                    .copy_from_slice(intervals.expected.element(index));
                let start = rank(leaf.scalar, trial.bits(0, leaf));
                let mut passes = |rank: u64| {
                    trial.set_bits(0, leaf, encoding(leaf.scalar, rank));
                    comparer.with_got(&trial).agree(0, index)
                };
                let (lowest, highest) = (
                    furthest(start, 0, &mut passes),
                    furthest(start, top_rank(leaf), &mut passes),
                );
                intervals.set(index, leaf, lowest, highest);
            }
        }
        for place in left_alone {
            intervals.set(place.index, &like.layout.leaves[place.leaf], 1, 0);
        }
        intervals
    }

    /// The same for the whole buffer of a tensor, whose gaps must be left alone.
    pub fn spread(self, strides: &Strides) -> Self {
        let spread = |dense: &Array, gaps: Poison| gaps.around(dense, strides);
        Self {
            expected: spread(&self.expected, Poison::Zeros),
            lowest: spread(&self.lowest, Poison::Highest),
            highest: spread(&self.highest, Poison::Lowest),
            ..self
        }
    }

    fn set(&mut self, index: usize, leaf: &Leaf, lowest: u64, highest: u64) {
        self.lowest
            .set_bits(index, leaf, encoding(leaf.scalar, lowest));
        self.highest
            .set_bits(index, leaf, encoding(leaf.scalar, highest));
    }
}

/// The last rank that passes on the way from `start`, which does, to `end`. The steps double, since
/// most intervals are narrow, and then halve.
fn furthest(start: u64, end: u64, passes: &mut dyn FnMut(u64) -> bool) -> u64 {
    let at = |distance: u64| {
        if end > start {
            start + distance
        } else {
            start - distance
        }
    };
    let room = start.abs_diff(end);
    let mut reached = 0;
    let mut step = 1u64;
    let mut grows = true;
    while step > 0 {
        if step <= room - reached && passes(at(reached + step)) {
            reached += step;
        } else {
            grows = false;
        }
        step = if grows {
            step.saturating_mul(2)
        } else {
            step / 2
        };
    }
    at(reached)
}

fn sign_bit(scalar: Scalar) -> u64 {
    1 << (8 * scalar.size() - 1)
}

fn top_rank(leaf: &Leaf) -> u64 {
    sign_bit(leaf.scalar) | (sign_bit(leaf.scalar) - 1)
}

/// A number that grows with the value of an encoding, as `rank_of` in `main.c` gives it.
fn rank(scalar: Scalar, bits: u64) -> u64 {
    let sign = sign_bit(scalar);
    if !scalar.is_signed() {
        return bits;
    }
    if scalar.is_float() && bits & sign != 0 {
        !bits & (sign - 1)
    } else {
        bits ^ sign
    }
}

/// The inverse of [`rank`].
fn encoding(scalar: Scalar, rank: u64) -> u64 {
    let sign = sign_bit(scalar);
    if !scalar.is_signed() {
        return rank;
    }
    if scalar.is_float() && rank & sign == 0 {
        sign | (!rank & (sign - 1))
    } else {
        rank ^ sign
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_of_an_interval_are_those_of_the_bound() {
        let mut rule = Rule::default();
        rule.tolerance.abs = Some(2.0);
        let of = |array: Array| Intervals::new(&array, &array, &[], &rule, Flushing::NONE, &|| ());
        let floats = of(Array::from_slice(&[-8.5f32, f32::INFINITY]));
        assert_eq!(floats.lowest.as_slice::<f32>(), [-10.5, f32::INFINITY]);
        assert_eq!(floats.highest.as_slice::<f32>(), [-6.5, f32::INFINITY]);
        let integers = of(Array::from_slice(&[1i8, 126]));
        assert_eq!(integers.lowest.as_slice::<i8>(), [-1, 124]);
        assert_eq!(integers.highest.as_slice::<i8>(), [3, 127]);
    }
}
