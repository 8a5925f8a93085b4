//! What can only be said of a test once all its cases have run: whether it has checked anything.

use super::job::Worst;
use crate::compare::{Comparison, Margin, Rule, compare, zeros_would_pass};
use crate::data::{Array, Flushing};
use crate::failure::{Failure, Kind};

/// What the cases so far have shown of one result.
#[derive(Default)]
struct Seen {
    name: &'static str,
    /// Whether the reference wrote to it in any case. It is `None` while every case was empty.
    written: Option<bool>,
    /// Whether zeros would have passed every case. It is `None` while zeros were always right.
    zeros_pass: Option<bool>,
    /// The most that any case would show of a kernel that leaves it alone.
    no_op: NoOpEffect,
}

/// What the cases of a test have shown so far of its results.
#[derive(Default)]
pub struct Tally {
    results: Vec<Seen>,
    /// The passing error that came nearest to its bound, with the name of its result.
    worst: Option<(Margin, &'static str)>,
    /// The failure that stands unless the test turns out to be vacuous.
    pub deferred: Option<Failure>,

    /// The results of the current case by name, if they have been asked for.
    pub sampled: Option<Vec<(&'static str, Array)>>,
    /// Whether the body asserts on a result, instead of computing them all.
    pub asserts: bool,
    /// What the test shows of its intent, which is absent unless the test is declarative and has a
    /// result.
    pub intent: Option<Intent>,
}

impl Tally {
    fn of(&mut self, name: &'static str) -> &mut Seen {
        if let Some(position) = self.results.iter().position(|seen| seen.name == name) {
            return &mut self.results[position];
        }
        self.results.push(Seen {
            name,
            ..Seen::default()
        });
        self.results.last_mut().expect("one was just added")
    }

    /// Notes that the reference has left this many places of a result alone, and returns whether
    /// it has written to that result in any case so far.
    pub fn note_written(&mut self, name: &'static str, result: &Array, left_alone: usize) -> bool {
        let compared = result
            .layout
            .leaves
            .iter()
            .filter(|leaf| leaf.compared)
            .count();
        let places = result.len() * compared;
        let seen = self.of(name);
        if places > 0 && seen.written != Some(true) {
            seen.written = Some(left_alone < places);
        }
        seen.written == Some(true)
    }

    /// Keeps the failure of a kernel that wrote to a result which the reference has never written.
    /// That is the kernel's fault only if the reference writes something in a later case.
    pub fn defer(&mut self, failure: Failure) {
        self.deferred.get_or_insert(failure);
    }

    /// Notes a result that has met its bounds: how narrowly, and whether zeros would have too.
    pub fn note_pass(
        &mut self,
        name: &'static str,
        got: &Array,
        expected: &Array,
        rule: &Rule,
        comparison: &Comparison,
    ) {
        let seen = self.of(name);
        if seen.zeros_pass != Some(false) {
            seen.zeros_pass = zeros_would_pass(got, expected, rule).or(seen.zeros_pass);
        }
        if let Some(margin) = comparison.worst
            && margin.error <= margin.allowed
            && margin.allowed.is_finite()
            && self
                .worst
                .is_none_or(|(worst, _)| margin.is_worse_than(&worst))
        {
            self.worst = Some((margin, name));
        }
    }

    pub fn note_sample(&mut self, name: &'static str, result: &Array) {
        if let Some(sampled) = &mut self.sampled {
            sampled.push((name, result.clone()));
        }
    }

    pub fn note_no_op(&mut self, name: &'static str, no_op: NoOpEffect) {
        let seen = self.of(name);
        seen.no_op = seen.no_op.max(no_op);
    }

    /// Whether some case would fail a kernel that leaves this result alone.
    pub fn notices(&self, name: &str) -> bool {
        self.results
            .iter()
            .any(|seen| seen.name == name && seen.no_op == NoOpEffect::Noticed)
    }

    /// Each result with the most that it has shown. One that was always empty counts only if all
    /// were.
    pub fn no_op_results(&self) -> Vec<(&'static str, NoOpEffect)> {
        let mut results: Vec<_> = self
            .results
            .iter()
            .map(|seen| (seen.name, seen.no_op))
            .collect();
        if results.iter().any(|&(_, no_op)| no_op != NoOpEffect::Empty) {
            results.retain(|&(_, no_op)| no_op != NoOpEffect::Empty);
        }
        results
    }

    pub fn worst(&self) -> Option<Worst> {
        let (Margin { error, allowed, .. }, name) = self.worst?;
        Some(Worst {
            result: name.to_owned(),
            error,
            allowed,
        })
    }

    /// The failure of a test whose cases have all passed, if they have checked nothing.
    pub fn vacuity(&self) -> Option<Failure> {
        for &Seen {
            name,
            written,
            zeros_pass,
            ..
        } in &self.results
        {
            if written == Some(false) {
                let headline =
                    format!("the reference writes nothing to `{name}`, so nothing is checked");
                let hint =
                    format!("compute `{name}` in the body, or declare it `&[T]` and assert on it");
                return Some(Failure::new(Kind::Vacuous, headline).hint(hint));
            }
            if zeros_pass == Some(true) {
                let headline = format!(
                    "the tolerance of `{name}` is so wide that all zeros would pass every case"
                );
                let hint = "tighten the bounds, or use data that gives larger results";
                return Some(Failure::new(Kind::Vacuous, headline).hint(hint));
            }
        }
        None
    }
}

/// What one result would show of a kernel that does nothing. The variants are in ascending order of
/// how much they say, and a result is judged by the highest of any of its cases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoOpEffect {
    /// The result has no elements.
    #[default]
    Empty,
    /// The result says nothing, and is plainly meant to: it starts as zeros and should stay so, as
    /// a count of errors does, or it should be NaN because an input is.
    Intended,
    /// The result should be NaN throughout, which almost any wrong formula also gives.
    AllNan,
    /// The reference is the launch under test.
    SameLaunch,
    /// The body is to assert on it, and never mentions it.
    Unused,
    /// The result should be exactly what it was.
    Unchanged,
    /// The body's assertions also hold with what it was.
    AssertionsHold,
    /// The result should change, but by less than its tolerance.
    WithinTolerance,
    /// The test would fail.
    Noticed,
}

impl NoOpEffect {
    /// For a result that starts as `initial` and should become `expected`.
    pub fn of_in_out(initial: &Array, expected: &Array, rule: &Rule) -> Self {
        if !compare(initial, expected, rule, Flushing::NONE)
            .wrong
            .is_empty()
        {
            return Self::Noticed;
        }
        // A body that computes a round trip in floats comes back only to within its rounding.
        let mut rounding = Rule::default();
        if initial.layout.leaves[0].scalar.is_float() {
            rounding.tolerance.rel_to_max = Some(1e-6);
        }
        if !compare(initial, expected, &rounding, Flushing::NONE)
            .wrong
            .is_empty()
        {
            return Self::WithinTolerance;
        }
        if initial.bytes().iter().all(|&byte| byte == 0) {
            Self::Intended
        } else {
            Self::Unchanged
        }
    }

    /// For a result that should hold no finite number. `given` are the inputs of the case.
    pub fn of_not_finite<'a>(
        expected: &Array,
        mut given: impl Iterator<Item = &'a Array>,
    ) -> Option<Self> {
        if compared_values(expected).any(f64::is_finite) {
            return None;
        }
        let is_all_nan = compared_values(expected).all(f64::is_nan);
        let is_given_nan = given.any(|input| compared_values(input).any(f64::is_nan));
        Some(if is_all_nan && !is_given_nan {
            Self::AllNan
        } else {
            Self::Intended
        })
    }

    /// The failure of a test in which no case showed more than this of the result `name`.
    pub fn failure(self, name: &str, intent: Intent) -> Option<Failure> {
        let no_op = format!("a kernel that leaves `{name}` alone would pass every case");
        let (headline, hint) = match self {
            Self::Noticed | Self::Intended => return None,
            Self::Empty if intent.lists_zero => return None,
            Self::Unchanged | Self::AssertionsHold if intent.is_round_trip => return None,
            Self::Empty => (
                "every case that ran was empty, so nothing was checked".to_owned(),
                "widen the range of `#[sizes]`, or list larger values, until a result has elements"
                    .to_owned(),
            ),
            Self::AllNan => (
                format!(
                    "the reference's `{name}` is NaN throughout, so any kernel that gives NaN would pass"
                ),
                "give the inputs a `range` in which the result is a number".to_owned(),
            ),
            Self::SameLaunch => (
                "the reference is the launch under test, so the two can only agree".to_owned(),
                "give `against = launch(..)` another kernel, other sizes or other arguments"
                    .to_owned(),
            ),
            Self::Unused => (
                format!("the body never uses `{name}`, so nothing is asserted of it"),
                format!("compute `{name}` in a `&mut [T]`, assert on it, or make it `#[scratch]`"),
            ),
            Self::Unchanged => (
                format!("{no_op}, because the reference never changes it"),
                format!(
                    "widen the `range` of the data, or list other values, so that `{name}` must change; if it rightly stays, add `allow(kind = \"vacuous\", reason = \"..\")`"
                ),
            ),
            Self::AssertionsHold => (
                format!("{no_op}, because the assertions on it already hold before the launch"),
                format!(
                    "assert on what the kernel changes, or give `{name}` other initial contents"
                ),
            ),
            Self::WithinTolerance => (
                format!("{no_op}, because it changes by less than its tolerance"),
                format!(
                    "tighten the bounds in the `#[result]` of `{name}`, or widen the `range` of the inputs so that it changes more"
                ),
            ),
        };
        Some(Failure::new(Kind::Vacuous, headline).hint(hint))
    }
}

fn compared_values(array: &Array) -> impl Iterator<Item = f64> {
    let leaves = array.layout.leaves.iter().filter(|leaf| leaf.compared);
    leaves.flat_map(|leaf| (0..array.len()).map(|index| array.number(index, leaf).to_f64()))
}

/// The signs that a test means its kernels to change nothing.
#[derive(Clone, Copy, Default)]
pub struct Intent {
    /// The test has no `#[sizes]`, and either lists an integer of zero or has none to compute a
    /// length from.
    pub lists_zero: bool,
    /// Its kernels write a result, and either undo each other or have no reference but the input.
    pub is_round_trip: bool,
}
