//! What stays the same for every case of one test.

use super::job::{Job, Purpose, Settings};
use crate::declare::{ReferenceKind, TestFunction};
use crate::device::{Capabilities, DeviceInfo};
use crate::diagnose::{Diagnosis, Latitudes, Poison};
use crate::generate::{CaseChoice, Effort};
use crate::progress::Progress;
use crate::python::Python;

use crate::session::{Context, Policy, Session};
use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A case of at most this much work is cheap enough for every poison on any device.
const SMALL_WORK: u64 = 1 << 10;

/// What a worker keeps from one test to the next.
#[derive(Default)]
pub struct Environment {
    pub settings: Settings,
    /// The open devices. The context is absent in a worker for tests on the host.
    pub context: Option<Rc<Context>>,

    pub python: RefCell<Python>,
    /// The results, by their function's position and their name, that some test is known to check.
    pub(super) detects_no_op: RefCell<HashSet<(usize, &'static str)>>,
    /// The regressions that are known to fit some test of their function, with its position.
    pub(super) fitting_regressions: RefCell<HashSet<(usize, String)>>,
}

pub struct TestContext<'a> {
    pub function: &'a TestFunction,
    pub job: &'a Job,
    pub environment: &'a Environment,
    pub settings: &'a Settings,
    pub progress: Rc<Progress>,
    /// A test that runs on the host has none.
    pub session: Option<Rc<Session>>,
    pub capabilities: Capabilities,
    pub effort: Effort,
    /// The source of all its random choices, which depends on the seed and the test's name.
    pub stream: u64,
}

impl Drop for TestContext<'_> {
    fn drop(&mut self) {
        self.environment.python.borrow_mut().end_test();
    }
}

impl<'a> TestContext<'a> {
    pub fn new(
        function: &'a TestFunction,
        job: &'a Job,
        environment: &'a Environment,
        progress: Rc<Progress>,
    ) -> Self {
        let settings = &environment.settings;
        let mut session = None;
        let mut capabilities = Capabilities::HOST;
        if let Some(context) = &environment.context {
            let policy = policy(function, job, settings);
            session = Some(Rc::new(Session::new(
                context.clone(),
                policy,
                progress.clone(),
            )));
            capabilities = context.devices[0].info.capabilities;
        }
        // A snapshot must meet the same inputs under every flag.
        let is_snapshot = function.reference == ReferenceKind::Snapshot;
        let seed = if is_snapshot { 0 } else { settings.seed };
        let effort = Effort {
            thorough: settings.thorough && !is_snapshot,
            reduced: (capabilities.slow.is_some()
                && !(capabilities.is_abstract && settings.sanitize))
                || !job.reference.is_computed(),
        };
        let stream = xxh3_64_with_seed(job.key.as_bytes(), seed);
        Self {
            function,
            job,
            environment,
            settings,
            progress,
            session,
            capabilities,
            effort,
            stream,
        }
    }

    /// The context of another job for the same function, in the same worker.
    pub fn with_job<'j>(&'j self, job: &'j Job) -> TestContext<'j> {
        TestContext::new(self.function, job, self.environment, self.progress.clone())
    }

    pub fn device(&self) -> Option<&DeviceInfo> {
        Some(&self.session.as_ref()?.device().info)
    }

    pub fn runs_one_case(&self) -> bool {
        matches!(self.settings.case, Some(CaseChoice::One(_)))
    }

    /// Whether a failure is to be explained, and not only noticed.
    pub fn explains_failures(&self) -> bool {
        !matches!(
            self.job.purpose,
            Purpose::KillMutant(_) | Purpose::Replay(_)
        )
    }

    /// How to check a case of this much work. `is_first` says whether none has passed before it.
    pub fn diagnosis(&self, session: &Session, work: u64, is_first: bool) -> Diagnosis {
        let poisons: &[Poison] = if is_first || work <= SMALL_WORK {
            &[Poison::Highest, Poison::Lowest, Poison::Zeros]
        } else if self.capabilities.slow.is_none() {
            &[Poison::Highest, Poison::Lowest]
        } else {
            &[]
        };
        Diagnosis {
            investigates: self.explains_failures(),
            // Each repeat would stop at a breakpoint again.
            race_repeats: if self.settings.in_process {
                0
            } else {
                self.capabilities.race_repeats
            },
            has_guard_pages: session.device().has_guard_pages(),
            poisons,

            latitudes: match (self.capabilities.is_abstract, self.settings.sanitize) {
                (false, _) => Latitudes::None,
                (true, false) => Latitudes::EitherRounding,
                (true, true) => Latitudes::BothRoundings,
            },
            listed: self.settings.listed,
        }
    }
}

fn policy(function: &TestFunction, job: &Job, settings: &Settings) -> Policy {
    Policy {
        cache: settings.cache.clone().map(Into::into),
        is_inexact: settings.sanitize,
        has_host_code: function.form.has_host_code(),
        mutant: match &job.purpose {
            Purpose::KillMutant(mutant) => Some(mutant.clone()),
            _ => None,
        },
        allowed: job.allowed.clone(),
        sub_group_size: job.sub_group_size,
        listed: settings.listed,
    }
}
