//! What a failure suggests about its cause and its cure.

use super::kind::Kind;
use serde::{Deserialize, Serialize};

/// One `hint:` line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hint {
    /// A next step, as free text.
    Advice(String),
    /// A known name that is near an unknown one.
    DidYouMean(String),
    /// A pattern among the wrong elements.
    Clue {
        clue: Clue,
        /// The case that showed it, if that is not the one that the failure is about.
        seen_at: Option<String>,
    },
    /// The result changes with the poison.
    ReadFirst,
    /// The result differs between identical launches.
    LikelyRace,
    /// The case fails only when its work-items run in descending order.
    OtherOrder,
    /// The case fails only when `mul24` and `mad24` are as narrow as a GPU's.
    NarrowProducts,
    /// The case passes in a process that has run nothing else.
    NeedsEarlierCases,
    /// The launch has more work-items than the test has asked for, and one may have strayed.
    RoundedUp {
        requested: Vec<usize>,
        global: Vec<usize>,
    },
    /// The case fails only with these parts of its tensors' layouts, each after its tensor's name.
    Layout(Vec<(String, Vec<String>)>),
    /// The case fails when its values are all equal, and passes when they differ.
    Ties,
    /// The case fails at a threshold that is another number as an `f32` than as an `f64`.
    InexactThreshold(f64),
    /// The same test has a finding of this kind on the simulator with this label.
    FoundBySimulator(Kind, String),
    /// A kernel killed its worker.
    FatalKernel,
    /// The test passes on each of these other devices.
    PassesElsewhere(Vec<String>),
}

impl Hint {
    /// Its rank among the guesses at the cause, where zero explains most. A failure shows only its
    /// best guess. Advice has no rank, and is always shown.
    pub(super) fn rank(&self) -> Option<u8> {
        Some(match self {
            Self::FoundBySimulator(..) => 0,
            Self::LikelyRace | Self::OtherOrder | Self::ReadFirst | Self::NarrowProducts => 1,
            Self::Clue {
                clue: Clue::TooFewWorkItems { .. },
                ..
            } => 2,
            Self::Layout(_) => 3,
            Self::Clue { .. } | Self::RoundedUp { .. } => 4,
            Self::Ties | Self::InexactThreshold(_) | Self::FatalKernel => 5,
            Self::Advice(_)
            | Self::DidYouMean(_)
            | Self::NeedsEarlierCases
            | Self::PassesElsewhere(_) => return None,
        })
    }
}

impl<Text: Into<String>> From<Text> for Hint {
    fn from(advice: Text) -> Self {
        Self::Advice(advice.into())
    }
}

impl From<Clue> for Hint {
    fn from(clue: Clue) -> Self {
        Self::Clue {
            clue,
            seen_at: None,
        }
    }
}

/// A pattern among wrong elements that chance would rarely explain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Clue {
    /// Exactly the elements past the last work-item are wrong.
    TooFewWorkItems { work_items: usize, elements: usize },
    /// Only the last work-group is wrong, which has work for `used` of its `size` work-items.
    PartialGroup { used: usize, size: usize },
    /// Only this many elements at the end are wrong.
    Tail(usize),
    /// Only a border of this depth is wrong.
    Border(usize),
    /// Only the work-groups at the right and bottom edges are wrong.
    PartialGroups,
    /// Element `i` holds what element `i` plus this number should.
    Shifted(isize),
    /// The result holds the expected matrix of this shape column by column.
    Transposed { rows: usize, columns: usize },
    /// Every value is this many times the expected one.
    Scaled(f32),
    /// The result is wrong only where this input, or else any input, holds such a value.
    InputIs(Option<String>, ValueClass),
    /// These slightly wider bounds would pass.
    JustOutside(Vec<(String, f64)>),
}

impl Clue {
    /// Whether it is drawn from the wrong values, and not only from where they lie.
    pub fn is_about_values(&self) -> bool {
        matches!(
            self,
            Self::Shifted(_) | Self::Transposed { .. } | Self::Scaled(_) | Self::JustOutside(_)
        )
    }
}

/// A class of numbers that kernels often mishandle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ValueClass {
    Nan,
    Infinite,
    Zero,
    Negative,
}

impl ValueClass {
    pub const ALL: [Self; 4] = [Self::Nan, Self::Infinite, Self::Zero, Self::Negative];

    pub fn contains(self, value: f64) -> bool {
        match self {
            Self::Nan => value.is_nan(),
            Self::Infinite => value.is_infinite(),
            Self::Zero => value == 0.0,
            Self::Negative => value < 0.0,
        }
    }
}

/// The one of `known` that `unknown` is most likely a slip for.
pub fn nearest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distance = |name: &str| strsim::osa_distance(&name.to_lowercase(), &unknown.to_lowercase());
    let is_related = |name: &&str| {
        distance(name) <= unknown.len().div_ceil(3)
            || name.contains(unknown)
            || unknown.starts_with(name)
    };
    known
        .into_iter()
        .filter(is_related)
        .min_by_key(|name| distance(name))
}
