//! Running a whole target under `harness = false`. libtest-mimic prints the results in order, while
//! the scheduler produces them.

use super::interrupt::end_interrupted;
use crate::execute::Verdict;
use crate::failure::{Result, catch};
use crate::report::{Contribution, DeviceEntry, MutantEntry, TestEntry};
use crate::run::plan::suite::Suite;
use crate::run::runner::Runner;
use crate::run::verdict::terminal::{clear_progress, say};
use crate::run::verdict::{SuiteResults, summary};
use crate::run::{mutants, schedule};
use crate::sys::DeferredSignals;
use crate::{report, sys};
use libtest_mimic::{Arguments, Completion, Failed, FormatSetting, Trial};
use serde_json::json;
use std::io::Write;
use std::{io, thread};

/// Lists or runs the suite, and returns whether everything passed.
pub fn run(runner: Runner, suite: Suite) -> Result<bool> {
    // A trial must own what it uses, and these last until the process ends anyway.
    let runner: &'static Runner = Box::leak(Box::new(runner));
    let results = Box::leak(Box::new(SuiteResults::new(runner, suite)));
    let passed = if runner.config.libtest.list {
        if runner.config.libtest.format == Some(FormatSetting::Json) {
            list_as_json(&results.suite);
        } else {
            print_results(results);
        }
        Ok(true)
    } else {
        // A debugger that runs a test in this process needs Ctrl-C for itself.
        let _signals = (!runner.config.in_process).then(DeferredSignals::new);
        run_and_report(results)
    };
    runner.pool.shut_down();
    if sys::is_interrupted() {
        end_interrupted(passed.err());
    }
    passed
}

fn run_and_report(results: &'static mut SuiteResults) -> Result<bool> {
    let runner = results.runner;
    let config = &runner.config;
    if let Some(seed) = config.shuffle_seed {
        say(
            config,
            format!("shuffle seed: {seed} (repeat this order with --shuffle-seed {seed})\n"),
        );
    }
    // Live output would land inside the result lines, and the first line counts the stand-ins.
    let prints_last = config.prints_junit
        || config.libtest.nocapture
        || config.in_process
        || config.under_nextest
        || runner.device_sets.reserve.is_some();
    if prints_last {
        schedule::run_with_stand_ins(results);
    }
    let results: &'static SuiteResults = results;
    if config.prints_junit {
        let _ = io::stdout().write_all(report::junit(&results.entries()).as_bytes());
    } else {
        thread::scope(|scope| {
            scope.spawn(|| schedule::run_all(results));
            print_results(results);
        });
    }
    let entries = results.entries();
    print_summary(results, &entries);

    let mutants = (config.mutants && !sys::is_interrupted()).then(|| mutants::run(results));
    // The report is written even if the mutants could not be tried.
    let tried = mutants.as_ref().and_then(|mutants| mutants.as_deref().ok());
    let is_covered = summary::require_coverage(runner, &entries);
    write_report(results, entries, tried)?;
    is_covered?;
    let survivors = mutants
        .transpose()?
        .unwrap_or_default()
        .iter()
        .any(|mutant| mutant.survived);
    Ok(!results.has_a_failure() && !survivors)
}

/// Lists the tests as libtest does under `--format json`, which libtest-mimic ignores there.
fn list_as_json(suite: &Suite) {
    let total = suite.tests.len();
    let ignored = suite.tests.iter().filter(|test| test.is_ignored()).count();
    let mut events = vec![json!({"type": "suite", "event": "discovery"})];
    events.extend(suite.tests.iter().map(|test| {
        json!({
            "type": "test", "event": "discovered", "name": test.name, "ignore": test.is_ignored(),
            "source_path": test.function.map(|function| function.file),
            "start_line": test.function.map(|function| function.line),
        })
    }));
    events.push(json!({
        "type": "suite", "event": "completed", "tests": total, "benchmarks": 0, "total": total, "ignored": ignored,
    }));
    for event in events {
        let _ = writeln!(io::stdout(), "{event}");
    }
}

/// Has libtest-mimic print a line for each test, as its result comes in.
fn print_results(results: &'static SuiteResults) {
    let mut trials = Vec::new();
    for (position, test) in results.suite.tests.iter().enumerate() {
        trials.push(Trial::ignorable_test(&test.name, move || {
            completion(results, position)
        }));
    }
    // The planner has already filtered, with more flags than libtest-mimic has. Nameless trials
    // that it is told to skip give it the count to print.
    for _ in 0..results.suite.filtered_out {
        trials.push(Trial::test("", || Ok(())));
    }
    let flags = Arguments {
        skip: vec![String::new()],
        exact: true,
        ignored: false,
        bench: false,
        test_threads: Some(1),
        ..results.runner.config.libtest.clone()
    };
    // libtest-mimic panics if stdout is closed, which must cost neither the verdict nor the report.
    let _ = catch(|| Ok(libtest_mimic::run(&flags, trials)));
}

fn completion(results: &SuiteResults, position: usize) -> Result<Completion, Failed> {
    if results.wait(position).was_interrupted {
        conclude_interrupted(results);
    }
    // Another test that is still running may have drawn its progress here.
    clear_progress();
    let with_output = !results.runner.config.libtest.nocapture;
    if let Some(report) = results.failure_text(position, with_output) {
        return Err(report.into());
    }
    match &results.wait(position).outcome.verdict {
        Verdict::Ignored(reason) if reason.is_empty() => Ok(Completion::Ignored { reason: None }),
        Verdict::Ignored(reason) => Ok(Completion::ignored_with(reason)),
        _ => Ok(Completion::Completed),
    }
}

/// Prints and reports what was found before a signal came. libtest-mimic would conclude that the
/// run has passed, if nothing had failed yet.
fn conclude_interrupted(results: &SuiteResults) -> ! {
    let config = &results.runner.config;
    let entries = results.entries();
    say(config, "interrupted\n\n");
    for entry in &entries {
        if let Some(message) = &entry.message {
            say(config, format!("---- {} ----\n{message}\n\n", entry.name));
        }
    }
    print_summary(results, &entries);
    let reported = write_report(results, entries, None);
    results.runner.pool.shut_down();
    end_interrupted(reported.err())
}

fn print_summary(results: &SuiteResults, entries: &[TestEntry]) {
    let config = &results.runner.config;
    if config.libtest.show_output && !config.libtest.nocapture {
        for (test, finished) in results.suite.tests.iter().zip(results.all()) {
            if matches!(finished.outcome.verdict, Verdict::Passed) && !finished.output.is_empty() {
                say(
                    config,
                    format!(
                        "---- {} output ----\n{}\n\n",
                        test.name,
                        finished.output.trim_end()
                    ),
                );
            }
        }
    }
    say(config, report::time_tables(entries));
    if !config.prints_data() {
        say(config, report::notes(entries));
        if !config.under_nextest {
            say(
                config,
                summary::text(results.runner, entries, &results.sources()),
            );
        }
    }
    results.print_warnings();
}

/// Adds these tests to the report, if `--report` asks for one.
pub fn write_report(
    results: &SuiteResults,
    mut tests: Vec<TestEntry>,
    mutants: Option<&[MutantEntry]>,
) -> Result {
    let Runner {
        config,
        devices,
        device_sets,
        ..
    } = results.runner;

    let Some(folder) = &config.report else {
        return Ok(());
    };
    if !config.coverage {
        tests.iter_mut().for_each(|test| test.coverage.clear());
    }
    let contribution = Contribution {
        sources: results.sources(),
        suite: config.target.suite(),
        complete: results.suite.filtered_out == 0
            && config.selector().is_none()
            && !config.under_nextest
            && !config.under_libtest,
        devices: devices
            .iter()
            .chain(device_sets.reserve_devices())
            .map(DeviceEntry::from)
            .collect(),
        tests,
        mutants,
    };
    report::write(folder, contribution)
}
