//! What a worker is asked to run.

use super::recording::Reference;
use crate::export;
use crate::failure::Kind;
use crate::generate::{CaseChoice, CaseId, CaseToken};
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
    /// To compute its reference alone, and so learn whether it would notice a kernel that does nothing.
    ComputeOnly,
    /// To keep its results as the reference of other runs.
    Record,
    /// To look for a case that kills the worker and is smaller than this one, which does.
    ShrinkCrash(CaseId),
    /// To learn whether a case that has failed also fails alone.
    Replay(CaseId),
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
    /// The cases that run before all others.
    pub regressions: Vec<CaseToken>,
    /// The time that each case may take, unless its values decide that.
    pub timeout: Duration,
    pub purpose: Purpose,
    pub reference: Reference,
    /// Whether a kernel of this test has needed the full alignment of its buffers.
    pub aligned: bool,
}
