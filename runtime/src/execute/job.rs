//! What a worker is asked to run, and what it answers.

use super::Recording;
use crate::failure::{Failure, Kind};
use crate::generate::CaseId;
use crate::source::Mutant;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What is the same for every test of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub seed: u64,
    pub thorough: bool,
    pub sanitize: bool,
    pub max_mismatches: usize,
    pub cache: Option<PathBuf>,
    /// The report's folder, and the folder within it for this target's buffers.
    pub report: Option<(PathBuf, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Mode {
    Check,
    /// Keep the results instead of checking them.
    Record,
    /// Compare with results that were kept, each with the name of its origin.
    Against(Vec<(String, Recording)>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// Positions in the registry, in the record's variants, and in each list of values.
    pub record: usize,
    pub variant: usize,
    pub picks: Vec<usize>,
    /// The test's name without its device, which seeds its data.
    pub key: String,
    pub name: String,
    pub groups: Vec<u64>,
    pub finite_only: bool,
    pub allowed: Vec<Kind>,
    /// Make this edit, and stop at the first sign of failure.
    pub mutant: Option<Mutant>,
    /// List the mutants of what was launched, if the test passes.
    pub survey: bool,
    pub mode: Mode,
    /// A kernel of this test has needed the full alignment of its buffers.
    pub aligned: bool,
    /// This case kills the worker, so only look for a smaller one that does.
    pub shrink_from: Option<CaseId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Verdict {
    #[default]
    Passed,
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
    pub result: String,
    pub error: f64,
    pub allowed: f64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    /// Those that ran and were checked.
    pub cases: u64,
    pub worst: Option<Worst>,
    /// A measurement to show whether or not the test passes.
    pub note: Option<String>,
    pub warnings: Vec<String>,
    pub mutants: Vec<Mutant>,
    /// The buffers saved for `--report`, relative to its folder.
    pub files: Vec<String>,
    pub recording: Option<Recording>,
    /// The worker's memory or its context may be damaged, so it must not run another test.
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
