//! A test that is over.

use crate::execute::{Outcome, Verdict};
use crate::failure::Failure;
use crate::report::MetFailure;
use std::time::Duration;

/// A test's outcome, with what the runner saw of it.
#[derive(Default)]
pub struct Finished {
    pub outcome: Outcome,
    /// What the failing case printed, or the whole test if it passed.
    pub output: String,
    /// The `fails(..)` that it has passed by meeting.
    pub known_failure: Option<MetFailure>,
    /// How long it took, not counting builds and the start of a worker.
    pub busy: Duration,
}

impl Finished {
    pub fn failure(&self) -> Option<&Failure> {
        match &self.outcome.verdict {
            Verdict::Failed(failure) => Some(failure),
            _ => None,
        }
    }
}

impl<V: Into<Verdict>> From<V> for Finished {
    fn from(verdict: V) -> Self {
        Self {
            outcome: verdict.into().into(),
            ..Self::default()
        }
    }
}
