//! The results of a suite as they come in, and each one as text and as an entry of the report.

pub mod bless;
pub mod expect;
pub mod reproduce;
pub mod rerun;
pub mod snapshot;
pub mod summary;
pub mod terminal;

use super::plan::stand_in;
use super::plan::suite::{Finished, Suite, Test};
use super::runner::Runner;
use super::schedule::pool::locked;
use crate::coverage::SourceTexts;
use crate::declare::ReferenceKind;
use crate::execute::Verdict;
use crate::failure::Label;
use crate::failure::{Failure, Hint, Kind};
use crate::generate::CaseWord;
use crate::report::{Status, TestEntry, printable};
use bless::Blessings;
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

/// A suite, with a place for each test's result. Any thread can set one, or wait for it.
pub struct SuiteResults<'a> {
    pub runner: &'a Runner,
    pub suite: Suite,
    pub blessings: Blessings,
    /// One for each test of the suite.
    finished: Vec<OnceLock<Finished>>,
    has_a_failure: AtomicBool,
    /// The positions of the tests that differ only in their device. Only a failure needs them.
    by_key: OnceLock<HashMap<String, Vec<usize>>>,
}

impl<'a> SuiteResults<'a> {
    pub fn new(runner: &'a Runner, suite: Suite) -> Self {
        let finished = suite.tests.iter().map(|_| OnceLock::new()).collect();
        Self {
            blessings: Blessings::new(runner, &suite),
            runner,
            suite,
            finished,
            has_a_failure: AtomicBool::new(false),
            by_key: OnceLock::new(),
        }
    }

    /// Gives a test its result, unless it has one.
    pub fn set(&self, position: usize, finished: Finished) {
        self.has_a_failure
            .fetch_or(finished.failure().is_some(), Ordering::Relaxed);
        self.finished[position].get_or_init(|| finished);
    }

    pub fn has_result(&self, position: usize) -> bool {
        self.finished[position].get().is_some()
    }

    /// Adds a test to the suite and returns its position, unless the suite has it already.
    pub fn add(&mut self, test: Test) -> Option<usize> {
        if self.suite.tests.iter().any(|known| known.name == test.name) {
            return None;
        }
        self.suite.tests.push(test);
        self.finished.push(OnceLock::new());
        self.by_key.take();
        Some(self.finished.len() - 1)
    }

    /// Fails a test that has been ignored, for nextest.
    pub fn refuse_to_ignore(&mut self, position: usize) {
        let Verdict::Ignored(reason) = &self.wait(position).outcome.verdict else {
            return;
        };
        let failure = Failure::setup(format!("the test cannot run here: {reason}")).hint(
            "nextest can only skip a test when it is listed; add `skip(on = \"..\", reason = \
             \"..\")`, and leave skipped tests out of `--run-ignored`",
        );
        self.finished[position].take();
        self.set(position, failure.into());
    }

    /// Whether any test has failed so far.
    pub fn has_a_failure(&self) -> bool {
        self.has_a_failure.load(Ordering::Relaxed)
    }

    /// The result of one test, once it has one.
    pub fn wait(&self, position: usize) -> &Finished {
        self.finished[position].wait()
    }

    /// The result of every test, in order.
    pub fn all(&self) -> impl Iterator<Item = &Finished> {
        self.finished.iter().map(OnceLock::wait)
    }

    /// The whole report of a test, if it has failed.
    pub fn failure_text(&self, position: usize, with_output: bool) -> Option<String> {
        let test = &self.suite.tests[position];
        let finished = self.wait(position);
        let mut failure = finished.failure()?.clone();
        // A test against the other devices has already said which of them agree.
        if matches!(failure.kind, Kind::Mismatch | Kind::Unwritten)
            && test
                .function
                .is_some_and(|function| function.reference != ReferenceKind::Devices)
            && let Some(devices) = self.passes_on_all_others(position)
        {
            failure = failure.hint(Hint::PassesElsewhere(devices));
        }
        if !failure.kind.is_finding() && failure.kind.depends_on_data() {
            failure.hints.extend(self.finding_elsewhere(position));
        }
        failure.was_simulated = test
            .function
            .is_none_or(|function| self.runner.has_simulator(function.language));
        let location = test.function.map(|function| function.location());
        let output = if with_output { &finished.output } else { "" };
        let report = self
            .runner
            .config
            .respell(&printable(&failure.render(location.as_deref(), output)));
        // The command stands right under the hints, or else in a paragraph of its own.
        let gap = if failure.hints.is_empty() { "\n" } else { "" };
        let word = self.case_word(position);
        let mut text = format!("{report}{gap}");
        if let Some(word) = word
            .as_ref()
            .filter(|word| is_worth_keeping(test, &failure, word))
        {
            text += &format!("\n  keep:  add `regressions = [\"{word}\"]` to `#[kernel_test(..)]`");
        }
        let elsewhere = finished
            .failed_on
            .and_then(|device_set| stand_in::test_on(device_set, test, self.runner));
        let command = rerun::command(
            &self.runner.config,
            elsewhere.as_ref().unwrap_or(test),
            failure.kind,
            word.as_ref(),
        );
        Some(format!("{text}\n  rerun: {command}"))
    }

    /// The case that a test has failed in, unless it has failed as a whole.
    fn case_word(&self, position: usize) -> Option<CaseWord> {
        let case = self.wait(position).outcome.failed_case.as_ref()?;
        Some(CaseWord::new(
            self.suite.tests[position].function?.sizes,
            case,
        ))
    }

    /// The positions of the same test on the other devices.
    fn on_other_devices(&self, position: usize) -> impl Iterator<Item = usize> {
        let tests = &self.suite.tests;
        let by_key = self.by_key.get_or_init(|| {
            let mut by_key: HashMap<String, Vec<usize>> = HashMap::new();
            for (position, test) in tests.iter().enumerate() {
                by_key.entry(test.key.clone()).or_default().push(position);
            }
            by_key
        });
        by_key[&tests[position].key]
            .iter()
            .copied()
            .filter(move |&other| other != position)
    }

    /// A simulator's finding in the same test, which explains a wrong result better than any
    /// pattern in it.
    fn finding_elsewhere(&self, position: usize) -> Option<Hint> {
        self.on_other_devices(position).find_map(|other| {
            let failure = self
                .wait(other)
                .failure()
                .filter(|failure| failure.quotes_kernel())?;
            Some(Hint::FoundBySimulator(
                failure.kind,
                self.suite.tests[other].device.clone(),
            ))
        })
    }

    /// The other devices that ran the same test, if there are some and it passed on all of them.
    fn passes_on_all_others(&self, position: usize) -> Option<Vec<String>> {
        let mut passing = Vec::new();
        for other in self.on_other_devices(position) {
            let test = &self.suite.tests[other];
            let should_pass = test
                .runnable()
                .is_some_and(|runnable| runnable.known_failures.is_empty());
            match self.wait(other).outcome.verdict {
                Verdict::Ignored(_) => {}
                Verdict::Passed if should_pass => passing.push(test.device.clone()),
                _ => return None,
            }
        }
        passing.sort();
        (!passing.is_empty()).then_some(passing)
    }

    /// The report's entry for every test, in order.
    pub fn entries(&self) -> Vec<TestEntry> {
        (0..self.suite.tests.len())
            .map(|position| self.entry(position))
            .collect()
    }

    /// The text of the files that the tests have covered, under `--coverage`.
    pub fn sources(&self) -> SourceTexts {
        self.all()
            .flat_map(|finished| finished.outcome.sources.clone())
            .collect()
    }

    /// Prints each warning of the tests that this process has not printed before.
    pub fn print_warnings(&self) {
        let warnings: BTreeSet<_> = self
            .all()
            .flat_map(|finished| &finished.outcome.warnings)
            .collect();
        for warning in warnings {
            if locked(&self.runner.warned).insert(warning.clone()) {
                // `eprintln!` would let libtest hide it.
                let _ = writeln!(
                    io::stderr(),
                    "warning: {}",
                    self.runner.config.respell(&printable(warning))
                );
            }
        }
    }

    fn entry(&self, position: usize) -> TestEntry {
        let config = &self.runner.config;
        let test = &self.suite.tests[position];
        let finished = self.wait(position);
        let outcome = &finished.outcome;
        let mut entry = TestEntry {
            suite: config.target.suite(),
            name: test.name.clone(),
            test: test.key.clone(),
            device: test.device.clone(),
            status: Status::Passed,
            seconds: finished.busy.as_micros() as f64 / 1e6,
            seed: config.seed.to_string(),
            cases: outcome.cases,
            reason: None,
            kind: None,
            message: None,
            case: None,
            note: outcome.note.clone(),
            warnings: outcome.warnings.clone(),
            known_failure: finished.known_failure.clone(),
            timing: outcome.timing.clone(),
            worst: None,
            heat_map: None,
            pictures: None,
            files: Vec::new(),
            coverage: outcome.coverage.clone(),
            reported_at: SystemTime::UNIX_EPOCH
                .elapsed()
                .ok()
                .map(|time| time.as_secs()),
            files_case: None,
            map_case: None,
        };
        match &outcome.verdict {
            Verdict::Passed => {
                // JSON has no infinity.
                let worst = outcome.worst.clone();
                entry.worst =
                    worst.filter(|worst| worst.error.is_finite() && worst.allowed.is_finite());
            }
            Verdict::Ignored(reason) => {
                entry.status = Status::Ignored;
                entry.reason = Some(reason.clone());
            }
            Verdict::Failed(failure) => {
                entry.status = Status::Failed;
                entry.kind = Some(failure.kind.name().to_owned());
                entry.message = self.failure_text(position, true);
                entry.heat_map = failure.map().map(|map| map.heat_map.clone());
                entry.pictures = failure.map().and_then(|map| map.pictures.clone());
                entry.case = self.case_word(position).map(|word| word.to_string());
                entry.files = outcome.files.clone();
                entry.files_case = failure
                    .facts
                    .iter()
                    .find(|(label, _)| *label == Label::Case)
                    .map(|(_, case)| case.clone());
                entry.map_case = failure.map().and_then(|map| map.seen_at.clone());
            }
        }
        entry
    }
}

/// Whether the failure depends on a case that another seed or release might not give.
fn is_worth_keeping(test: &Test, failure: &Failure, word: &CaseWord) -> bool {
    let Some(runnable) = test.runnable() else {
        return false;
    };
    let function = runnable.instance.function();
    (function.random || !function.sizes.is_empty())
        && failure.kind.depends_on_data()
        && !runnable.instance.regressions.contains(word)
}
