//! What a worker is asked to run, and what it answers.

use super::recording::{Recording, Reference};
use super::timing::Timing;
use crate::coverage::{FileCoverage, SourceTexts};
use crate::export;
use crate::failure::{Failure, Kind};
use crate::generate::{CaseChoice, CaseId, CaseWord};
use crate::source::Mutant;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::time::Duration;

/// What is the same for every test of a run. Its paths are `OsString`s, which need not be UTF-8 to
/// reach a worker.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    pub seed: u64,
    pub thorough: bool,
    pub sanitize: bool,
    pub coverage: bool,
    /// Whether tests run in the process that the user started, where a crash ends everything.
    pub in_process: bool,
    /// Whether the tests that pass are to be timed.
    pub time: bool,

    /// The only cases to run, if `--case` names any.
    pub case: Option<CaseChoice>,
    /// How many wrong elements a failure lists.
    pub listed: usize,
    /// The folder of built programs, unless the cache is off.
    pub cache: Option<OsString>,
    /// The folder of the report, if there is to be one.
    pub report: Option<OsString>,
    /// The Python interpreter, unless it is the usual one.
    pub python: Option<OsString>,
    /// `package::target`, which keeps this target's files in a report apart from another's.
    pub suite: String,
}

/// Why a test is run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Purpose {
    /// To get its verdict, with the smallest case that fails.
    #[default]
    Check,
    /// As `Check`, and then to list the mutants of its kernels if it passes.
    ListMutants,
    /// To learn whether it notices this edit. The first sign of failure is enough.
    KillMutant(Mutant),
    /// To compute its reference alone, and so learn whether it would notice a kernel that does
    /// nothing.
    ComputeOnly,
    /// To keep its results as the reference of other runs.
    Record,
    /// To look for a case that kills the worker and is smaller than this one, which does.
    ShrinkCrash(CaseId),
    /// To learn whether a case that has failed also fails alone.
    Replay(CaseId),
    /// To check a case that a search on the simulator has found.
    Try(CaseId),
    /// To time the launches of a case that has passed.
    Time(CaseId),
    /// To write a case that has failed as a C program.
    Export(Box<export::ExportRequest>),
}

/// One run of one test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// The position of the function in the registry.
    pub function: usize,
    /// The position of the choice of `types(..)` among the function's variants.
    pub variant: usize,
    /// A position in each list of values.
    pub picks: Vec<usize>,
    /// The test's full name.
    pub name: String,
    /// The test's name without its device, which seeds its data.
    pub key: String,
    /// Every extent of the local sizes that the test fixes. Sizes are tried around their multiples.
    pub group_sizes: Vec<u64>,
    /// Whether the build options promise the compiler that there is no NaN or infinity.
    pub finite_only: bool,
    /// The findings that the test allows.
    pub allowed: Vec<Kind>,
    /// The size of sub-group that its kernels are written for.
    pub sub_group_size: Option<usize>,
    /// The cases that run before all others.
    pub regressions: Vec<CaseWord>,
    /// The time that each case may take, unless its values decide that.
    pub timeout: Duration,
    pub purpose: Purpose,
    pub reference: Reference,
    /// Whether a real device runs the same test.
    pub has_peers: bool,
    /// Whether a kernel of this test has needed the full alignment of its buffers.
    pub aligned: bool,
}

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

/// What a worker answers to a [`Job`].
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
    /// How often the lines of its kernels ran, if the device counts that.
    pub coverage: Vec<FileCoverage>,
    /// The text of those files, under `--coverage`.
    pub sources: SourceTexts,
    /// The cases that a search has found to reach further branches.
    pub found_cases: Vec<CaseId>,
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
