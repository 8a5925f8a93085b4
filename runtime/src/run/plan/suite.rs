//! The named tests of a run, and what becomes of each.

use super::device_sets::DeviceSetId;
use crate::declare::{Combination, KnownFailure, TestFunction, functions};
use crate::execute::{Outcome, Verdict};
use crate::failure::{Failure, Kind};
use crate::generate::CaseWord;
use crate::report::MetFailure;
use crate::sys;
use std::sync::Arc;
use std::time::Duration;

/// One choice of a function's types and listed values. It makes a test on each device set.
pub struct Instance {
    /// The position of the function in the registry.
    pub function: usize,
    /// The position of the choice of types among the function's variants.
    pub variant: usize,
    pub combination: Combination,
    /// The cases that run first.
    pub regressions: Vec<CaseWord>,
    /// The name of its tests, less the device.
    pub key: String,
    /// The device sets that should pass the test, whose results may serve as the reference of the
    /// others. The simulator is one only for CUDA, where there is no GPU.
    pub peers: Vec<DeviceSetId>,
}

impl Instance {
    pub fn function(&self) -> &'static TestFunction {
        functions()[self.function]
    }
}

/// A test that needs a worker.
pub struct Runnable {
    pub instance: Arc<Instance>,
    pub device_set: DeviceSetId,
    /// The `fails(..)` that apply on that device set.
    pub known_failures: Vec<KnownFailure>,
}

impl Runnable {
    /// Whether it is not meant to fail.
    pub fn should_pass(&self) -> bool {
        self.known_failures.is_empty() && self.instance.function().should_panic.is_none()
    }
}

/// How a test gets its verdict.
pub enum Action {
    Run(Runnable),
    Decided(Verdict),
}

pub struct Test {
    pub name: String,
    /// The name less the device.
    pub key: String,
    /// The label of its device or platform, or `host`.
    pub device: String,
    /// The function is absent for a test that stands for a fault of the set-up, such as a broken
    /// driver.
    pub function: Option<&'static TestFunction>,
    pub action: Action,
}

impl Test {
    pub fn runnable(&self) -> Option<&Runnable> {
        match &self.action {
            Action::Run(runnable) => Some(runnable),
            Action::Decided(_) => None,
        }
    }

    /// Whether `--exact` selects it by this name: its own, that less its device, or its function's.
    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name
            || self.key == name
            || self
                .function
                .is_some_and(|function| function.path() == name)
    }

    /// Whether libtest would list it as ignored.
    pub fn is_ignored(&self) -> bool {
        self.function
            .is_some_and(|function| function.ignore.is_some())
            || matches!(self.action, Action::Decided(Verdict::Ignored(_)))
    }
}

#[derive(Default)]
pub struct Suite {
    /// The tests that the filters select, in the order in which their results are printed.
    pub tests: Vec<Test>,
    /// How many others there are.
    pub filtered_out: usize,
}

/// A test's outcome, with what the runner saw of it.
#[derive(Default)]
pub struct Finished {
    pub outcome: Outcome,
    /// What the failing case printed, or the whole test if it passed.
    pub output: String,
    /// The `fails(..)` that it has passed by meeting.
    pub known_failure: Option<MetFailure>,
    /// The real device that it has failed on, in a case that the simulator has found.
    pub failed_on: Option<DeviceSetId>,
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
