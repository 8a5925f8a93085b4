//! Running one function as one test of the standard harness. All of them share a runner and its
//! workers.

use super::interrupt::Interruptible;
use super::{FAILED, harness, run};
use crate::coverage::SourceTexts;
use crate::declare::{Form, functions, languages};
use crate::execute::Verdict;
use crate::failure::{Failure, Result, bail};
use crate::report::TestEntry;
use crate::run::config::{Config, started_by_nextest};
use crate::run::plan::device_list::DeviceList;
use crate::run::runner::Runner;
use crate::run::schedule::in_process;
use crate::run::schedule::pool::locked;
use crate::run::target::Target;
use crate::run::verdict::terminal::say;
use crate::run::verdict::{SuiteResults, summary};
use crate::run::{plan, schedule};
use crate::{report, sys, worker};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once, OnceLock};
use std::{io, panic, process};

/// The runner of the tests on the host, and that of the tests on devices.
static RUNNERS: [OnceLock<Result<Runner>>; 2] = [const { OnceLock::new() }; 2];

/// The results of every function so far, and the text of the files that they have covered.
static FINISHED: Mutex<(Vec<TestEntry>, SourceTexts)> =
    Mutex::new((Vec::new(), SourceTexts::new()));

/// The body of the `#[test]` called `entry` in `module`, which stands for `function` there.
pub fn run_under_libtest(target: Target, module: &str, function: &str, entry: &str) {
    let path = match module.split_once("::") {
        Some((_, inner)) => format!("{inner}::{entry}"),
        None => entry.to_owned(),
    };
    worker::serve_or_offer(&path);
    let position = functions()
        .iter()
        .position(|known| known.module == module && known.name == function);
    let position = position.expect("every test is registered");
    let failures = match shared_runner(target, functions()[position].form) {
        Ok(runner) => {
            // A debugger that runs a test in this process needs Ctrl-C for itself.
            let run = (!runner.config.in_process).then(|| Interruptible::begin(shut_down));
            let mut failures = Vec::new();
            if let Err(error) = run_function(runner, position, &mut failures) {
                failures.push(runner.config.respell(&error.to_string()));
            }
            if let Some(run) = run {
                run.end(&failures);
            }
            failures
        }
        Err(error) => vec![
            Config::from_variables(target).map_or(error.to_string(), |config| {
                config.respell(&error.to_string())
            }),
        ],
    };
    if !failures.is_empty() {
        println!("{}", failures.join("\n\n"));
        // The reports say it all, so libtest gets a panic without a message.
        panic::resume_unwind(Box::new(()));
    }
}

/// Adds the report of each of the function's tests that has failed to `failures`.
fn run_function(runner: &Runner, function: usize, failures: &mut Vec<String>) -> Result {
    let suite = plan::plan(runner, &[function])?;
    if runner.config.in_process {
        in_process::require_one_test(&suite)?;
        // libtest would run several functions at once, in a process that has room for one.
        static IS_TAKEN: AtomicBool = AtomicBool::new(false);
        if IS_TAKEN.swap(true, Ordering::Relaxed) {
            bail!("`KERNEL_TEST_IN_PROCESS` runs exactly one test; name it with `--exact`");
        }
    }
    let mut results = SuiteResults::new(runner, suite);
    schedule::run_with_stand_ins(&mut results);
    let entries = results.entries();
    for (entry, finished) in entries.iter().zip(results.all()) {
        match &entry.message {
            Some(message) => failures.push(format!("---- {} ----\n{message}", entry.name)),
            None if finished.output.is_empty() => {}
            None => println!(
                "---- {} output ----\n{}",
                entry.name,
                finished.output.trim_end()
            ),
        }
    }
    if !prints_a_summary() {
        print!("{}", runner.config.respell(&report::notes(&entries)));
    }
    let mut finished = locked(&FINISHED);
    finished.0.extend_from_slice(&entries);
    finished.1.extend(results.sources());
    drop(finished);
    // libtest would hide what a passing test prints.
    say(&runner.config, report::time_tables(&entries));
    results.print_warnings();
    harness::write_report(&results, entries, None)?;
    require_a_run(&results)
}

/// A test on the host has a runner of its own, so that it does not wait for the drivers.
fn shared_runner(target: Target, form: Form) -> Result<&'static Runner> {
    let needs_devices = form != Form::Host;
    let runner = RUNNERS[usize::from(needs_devices)].get_or_init(|| {
        let config = Config::from_variables(target)?;
        if config.list_devices
            || !config.scaffold.is_empty()
            || config.mutants
            || (config.coverage && !sys::HAS_AT_EXIT)
        {
            run_whole_target(target);
        }
        config.validate()?;
        static ONCE: Once = Once::new();
        ONCE.call_once(|| sys::at_exit(conclude));
        let device_list = if needs_devices {
            DeviceList::find(&config, languages())?
        } else {
            DeviceList::default()
        };
        Runner::new(config, device_list)
    });
    runner.as_ref().map_err(Clone::clone)
}

/// Whether this process ends with a summary. Under nextest, it holds only one test of the run.
fn prints_a_summary() -> bool {
    sys::HAS_AT_EXIT && !started_by_nextest()
}

/// Prints the notes and the summary as the process exits, since libtest hides what a passing test
/// prints, and gives no other sign that its last test is over.
extern "C" fn conclude() {
    shut_down();
    let mut runners = RUNNERS.iter().filter_map(OnceLock::get).flatten();
    let Some(any) = runners.next().filter(|_| prints_a_summary()) else {
        return;
    };
    let (tests, sources) = &*locked(&FINISHED);
    let notes = any.config.respell(&report::notes(tests));
    // Stdout is libtest's, and a program may be reading it.
    let _ = write!(io::stderr(), "{notes}");
    let Some(Ok(runner)) = RUNNERS[1].get() else {
        return;
    };
    let _ = write!(io::stderr(), "{}", summary::text(runner, tests, sources));
    if let Err(error) = summary::require_coverage(runner, tests) {
        let _ = writeln!(io::stderr(), "{error}");
        sys::exit_at_once(FAILED.into());
    }
}

/// Ends the idle workers.
extern "C" fn shut_down() {
    for runner in RUNNERS.iter().filter_map(OnceLock::get).flatten() {
        runner.pool.shut_down();
    }
}

/// Some work is about the whole target. The first test does it as `main!()` would, and ends the
/// process.
fn run_whole_target(target: Target) {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        let mut config = Config::read(target);
        config.under_libtest = true;
        let passed = run(config).unwrap_or_else(|error| {
            let _ = writeln!(io::stderr(), "{error}");
            false
        });
        process::exit(if passed { 0 } else { FAILED.into() });
    });
}

/// libtest cannot ignore a test once it has started, and a pass would claim that something ran.
fn require_a_run(results: &SuiteResults) -> Result {
    let mut reasons = String::new();
    for (test, finished) in results.suite.tests.iter().zip(results.all()) {
        let Verdict::Ignored(reason) = &finished.outcome.verdict else {
            return Ok(());
        };
        reasons += &format!("{}: {reason}\n", test.name);
    }
    if reasons.is_empty() {
        return Err(Failure::setup("`KERNEL_TEST_ONLY` names no test of this function").into());
    }
    if results.runner.config.allow_no_device || sys::is_interrupted() {
        return Ok(());
    }
    Err(Failure::setup("the test ran nowhere")
        .detail(reasons)
        .hint("to let it pass where it cannot run, set `KERNEL_TEST_ALLOW_NO_DEVICE=1`")
        .into())
}
