//! One run of a case: the conditions that it is made under, and what it gives.

use super::poison::{Poison, depends_on_poison, differ, kept};
use crate::backend::{Activity, Latitude};
use crate::compare::Place;
use crate::data::Array;
use crate::failure::{Error, Result, Stop};
use crate::geometry::Grid;
use std::borrow::Cow;

/// The contents of one buffer that the test looks at.
pub struct Output {
    pub name: Cow<'static, str>,
    pub values: Array,
    /// Whether the buffer started as poison, and so must be written.
    pub starts_poisoned: bool,
    /// Whether the order of its elements is free.
    pub unordered: bool,
}

impl Output {
    pub fn holds(&self, poison: Poison) -> bool {
        self.starts_poisoned && poison.is_in(&self.values)
    }
}

/// What one run of a case's launches has given.
pub struct Run {
    pub conditions: Conditions,
    /// A position means the same in every run of a case: a buffer parameter, or the nth read.
    pub outputs: Vec<Option<Output>>,
    /// The last launch, where that is known to be the one that wrote the outputs.
    pub grid: Option<Grid>,
    /// Whether a kernel may have read a buffer that started as poison.
    pub may_read_poison: bool,
    pub activity: Activity,
    /// The position and the name of each tensor that has gaps between its elements.
    pub gapped: Vec<(usize, &'static str)>,
    /// What the test's own host code returned, if it has any.
    pub ended: Result,
}

/// For each output of a case, the places that no kernel wrote.
#[derive(Default)]
pub struct Unwritten(Vec<Vec<Place>>);

impl Unwritten {
    pub fn of(&self, output: usize) -> &[Place] {
        self.0.get(output).map_or(&[], Vec::as_slice)
    }
}

impl Run {
    /// The values of an output that every run has.
    pub fn values(&self, output: usize) -> &Array {
        &self.outputs[output]
            .as_ref()
            .expect("every result is bound and read")
            .values
    }

    /// Whether the test's own host code has failed, and has made a read that was too large to keep.
    pub(super) fn may_have_failed_unseen(&self) -> bool {
        self.ended.is_err() && self.outputs.iter().any(Option::is_none)
    }

    pub(super) fn holds_poison(&self) -> bool {
        self.outputs
            .iter()
            .flatten()
            .any(|output| output.holds(self.conditions.poison))
    }

    /// The places that kept their poison both in this run and in `other`.
    pub(super) fn unwritten(&self, other: &Self) -> Unwritten {
        let mut unwritten = Vec::new();
        for pair in self.outputs.iter().zip(&other.outputs) {
            unwritten.push(match pair {
                (Some(ours), Some(theirs)) if ours.starts_poisoned => kept(
                    (&ours.values, self.conditions.poison),
                    (&theirs.values, other.conditions.poison),
                ),
                _ => Vec::new(),
            });
        }
        Unwritten(unwritten)
    }

    /// The outputs that both runs have, with their positions: all of them, or `only` this one.
    fn pairs<'a>(
        &'a self,
        other: &'a Self,
        only: Option<usize>,
    ) -> Vec<(usize, &'a Output, &'a Output)> {
        let mut pairs = Vec::new();
        for (position, pair) in self.outputs.iter().zip(&other.outputs).enumerate() {
            if let (Some(ours), Some(theirs)) = pair
                && only.is_none_or(|only| only == position)
            {
                pairs.push((position, ours, theirs));
            }
        }
        pairs
    }

    /// Whether a run with the same poison gave anything else.
    pub(super) fn differs_from(&self, other: &Self, only: Option<usize>) -> bool {
        let ended_alike = match (&self.ended, &other.ended) {
            (Err(Error(Stop::Failed(ours))), Err(Error(Stop::Failed(theirs)))) => ours == theirs,
            (ours, theirs) => ours.is_ok() == theirs.is_ok(),
        };
        !ended_alike || self.outputs_differ(other, only)
    }

    pub(super) fn outputs_differ(&self, other: &Self, only: Option<usize>) -> bool {
        let mut pairs = self.pairs(other, only).into_iter();
        pairs.any(|(_, ours, theirs)| differ(&ours.values, &theirs.values, ours.unordered))
    }

    /// The position of the first output in which a run with another poison wrote anything else.
    pub(super) fn change_with_poison(&self, other: &Self, only: Option<usize>) -> Option<usize> {
        for (position, ours, theirs) in self.pairs(other, only) {
            let ours_after = (&ours.values, self.conditions.poison);
            let theirs_after = (&theirs.values, other.conditions.poison);
            if depends_on_poison(ours_after, theirs_after, ours.unordered) {
                return Some(position);
            }
        }
        None
    }
}

/// Which guard page a buffer lies against, on a device that has guard pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Its last element touches the page after it, so its start may be aligned for one element
    /// only.
    Tight,
    /// The buffer ends as near to that page as the alignment that the device promises allows.
    Aligned,
    /// Its first element touches the page before it.
    Front,
}

/// How one run of a case is prepared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conditions {
    pub poison: Poison,
    /// What lies between the elements of tensors.
    pub gaps: Poison,
    /// The position of a tensor that has the second poison there instead.
    pub other_gap_poison: Option<usize>,
    pub placement: Placement,
    pub latitude: Latitude,
}

impl Conditions {
    /// The conditions of a case's first run.
    pub fn first(placement: Placement) -> Self {
        Self {
            poison: Poison::First,
            gaps: Poison::Between,
            other_gap_poison: None,
            placement,
            latitude: Latitude::Usual,
        }
    }

    pub fn with_poison(self, poison: Poison) -> Self {
        Self { poison, ..self }
    }

    pub fn with_latitude(self, latitude: Latitude) -> Self {
        Self { latitude, ..self }
    }

    /// What lies between the elements of the tensor at this position.
    pub fn gaps_of(self, position: usize) -> Poison {
        if self.other_gap_poison == Some(position) {
            Poison::Second
        } else {
            self.gaps
        }
    }

    pub fn with_placement(self, placement: Placement) -> Self {
        Self { placement, ..self }
    }
}
