//! Whether a test would notice a kernel that does nothing.

use crate::compare::{Rule, compare};
use crate::data::{Array, Flushing};
use crate::failure::{Failure, Kind};

/// What one result would show of a kernel that does nothing. The variants are in ascending order of
/// how much they say, and a test is judged by the highest of any of its cases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Idle {
    /// The result has no elements.
    #[default]
    Empty,
    /// It starts as zeros and should stay so, as a count of errors does.
    StaysZero,
    /// This result should be exactly what it was.
    Unchanged(&'static str),
    /// The body's assertions on this result also hold before the launch.
    AssertionsHold(&'static str),
    /// This result should change, but by less than its tolerance.
    WithinTolerance(&'static str),
    /// The test would fail.
    Noticed,
}

impl Idle {
    /// For a result that starts as `initial` and should become `expected`.
    pub fn of_in_out(name: &'static str, initial: &Array, expected: &Array, rule: &Rule) -> Self {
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
            return Self::WithinTolerance(name);
        }
        Self::of_unchanged(name, initial)
    }

    /// For a result that should keep these contents.
    pub fn of_unchanged(name: &'static str, contents: &Array) -> Self {
        if contents.bytes().is_empty() {
            Self::Empty
        } else if contents.bytes().iter().all(|&byte| byte == 0) {
            Self::StaysZero
        } else {
            Self::Unchanged(name)
        }
    }

    /// The failure of a test in which no case showed more than this.
    pub fn failure(self, intent: Intent) -> Option<Failure> {
        let idle = "a kernel that does nothing would pass every case";
        let (headline, hint) = match self {
            Self::Noticed | Self::StaysZero => return None,
            Self::Empty if intent.lists_zero => return None,
            Self::Unchanged(_) | Self::AssertionsHold(_) if intent.is_round_trip => return None,
            Self::Empty => (
                "every case that ran was empty, so nothing was checked".to_owned(),
                "widen the range of `#[sizes]`, or list larger values, until a result has elements"
                    .to_owned(),
            ),
            Self::Unchanged(name) => (
                format!("{idle}, because the reference never changes `{name}`"),
                format!(
                    "widen the `range` of the data, or list other values, so that `{name}` must \
                     change"
                ),
            ),
            Self::AssertionsHold(name) => (
                format!(
                    "{idle}, because the assertions on `{name}` already hold before the launch"
                ),
                format!(
                    "assert on what the kernel changes, or give `{name}` other initial contents"
                ),
            ),
            Self::WithinTolerance(name) => (
                format!("{idle}, because `{name}` changes by less than its tolerance"),
                format!(
                    "tighten the bounds in the `#[result]` of `{name}`, or widen the `range` of \
                     the inputs so that it changes more"
                ),
            ),
        };
        Some(Failure::new(Kind::Vacuous, headline).hint(hint))
    }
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
