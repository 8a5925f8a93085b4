//! Whether a test would notice a kernel that does nothing.

use crate::compare::{Rule, compare};
use crate::data::{Array, Flushing};
use crate::failure::{Failure, Kind};

/// What one result would show of a kernel that does nothing. The variants are in ascending order of
/// how much they say, and a result is judged by the highest of any of its cases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoOpEffect {
    /// The result has no elements.
    #[default]
    Empty,
    /// It says nothing, and is plainly meant to: it starts as zeros and should stay so, as a count
    /// of errors does, or it should be NaN because an input is.
    Intended,
    /// It should be NaN throughout, which almost any wrong formula also gives.
    AllNan,
    /// The reference is the launch under test.
    SameLaunch,
    /// The body is to assert on it, and never mentions it.
    Unused,
    /// It should be exactly what it was.
    Unchanged,
    /// The body's assertions also hold with what it was.
    AssertionsHold,
    /// It should change, but by less than its tolerance.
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
    /// It has no `#[sizes]`, and either lists an integer of zero or has none to compute a length
    /// from.
    pub lists_zero: bool,
    /// Its kernels write a result, and either undo each other or have no reference but the input.
    pub is_round_trip: bool,
}
