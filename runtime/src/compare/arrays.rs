//! Finding the elements of one array that differ from another.

use super::bounds::{Bounds, Closeness, Rule};
use super::overall::{apply_overall_bounds, unmatched};
use crate::data::{Array, Flushing, Leaf, Number, Scalar, Shape};
use crate::text::{counted, short};
use std::borrow::Cow;
use std::{fmt, ptr};

/// Compares elements of two arrays under one rule.
pub struct Comparer<'a> {
    pub got: &'a Array,
    pub expected: &'a Array,
    rule: &'a Rule<'a>,
    /// The bounds of each leaf.
    bounds: Cow<'a, [Bounds]>,
    /// `got` in the body's type, when `with` needs that.
    widened: Option<Array>,
}

impl<'a> Comparer<'a> {
    pub fn new(got: &'a Array, expected: &'a Array, rule: &'a Rule, flushing: Flushing) -> Self {
        let mut bounds = Vec::with_capacity(got.layout.leaves.len());
        // Leaves without bounds of their own share one largest value, which is found once.
        let mut shared_largest = None;
        for (stored, leaf) in got.layout.leaves.iter().zip(&expected.layout.leaves) {
            let tolerance = stored
                .tolerance
                .unwrap_or(rule.tolerance.of_elements(rule.judge.is_some()));
            let largest = match (tolerance.rel_to_max, leaf.tolerance) {
                (None, _) => 0.0,
                (_, None) => *shared_largest.get_or_insert_with(|| largest(expected, leaf)),
                (_, Some(_)) => largest(expected, leaf),
            };
            bounds.push(Bounds {
                tolerance,
                stored: stored.scalar,
                wide: stored.scalar != leaf.scalar,
                largest,
                flushing,
            });
        }
        Self {
            got,
            expected,
            rule,
            bounds: bounds.into(),
            widened: widened(got, expected, rule),
        }
    }

    /// The same comparer for another array of the type of `got`.
    pub fn with_got<'b>(&'b self, got: &'b Array) -> Comparer<'b> {
        Comparer {
            got,
            expected: self.expected,
            rule: self.rule,
            bounds: Cow::Borrowed(&self.bounds),
            widened: widened(got, self.expected, self.rule),
        }
    }

    /// Whether `got[at]` is near enough to `expected[index]`.
    pub fn agree(&self, at: usize, index: usize) -> bool {
        self.wrong_leaf(at, index, &mut None).is_none()
    }

    /// Every compared scalar of `got`, beside that of `expected`.
    pub fn pairs(&self) -> impl Iterator<Item = (f64, f64)> {
        let leaves = &self.got.layout.leaves;
        let compared = (0..leaves.len()).filter(|&leaf| leaves[leaf].compared);
        compared.flat_map(move |leaf| {
            (0..self.got.len()).map(move |index| {
                let place = Place { index, leaf };
                (
                    place.number(self.got).to_f64(),
                    place.number(self.expected).to_f64(),
                )
            })
        })
    }

    /// The first leaf in which `got[at]` is too far from `expected[index]`.
    fn wrong_leaf(&self, at: usize, index: usize, worst: &mut Option<Margin>) -> Option<usize> {
        let mut first_wrong = None;
        for leaf in 0..self.bounds.len() {
            if self.got.layout.leaves[leaf].compared && !self.is_right(at, index, leaf, worst) {
                first_wrong.get_or_insert(leaf);
            }
        }
        first_wrong
    }

    /// Whether the leaf at `position` of `got[at]` is near enough to that of `expected[index]`. Its
    /// margin goes to `worst`.
    fn is_right(
        &self,
        at: usize,
        index: usize,
        position: usize,
        worst: &mut Option<Margin>,
    ) -> bool {
        let leaf = &self.got.layout.leaves[position];
        let varied = (!self.rule.varying.is_empty() && leaf.tolerance.is_none()).then(|| Bounds {
            tolerance: self.rule.tolerance_at(index),
            ..self.bounds[position].clone()
        });
        let bounds = varied.as_ref().unwrap_or(&self.bounds[position]);
        let expected_leaf = &self.expected.layout.leaves[position];
        let expected = self.expected.number(index, expected_leaf);
        if bounds.tolerance.bits {
            let wanted = if bounds.wide {
                leaf.scalar.encode(expected)
            } else {
                self.expected.bits(index, expected_leaf)
            };
            return self.got.bits(at, leaf) == wanted;
        }
        let closeness = match self.got.layout.other_part(position) {
            None => bounds.measure(self.got.number(at, leaf), expected),
            Some(other) => {
                let parts = |array: &Array, index| {
                    [position, other].map(|leaf| Place { index, leaf }.number(array).to_f64())
                };
                bounds.measure_complex(parts(self.got, at), parts(self.expected, index))
            }
        };
        match closeness {
            Closeness::Different => false,
            // A `with` that stands alone decides on every finite value, even an equal one.
            Closeness::Same if bounds.tolerance.is_exact() && expected.to_f64().is_finite() => {
                self.ask_judge(at, index, leaf).unwrap_or(true)
            }
            Closeness::Same => true,
            Closeness::Apart {
                error,
                allowed,
                within,
            } => {
                let judged = if within {
                    None
                } else {
                    self.ask_judge(at, index, leaf)
                };
                // A margin means nothing where only `with` decided.
                if judged.is_none() || (judged == Some(false) && !bounds.tolerance.is_exact()) {
                    Margin {
                        index,
                        error,
                        allowed,
                    }
                    .keep_worst(worst);
                }
                within || judged == Some(true)
            }
        }
    }

    /// The answer of the `with` that applies to this leaf, if one does.
    fn ask_judge(&self, at: usize, index: usize, leaf: &Leaf) -> Option<bool> {
        let expected = self.expected.element(index);
        if let Some((offset, judge)) = &leaf.judge {
            return Some(judge(
                &self.got.element(at)[*offset..],
                &expected[*offset..],
            ));
        }
        // A field's own bounds replace everything that the result says.
        let judge = self
            .rule
            .judge
            .as_ref()
            .filter(|_| leaf.tolerance.is_none())?;
        Some(judge(
            self.widened.as_ref().unwrap_or(self.got).element(at),
            expected,
        ))
    }
}

fn widened(got: &Array, expected: &Array, rule: &Rule) -> Option<Array> {
    let needs_widening = rule.judge.is_some() && !ptr::eq(got.layout, expected.layout);
    needs_widening.then(|| got.converted(expected.layout))
}

/// The largest finite magnitude among the leaves that have the same bounds as `like`.
fn largest(array: &Array, like: &Leaf) -> f64 {
    let mut largest: f64 = 0.0;
    for (position, leaf) in array.layout.leaves.iter().enumerate() {
        if !leaf.compared || leaf.tolerance != like.tolerance {
            continue;
        }
        let other_part = array.layout.other_part(position);
        for index in 0..array.len() {
            let mut magnitude = array.number(index, leaf).to_f64().abs();
            if let Some(leaf) = other_part {
                magnitude = magnitude.hypot(Place { index, leaf }.number(array).to_f64());
            }
            if magnitude.is_finite() {
                largest = largest.max(magnitude);
            }
        }
    }
    largest
}

/// Compares two arrays of equal length.
pub fn compare(got: &Array, expected: &Array, rule: &Rule, flushing: Flushing) -> Comparison {
    let mut comparison = compare_elements(got, expected, rule, flushing);
    apply_overall_bounds(&mut comparison, got, expected, &rule.tolerance, flushing);
    comparison
}

fn compare_elements(got: &Array, expected: &Array, rule: &Rule, flushing: Flushing) -> Comparison {
    let equal_bytes_agree = ptr::eq(got.layout, expected.layout)
        && rule.judge.is_none()
        && got.layout.leaves.iter().all(|leaf| leaf.judge.is_none());
    if equal_bytes_agree && got.bytes() == expected.bytes() {
        return Comparison::default();
    }
    if rule.tolerance.unordered {
        return compare_unordered(got, expected, flushing);
    }
    let comparer = Comparer::new(got, expected, rule, flushing);
    let mut comparison = Comparison::default();
    if equal_bytes_agree
        && got.layout.builtin == Some((Scalar::F32, 1))
        && !rule.tolerance.bits
        && rule.varying.is_empty()
    {
        compare_floats(&comparer, &mut comparison);
        return comparison;
    }
    for index in 0..got.len() {
        if !(equal_bytes_agree && got.element(index) == expected.element(index)) {
            compare_element(&comparer, index, &mut comparison);
        }
    }
    comparison
}

fn compare_element(comparer: &Comparer, index: usize, comparison: &mut Comparison) {
    if let Some(leaf) = comparer.wrong_leaf(index, index, &mut comparison.worst) {
        comparison.wrong.push(Place { index, leaf });
    }
}

/// Compares in full only the floats that might be wrong or the worst so far. This is the hot loop
/// of most suites, and it is built unoptimised, so it makes no calls for the others.
///
/// `worst_share` is the greatest share of its allowance, up to 1, that an error has used so far. An
/// element that uses no more than that is right and is not the worst, so it is passed over.
fn compare_floats(comparer: &Comparer, comparison: &mut Comparison) {
    let got: &[f32] = comparer.got.as_slice();
    let expected: &[f32] = comparer.expected.as_slice();
    let Bounds {
        tolerance, largest, ..
    } = comparer.bounds[0];
    let abs = tolerance.abs.unwrap_or(0.0);
    let rel = tolerance.rel.unwrap_or(0.0);
    let floor = tolerance.rel_to_max.unwrap_or(0.0) * largest;
    // An ULP is never less than 2^-24 of the value.
    let per_ulp = tolerance.ulp.unwrap_or(0.0) / (1 << 24) as f64;
    let has_only_abs_and_rel = per_ulp == 0.0 && floor == 0.0;
    let mut worst_share = 0.0;
    let (mut worst_error, mut worst_allowed) = (0.0, 0.0);
    // Of the elements that are plainly right, only the one nearest to its bound is of interest.
    let mut nearest = None;
    let len = got.len();
    let mut i = 0;
    while i < len {
        if got[i] != expected[i] {
            let reference = expected[i] as f64;
            let difference = got[i] as f64 - reference;
            let error = if difference < 0.0 {
                -difference
            } else {
                difference
            };
            let magnitude = if reference < 0.0 {
                -reference
            } else {
                reference
            };
            let allowed = abs + rel * magnitude;
            let unremarkable = error <= worst_share * allowed
                || error <= worst_share * floor
                || error <= worst_share * per_ulp * magnitude;
            if !(unremarkable && error < f64::INFINITY) {
                // A zero may be a flushed subnormal, which counts as no error at all.
                if has_only_abs_and_rel
                    && error <= allowed
                    && allowed < f64::INFINITY
                    && got[i] != 0.0
                {
                    worst_share = error / allowed;
                    nearest = Some(i);
                } else if has_only_abs_and_rel
                    && error > allowed
                    && got[i] != 0.0
                    && (error * worst_allowed < worst_error * allowed
                        || (error <= worst_error && allowed >= worst_allowed))
                {
                    // This element is plainly wrong, and no worse than an earlier one.
                    comparison.wrong.push(Place { index: i, leaf: 0 });
                } else {
                    compare_element(comparer, i, comparison);
                    if let Some(worst) = comparison.worst {
                        worst_share = (worst.error / worst.allowed).min(1.0).max(worst_share);
                        (worst_error, worst_allowed) = (worst.error, worst.allowed);
                    }
                }
            }
        }
        i += 1;
    }
    if let Some(index) = nearest {
        compare_element(comparer, index, comparison);
    }
}

fn compare_unordered(got: &Array, expected: &Array, flushing: Flushing) -> Comparison {
    let (unexpected, missing) = unmatched(got, expected, flushing);
    let wrong = unexpected
        .into_iter()
        .map(|index| Place { index, leaf: 0 })
        .collect();
    Comparison {
        wrong,
        missing,
        ..Comparison::default()
    }
}

/// Whether a kernel that wrote only zeros, of the type of `got`, would pass. It is `None` if zeros
/// are the right answer.
pub fn zeros_would_pass(got: &Array, expected: &Array, rule: &Rule) -> Option<bool> {
    let is_zero = |index: usize| {
        let mut leaves = expected.layout.leaves.iter().filter(|leaf| leaf.compared);
        leaves.all(|leaf| expected.number(index, leaf).to_f64() == 0.0)
    };
    let first = (0..expected.len()).find(|&index| !is_zero(index))?;
    if rule.tolerance.nmse.is_some() || rule.tolerance.outliers.is_some() {
        let zeros = Array::zeroed(got.layout, got.shape);
        return Some(
            compare(&zeros, expected, rule, Flushing::NONE)
                .wrong
                .is_empty(),
        );
    }
    let zero = Array::zeroed(got.layout, Shape::line(1));
    let comparer = Comparer::new(&zero, expected, rule, Flushing::NONE);
    Some((first..expected.len()).all(|index| comparer.agree(0, index)))
}

/// As [`compare`], on a device that may take subnormal inputs for zero. `flushed` gives the results
/// of the reference for such inputs, and is called only if the result is wrong without them.
///
/// If it was called, the second value is the array that `got` was finally compared with:
/// `expected`, in which each element that only a flushed result agrees with is taken from that
/// result.
pub fn compare_flushed(
    got: &Array,
    expected: &Array,
    rule: &Rule,
    flushing: Flushing,
    flushed: impl FnOnce() -> Vec<Array>,
) -> (Comparison, Option<Array>) {
    let comparison = compare(got, expected, rule, flushing);
    if comparison.wrong.is_empty() || flushing == Flushing::NONE || rule.tolerance.unordered {
        return (comparison, None);
    }
    let size = expected.layout.size;
    let mut admitted = expected.clone();
    for flushed in flushed() {
        let still_wrong = compare(got, &flushed, rule, flushing).wrong;
        for &Place { index, .. } in &comparison.wrong {
            if still_wrong
                .binary_search_by_key(&index, |place| place.index)
                .is_err()
            {
                admitted.bytes_mut()[index * size..][..size]
                    .copy_from_slice(flushed.element(index));
            }
        }
    }
    (compare(got, &admitted, rule, flushing), Some(admitted))
}

/// One scalar of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The index of the element.
    pub index: usize,
    /// The position of the scalar among the element's leaves.
    pub leaf: usize,
}

impl Place {
    pub fn number(self, array: &Array) -> Number {
        array.number(self.index, &array.layout.leaves[self.leaf])
    }
}

/// An error beside the one that was allowed there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Margin {
    /// The index of the expected element.
    pub index: usize,
    pub error: f64,
    pub allowed: f64,
}

impl Margin {
    /// Whether this uses more of its allowance than `other` does.
    pub fn is_worse_than(&self, other: &Self) -> bool {
        (self.error / self.allowed, self.error) > (other.error / other.allowed, other.error)
    }

    pub fn keep_worst(self, worst: &mut Option<Self>) {
        if worst.is_none_or(|worst| self.is_worse_than(&worst)) {
            *worst = Some(self);
        }
    }
}

/// How two arrays differ.
#[derive(Debug, Default)]
pub struct Comparison {
    /// The first wrong scalar of each wrong element, in order.
    pub wrong: Vec<Place>,
    /// The error that uses most of its allowance, whether or not it is within it.
    pub worst: Option<Margin>,
    /// For `unordered`: the indices of the expected elements that nothing matched.
    pub missing: Vec<usize>,
    /// The bound on the whole array that is missed, if one is.
    pub overall: Option<Overall>,
}

impl Comparison {
    /// The comparison in which the elements with these ascending places are wrong.
    pub fn of_places(mut wrong: Vec<Place>) -> Self {
        wrong.dedup_by_key(|place| place.index);
        Self {
            wrong,
            ..Self::default()
        }
    }
}

/// A bound on a whole array that it has missed.
#[derive(Clone, Copy, Debug)]
pub enum Overall {
    /// More elements are wrong than this many.
    Outliers { allowed: usize },
    /// The wrong elements would be few enough, but are not finite.
    NotFinite,
    /// The elements that count as wrong are those that are off by more than `typical`.
    Nmse {
        found: f64,
        allowed: f64,
        typical: f64,
        /// The root mean square of the errors.
        rms_error: f64,
    },
}

impl fmt::Display for Overall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Outliers { allowed } => write!(
                f,
                "`outliers` excuses {} at this size",
                counted(allowed, "element")
            ),
            Self::NotFinite => f.write_str(
                "`outliers` excuses no NaN or infinity where a finite number is expected",
            ),
            Self::Nmse {
                found,
                allowed,
                typical,
                ..
            } => write!(
                f,
                "the NMSE is {}, and `nmse` allows {}; the elements that count as wrong are off \
                 by more than their even share of that, {}",
                short(found),
                short(allowed),
                short(typical)
            ),
        }
    }
}
