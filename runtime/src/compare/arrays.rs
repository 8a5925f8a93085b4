//! Finding the elements of one array that differ from another.

use super::bounds::{Bounds, Closeness, Rule};
use crate::data::{Array, Extents, Leaf, Number, Scalar};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// An error beside the one that was allowed there.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Margin {
    pub index: usize,
    pub error: f64,
    pub allowed: f64,
}

impl Margin {
    /// Keeps whichever uses more of its allowance.
    pub fn keep_worst(self, worst: &mut Option<Self>) {
        let rank = |margin: &Self| (margin.error / margin.allowed, margin.error);
        if worst.is_none_or(|worst| rank(&self) > rank(&worst)) {
            *worst = Some(self);
        }
    }
}

#[derive(Debug, Default)]
pub struct Comparison {
    /// Each wrong element with its first wrong leaf, in order.
    pub wrong: Vec<(usize, usize)>,
    pub worst: Option<Margin>,
    /// For `unordered`: the expected elements that nothing matched.
    pub missing: Vec<usize>,
}

/// Compares elements of two arrays of equal length under one rule.
pub struct Comparer<'a> {
    pub got: &'a Array,
    pub expected: &'a Array,
    rule: &'a Rule<'a>,
    bounds: Vec<Bounds>,
    /// `got` in the body's type, when `with` needs that.
    widened: Option<Array>,
}

impl<'a> Comparer<'a> {
    pub fn new(
        got: &'a Array,
        expected: &'a Array,
        rule: &'a Rule,
        flushes_subnormals: bool,
    ) -> Self {
        let wide = !std::ptr::eq(got.layout, expected.layout);
        let mut largest_overall = None;
        let bounds = |(stored, leaf): (&Leaf, &Leaf)| {
            let tolerance = stored.tolerance.unwrap_or(rule.tolerance);
            let shares_bounds = |other: &&Leaf| other.compared && other.tolerance == leaf.tolerance;
            let scan = || {
                largest(
                    expected,
                    expected.layout.leaves.iter().filter(shares_bounds),
                )
            };
            let largest = match (tolerance.rel_to_max, leaf.tolerance) {
                (None, _) => 0.0,
                (_, None) => *largest_overall.get_or_insert_with(scan),
                _ => scan(),
            };
            Bounds {
                tolerance,
                stored: stored.scalar,
                wide: stored.scalar != leaf.scalar,
                largest,
                flushes_subnormals,
            }
        };
        let bounds = got
            .layout
            .leaves
            .iter()
            .zip(&expected.layout.leaves)
            .map(bounds)
            .collect();
        let widened = (wide && rule.judge.is_some()).then(|| got.converted(expected.layout));
        Self {
            got,
            expected,
            rule,
            bounds,
            widened,
        }
    }

    /// The first leaf in which `got[at]` is too far from `expected[index]`.
    pub fn wrong_leaf(&self, at: usize, index: usize, worst: &mut Option<Margin>) -> Option<usize> {
        let (got, expected) = (self.got, self.expected);
        let mut first_wrong = None;
        for (position, (leaf, bounds)) in got.layout.leaves.iter().zip(&self.bounds).enumerate() {
            if !leaf.compared {
                continue;
            }
            let reference = expected.number(index, &expected.layout.leaves[position]);
            let judged = || match (&leaf.judge, &self.rule.judge) {
                (Some((offset, judge)), _) => Some(judge(
                    &got.element(at)[*offset..],
                    &expected.element(index)[*offset..],
                )),
                (None, Some(judge)) if leaf.tolerance.is_none() => Some(judge(
                    self.widened.as_ref().unwrap_or(got).element(at),
                    expected.element(index),
                )),
                _ => None,
            };
            let right = if bounds.tolerance.bits {
                let wanted = if bounds.wide {
                    leaf.scalar.encode(reference)
                } else {
                    expected.bits(index, leaf)
                };
                got.bits(at, leaf) == wanted
            } else {
                match bounds.measure(got.number(at, leaf), reference) {
                    Closeness::Different => false,
                    Closeness::Same
                        if !bounds.tolerance.is_exact() || !reference.to_f64().is_finite() =>
                    {
                        true
                    }
                    Closeness::Same => judged().unwrap_or(true),
                    Closeness::Apart {
                        error,
                        allowed,
                        within,
                    } => {
                        let verdict = if within { None } else { judged() };
                        if verdict.is_none()
                            || (verdict == Some(false) && !bounds.tolerance.is_exact())
                        {
                            Margin {
                                index,
                                error,
                                allowed,
                            }
                            .keep_worst(worst);
                        }
                        within || verdict == Some(true)
                    }
                }
            };
            if !right {
                first_wrong.get_or_insert(position);
            }
        }
        first_wrong
    }

    pub fn agree(&self, at: usize, index: usize) -> bool {
        self.wrong_leaf(at, index, &mut None).is_none()
    }
}

fn largest<'a>(array: &Array, leaves: impl Iterator<Item = &'a Leaf>) -> f64 {
    let magnitudes = leaves
        .flat_map(|leaf| (0..array.len()).map(|index| array.number(index, leaf).to_f64().abs()));
    magnitudes
        .filter(|magnitude| magnitude.is_finite())
        .fold(0.0, f64::max)
}

pub fn compare(got: &Array, expected: &Array, rule: &Rule, flushes_subnormals: bool) -> Comparison {
    let same_type = std::ptr::eq(got.layout, expected.layout);
    let unjudged =
        rule.judge.is_none() && got.layout.leaves.iter().all(|leaf| leaf.judge.is_none());
    let mut comparison = Comparison::default();
    if same_type && unjudged && got.bytes() == expected.bytes() {
        return comparison;
    }
    if rule.tolerance.unordered {
        return compare_unordered(got, expected, flushes_subnormals);
    }
    let comparer = Comparer::new(got, expected, rule, flushes_subnormals);
    let mut check = |index: usize, worst: &mut Option<Margin>| {
        if let Some(leaf) = comparer.wrong_leaf(index, index, worst) {
            comparison.wrong.push((index, leaf));
        }
    };
    let mut worst = None;
    if same_type && unjudged && got.layout.builtin == Some((Scalar::F32, 1)) && !rule.tolerance.bits
    {
        screen_floats(
            got.as_slice(),
            expected.as_slice(),
            &comparer.bounds[0],
            &mut worst,
            &mut check,
        );
    } else {
        for index in 0..got.len() {
            if !(same_type && unjudged && got.element(index) == expected.element(index)) {
                check(index, &mut worst);
            }
        }
    }
    Comparison {
        worst,
        ..comparison
    }
}

/// Passes to `check` only the floats that might be wrong or the worst so far. This is the hot loop
/// of most suites, so it makes no calls for the others.
fn screen_floats(
    got: &[f32],
    expected: &[f32],
    bounds: &Bounds,
    worst: &mut Option<Margin>,
    check: &mut dyn FnMut(usize, &mut Option<Margin>),
) {
    let tolerance = bounds.tolerance;
    let (abs, rel) = (tolerance.abs.unwrap_or(0.0), tolerance.rel.unwrap_or(0.0));
    let floor = tolerance.rel_to_max.unwrap_or(0.0) * bounds.largest;
    // An ULP is never less than 2^-24 of the value.
    let per_ulp = tolerance.ulp.unwrap_or(0.0) / (1 << 24) as f64;
    let (mut i, len, mut worst_share) = (0, got.len(), 0.0);
    while i < len {
        if got[i] != expected[i] {
            let (difference, reference) = (got[i] as f64 - expected[i] as f64, expected[i] as f64);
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
            let unremarkable = error <= worst_share * (abs + rel * magnitude)
                || error <= worst_share * floor
                || error <= worst_share * per_ulp * magnitude;
            if !(unremarkable && error < f64::INFINITY) {
                check(i, worst);
                worst_share = worst.map_or(0.0, |worst| (worst.error / worst.allowed).min(1.0));
            }
        }
        i += 1;
    }
}

fn compare_unordered(got: &Array, expected: &Array, flushes_subnormals: bool) -> Comparison {
    let key = |array: &Array, index: usize| -> Vec<u64> {
        let leaves = got
            .layout
            .leaves
            .iter()
            .zip(&array.layout.leaves)
            .filter(|(stored, _)| stored.compared);
        let canonical = |(stored, leaf): (&Leaf, &Leaf)| match array.number(index, leaf) {
            Number::Float(value) if value.is_nan() => u64::MAX,
            Number::Float(value)
                if flushes_subnormals
                    && stored.scalar == Scalar::F32
                    && Scalar::F32.is_subnormal(value) =>
            {
                0
            }
            Number::Float(value) => (stored.scalar.round(value) + 0.0).to_bits(),
            Number::Int(value) => value as u64,
        };
        leaves.map(canonical).collect()
    };
    let mut wanted: HashMap<Vec<u64>, Vec<usize>> = HashMap::new();
    for index in (0..expected.len()).rev() {
        wanted.entry(key(expected, index)).or_default().push(index);
    }
    let unmatched = |index: &usize| {
        wanted
            .get_mut(&key(got, *index))
            .and_then(Vec::pop)
            .is_none()
    };
    let wrong = (0..got.len())
        .filter(unmatched)
        .map(|index| (index, 0))
        .collect();
    let mut missing: Vec<usize> = wanted.into_values().flatten().collect();
    missing.sort_unstable();
    Comparison {
        wrong,
        worst: None,
        missing,
    }
}

/// Whether a kernel that wrote only zeros, of the type of `got`, would pass. `None` if zeros are
/// the right answer.
pub fn zeros_would_pass(got: &Array, expected: &Array, rule: &Rule) -> Option<bool> {
    let zero = Array::zeroed(got.layout, Extents::line(1));
    let is_zero = |index: usize| {
        let mut leaves = expected.layout.leaves.iter().filter(|leaf| leaf.compared);
        leaves.all(|leaf| expected.number(index, leaf).to_f64() == 0.0)
    };
    let first = (0..expected.len()).find(|&index| !is_zero(index))?;
    let comparer = Comparer::new(&zero, expected, rule, false);
    Some((first..expected.len()).all(|index| comparer.agree(0, index)))
}
