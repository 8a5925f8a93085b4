//! A test that is over.

use crate::execute::{Outcome, Verdict};
use crate::failure::Failure;
use crate::failure::Kind;
use crate::report::MetFailure;
use crate::sys;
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
    /// Whether a signal ended the run before the test had a verdict.
    pub was_interrupted: bool,
}

impl Finished {
    pub fn interrupted() -> Self {
        Self {
            was_interrupted: true,
            ..Verdict::Ignored("the run was interrupted".to_owned()).into()
        }
    }

    /// The same result, unless it may only be the effect of an interruption, which kills workers.
    pub fn unless_interrupted(self) -> Self {
        let is_in_doubt = match &self.outcome.verdict {
            Verdict::Passed => false,
            Verdict::Ignored(_) => true,
            Verdict::Failed(failure) => {
                matches!(failure.kind, Kind::Crash | Kind::Setup | Kind::Vacuous)
            }
        };
        if is_in_doubt && sys::is_interrupted() {
            Self::interrupted()
        } else {
            self
        }
    }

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
