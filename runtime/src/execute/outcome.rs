//! What a worker answers.

use super::recording::Recording;
use super::timing::Timing;
use crate::failure::Failure;
use crate::generate::CaseId;
use crate::source::Mutant;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Verdict {
    #[default]
    Passed,
    /// The test did not run, for this reason. `#[ignore]` may give none.
    Ignored(String),
    Failed(Box<Failure>),
}

impl From<Failure> for Verdict {
    fn from(failure: Failure) -> Self {
        Self::Failed(Box::new(failure))
    }
}

/// The error of a passing test that came nearest to its bound.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worst {
    /// The name of the result.
    pub result: String,
    pub error: f64,
    pub allowed: f64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    /// The case that it failed in, unless the test has failed as a whole.
    pub failed_case: Option<CaseId>,
    /// Whether that case may have seen what earlier ones left in uninitialised variables.
    pub may_need_earlier_cases: bool,
    /// The case to time, of those that passed.
    pub largest_case: Option<CaseId>,
    pub timing: Option<Timing>,
    /// How many cases ran and passed.
    pub cases: u64,
    pub worst: Option<Worst>,
    /// A measurement to show whether or not the test passes.
    pub note: Option<String>,
    /// What went wrong without failing the test.
    pub warnings: Vec<String>,
    /// The buffers that were saved for `--report`, relative to its folder.
    pub files: Vec<String>,
    /// The mutants of the test's kernels, if they were asked for.
    pub mutants: Vec<Mutant>,
    /// The results of each case, if they were asked for.
    pub recording: Recording,
    /// Whether the worker may be damaged, or holds something that the test has left behind, so that
    /// it must not run another test.
    pub tainted: bool,
}

impl<V: Into<Verdict>> From<V> for Outcome {
    fn from(verdict: V) -> Self {
        Self {
            verdict: verdict.into(),
            ..Self::default()
        }
    }
}
