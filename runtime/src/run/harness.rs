//! The only user of libtest-mimic, which prints the results while the scheduler produces them.

use super::dispatch::{Dispatcher, Finished};
use super::terminal::say;
use super::{mutants, rerun, schedule};
use crate::declare::ReferenceKind;
use crate::execute::Verdict;
use crate::failure::{Kind, Result};
use crate::report::{self, DeviceEntry, Status, TestEntry};
use libtest_mimic::{Arguments, Completion, Trial};
use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::thread;

struct Run {
    dispatcher: Dispatcher,
    results: Vec<OnceLock<Finished>>,
}

/// Returns whether everything passed.
pub fn run(dispatcher: Dispatcher) -> Result<bool> {
    let results = dispatcher
        .plan
        .tests
        .iter()
        .map(|_| OnceLock::new())
        .collect();
    // Trials must own what they use, and this lasts until the process ends anyway.
    let run: &'static Run = Box::leak(Box::new(Run {
        dispatcher,
        results,
    }));
    let result = run.run();
    run.dispatcher.dismiss();
    result
}

impl Run {
    fn run(&'static self) -> Result<bool> {
        let Dispatcher { config, plan, .. } = &self.dispatcher;
        let trial = |(position, test): (usize, &super::plan::Test)| {
            Trial::ignorable_test(&test.name, move || {
                match &self.results[position].wait().outcome.verdict {
                    Verdict::Passed => Ok(Completion::Completed),
                    Verdict::Ignored(reason) => Ok(Completion::Ignored {
                        reason: (!reason.is_empty()).then(|| reason.clone()),
                    }),
                    Verdict::Failed(_) => Err(self
                        .failure_text(position, !config.libtest.nocapture)
                        .unwrap_or_default()
                        .into()),
                }
            })
        };
        // The plan has already filtered, with more flags than libtest-mimic has. Nameless trials
        // that it skips give it the count to print.
        let stand_ins = (0..plan.filtered_out).map(|_| Trial::test("", || Ok(())));
        let trials = plan
            .tests
            .iter()
            .enumerate()
            .map(trial)
            .chain(stand_ins)
            .collect();
        let flags = Arguments {
            skip: vec![String::new()],
            exact: true,
            ignored: false,
            bench: false,
            test_threads: Some(1),
            ..config.libtest.clone()
        };
        if flags.list {
            return Ok(!libtest_mimic::run(&flags, trials).has_failed());
        }

        let conclusion = thread::scope(|scope| {
            let scheduler = scope.spawn(|| schedule::run_all(&self.dispatcher, &self.results));
            // Live output would land inside the result lines, so those wait.
            if config.libtest.nocapture {
                let _ = scheduler.join();
            }
            libtest_mimic::run(&flags, trials)
        });
        let finished: Vec<&Finished> = self.results.iter().map(OnceLock::wait).collect();
        let entries: Vec<_> = (0..finished.len())
            .map(|position| self.entry(position))
            .collect();
        if config.libtest.show_output && !config.libtest.nocapture {
            let printed = plan.tests.iter().zip(&finished).filter(|(_, finished)| {
                matches!(finished.outcome.verdict, Verdict::Passed) && !finished.output.is_empty()
            });
            printed.for_each(|(test, finished)| {
                say(
                    config,
                    format!(
                        "---- {} output ----\n{}\n\n",
                        test.name,
                        finished.output.trim_end()
                    ),
                )
            });
        }
        if !config.is_json() {
            say(
                config,
                report::summary(
                    &entries,
                    (config.seed != 1).then_some(config.seed),
                    !config.under_nextest,
                ),
            );
        }
        let warnings: BTreeSet<_> = finished
            .iter()
            .flat_map(|finished| &finished.outcome.warnings)
            .collect();
        warnings
            .iter()
            .for_each(|warning| eprintln!("warning: {warning}"));

        let mutants = config
            .mutants
            .then(|| mutants::run(&self.dispatcher, &finished));
        if let Some(folder) = &config.report {
            let complete =
                plan.filtered_out == 0 && config.selector().is_none() && !config.under_nextest;
            let mutants = mutants
                .as_ref()
                .and_then(|mutants| mutants.as_ref().ok())
                .map(Vec::as_slice);
            let devices = plan.devices.iter().map(DeviceEntry::from).collect();
            report::write(
                folder,
                report::Contribution {
                    suite: config.suite(),
                    complete,
                    devices,
                    tests: entries,
                    mutants,
                },
            )?;
        }
        let survivors = mutants
            .transpose()?
            .is_some_and(|mutants| mutants.iter().any(|mutant| mutant.survived));
        Ok(!conclusion.has_failed() && !survivors)
    }

    /// The whole report of a failed test.
    fn failure_text(&self, position: usize, with_output: bool) -> Option<String> {
        let Dispatcher { config, plan, .. } = &self.dispatcher;
        let (test, finished) = (&plan.tests[position], self.results[position].wait());
        let Verdict::Failed(failure) = &finished.outcome.verdict else {
            return None;
        };
        let mut failure = (**failure).clone();
        if matches!(failure.kind, Kind::Mismatch | Kind::Unwritten)
            && test
                .record
                .is_some_and(|record| record.reference != ReferenceKind::Devices)
        {
            failure.hints.extend(self.lone_dissent(position));
        }
        let text = failure.render(
            test.record.map(|record| record.location()).as_deref(),
            if with_output { &finished.output } else { "" },
        );
        let gap = if failure.hints.is_empty() { "\n" } else { "" };
        Some(format!(
            "{}{gap}\n  rerun: {}",
            report::printable(&text),
            rerun::command(config, test)
        ))
    }

    /// A hint, if the same test passed on every other device that ran it.
    fn lone_dissent(&self, position: usize) -> Option<crate::failure::Hint> {
        let tests = &self.dispatcher.plan.tests;
        // The tests of one subject stand together.
        let reach = self.dispatcher.plan.devices.len();
        let nearby = position.saturating_sub(reach)..tests.len().min(position + reach);
        let mut passing = Vec::new();
        for other in
            nearby.filter(|&other| other != position && tests[other].key() == tests[position].key())
        {
            match (
                &self.results[other].wait().outcome.verdict,
                &tests[other].course,
            ) {
                (Verdict::Ignored(_), _) => {}
                (Verdict::Passed, super::plan::Course::Run { known, .. }) if known.is_empty() => {
                    passing.push(tests[other].place.clone())
                }
                _ => return None,
            }
        }
        (!passing.is_empty()).then_some(crate::failure::Hint::PassesElsewhere(passing))
    }

    fn entry(&self, position: usize) -> TestEntry {
        let config = &self.dispatcher.config;
        let (test, Finished { outcome, busy, .. }) = (
            &self.dispatcher.plan.tests[position],
            self.results[position].wait(),
        );
        let (status, reason, failure) = match &outcome.verdict {
            Verdict::Passed => (Status::Passed, None, None),
            Verdict::Ignored(reason) => (Status::Ignored, Some(reason.clone()), None),
            Verdict::Failed(failure) => (Status::Failed, None, Some(failure)),
        };
        TestEntry {
            suite: config.suite(),
            name: test.name.clone(),
            test: test.key().to_owned(),
            device: test.place.clone(),
            status,
            seconds: busy.as_secs_f64(),
            seed: config.seed.to_string(),
            cases: outcome.cases,
            reason,
            kind: failure.map(|failure| failure.kind.name().to_owned()),
            message: config
                .report
                .as_ref()
                .and_then(|_| self.failure_text(position, true)),
            note: outcome.note.clone(),
            worst: outcome.worst.clone().filter(|worst| {
                status == Status::Passed && worst.error.is_finite() && worst.allowed.is_finite()
            }),
            heat_map: failure.and_then(|failure| Some(failure.map()?.heat_map.clone())),
            files: outcome.files.clone(),
        }
    }
}
