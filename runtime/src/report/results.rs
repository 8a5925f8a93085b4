//! The contents of `results.json`. The book's "Stored formats" describes version 1, which a
//! fixture pins: add fields only with defaults, and change none.

use crate::coverage::{FileCoverage, SourceTexts};
use crate::device::DeviceInfo;
use crate::execute::{Timing, Worst};
use crate::failure::{HeatMap, Pictures};
use serde::{Deserialize, Serialize};

/// The version of the format that this release reads and writes.
pub const VERSION: u32 = 1;

/// The whole file, to which every test target adds.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    /// The version of the format.
    pub version: u32,
    /// The devices, sorted by label.
    pub devices: Vec<DeviceEntry>,
    /// The mutants of each suite's latest run with `--mutants`.
    pub mutants: Vec<MutantEntry>,
    /// The latest result of each test, sorted by suite and then by name.
    pub tests: Vec<TestEntry>,
    /// The text of each file that a test has the coverage of, by its hash.
    #[serde(default, skip_serializing_if = "SourceTexts::is_empty")]
    pub sources: SourceTexts,
}

/// A device, as its driver describes it.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct DeviceEntry {
    /// The short name that stands for it in the names of tests.
    pub label: String,
    pub name: String,
    /// The platform's name.
    pub platform: String,
    /// Its language and version, such as `OpenCL 3.0` or `CUDA sm_90`.
    pub version: String,
    pub driver_version: String,
}

impl From<&DeviceInfo> for DeviceEntry {
    fn from(device: &DeviceInfo) -> Self {
        Self {
            label: device.label.clone(),
            name: device.name.clone(),
            platform: device.platform_name.clone(),
            version: device.version.clone(),
            driver_version: device.driver_version.clone(),
        }
    }
}

/// How a test ended.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Ignored,
}

impl Status {
    /// How many of `tests` have ended in this way.
    pub(super) fn count_in<'a>(self, tests: impl IntoIterator<Item = &'a TestEntry>) -> usize {
        tests.into_iter().filter(|test| test.status == self).count()
    }
}

/// The result of one test on one device.
#[derive(Clone, Serialize, Deserialize)]
pub struct TestEntry {
    /// The test target, as `package::target`.
    pub suite: String,
    /// The full name, as the runner prints it.
    pub name: String,
    /// The name without the device, which is the same on every device.
    pub test: String,
    /// The label of the device or platform, or `host` for a test that has neither.
    pub device: String,
    pub status: Status,
    /// The time that it took, without builds.
    pub seconds: f64,
    /// The run's seed. It is text, since many JSON readers round large numbers.
    pub seed: String,
    /// The number of cases that passed.
    pub cases: u64,
    /// Why it was ignored. It is empty for a bare `#[ignore]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The kind of its failure, such as `mismatch`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The whole text of its failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The word of the case that it failed in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// The accuracy that was measured, or the sizes that the budget left unreached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// What went wrong without failing it, such as a need that not every device meets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// How it failed, if it has passed by meeting its `fails(..)`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_failure: Option<MetFailure>,
    /// Its times, from the latest run in which it passed its checks under `--time`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    /// The error that came nearest to its bound, if the test passed inexactly.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worst: Option<Worst>,
    /// Where the wrong elements lie, if a result with a shape failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heat_map: Option<HeatMap>,
    /// The expected and the actual values of that result, if it has two axes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pictures: Option<Pictures>,
    /// The `.npy` files of its failure, relative to the report's folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The case that those files hold, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files_case: Option<String>,
    /// The case that the map and the pictures show, if that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map_case: Option<String>,
    /// The counts of its kernels' files, from its latest run with `--coverage`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub coverage: Vec<FileCoverage>,
    /// When its run ended, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reported_at: Option<u64>,
}

impl TestEntry {
    /// What tells it from every other, and sorts it.
    pub(super) fn key(&self) -> (&str, &str) {
        (&self.suite, &self.name)
    }
}

/// A failure that a test declares, and has had.
#[derive(Clone, Serialize, Deserialize)]
pub struct MetFailure {
    /// Its kind, such as `mismatch`.
    pub kind: String,
    /// The reason that the test gives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// One wrong edit to a kernel, and whether any test noticed it.
#[derive(Clone, Serialize, Deserialize)]
pub struct MutantEntry {
    /// The test target, as `package::target`.
    pub suite: String,
    /// The file that was edited.
    pub file: String,
    /// The line that was edited, counted from 1.
    pub line: usize,
    /// The edit in words.
    pub edit: String,
    /// That line as the user wrote it.
    pub source: String,
    /// Whether every test passed in spite of the edit.
    pub survived: bool,
    /// The name of the test that failed, unless the mutant survived.
    pub killed_by: Option<String>,
    /// The kind of that test's failure.
    pub kind: Option<String>,
}
