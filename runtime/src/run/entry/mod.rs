//! The `main` of a test target.

pub mod harness;
pub mod libtest;

use super::config::{Config, Target};
use super::plan::device_list;
use super::plan::device_list::DeviceList;
use super::runner::Runner;
use super::schedule::in_process;
use super::schedule::pool::locked;
use super::{plan, scaffold};
use crate::declare::languages;
use crate::declare::{Form, functions};
use crate::failure::{Result, bail};
use crate::sys::DeferredSignals;
use crate::{sys, worker};
use harness::end_interrupted;
use std::io::Write;
use std::process::{ExitCode, Termination};
use std::sync::{Mutex, Once, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;
use std::{env, io, mem, thread};

/// What libtest exits with when a test fails.
pub(super) const FAILED: u8 = 101;

/// Serves as a worker if the process is started as one, and otherwise runs the tests.
pub fn main(target: Target) -> ExitCode {
    if env::args_os()
        .nth(1)
        .is_some_and(|flag| flag == worker::FLAG)
    {
        worker::serve_as_main();
    }
    match run(Config::read(target)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(FAILED),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(FAILED)
        }
    }
}

/// Returns whether everything passed.
pub(super) fn run(config: Config) -> Result<bool> {
    // nextest lists the tests under the same variables that it runs them with.
    if !config.libtest.list {
        if config.list_devices {
            return device_list::print(&config);
        }
        if !config.scaffold.is_empty() {
            scaffold::print(&config)?;
            return Ok(true);
        }
        config.validate()?;
        if config.mutants && config.under_nextest {
            bail!("`--mutants` needs all the tests in one process; run it under `cargo test`");
        }
    }
    let wanted = plan::wanted_functions(&config);
    let device_list = take_device_list(&config, &wanted)?;
    let runner = Runner::new(config, device_list)?;
    let suite = plan::plan(&runner, &wanted)?;
    if runner.config.in_process && !runner.config.libtest.list {
        in_process::require_one_test(&suite)?;
    }
    harness::run(runner, suite)
}

/// Looks for devices only if one of the `wanted` functions may need them.
fn take_device_list(config: &Config, wanted: &[usize]) -> Result<DeviceList> {
    // A name that matches no function still gets a report that lists the devices.
    let needs_devices = wanted
        .iter()
        .any(|&function| functions()[function].form != Form::Host)
        || (config.runs_one_test() && wanted.is_empty());
    if !needs_devices {
        return Ok(DeviceList::default());
    }
    DeviceList::take(config, languages())
}

/// What stands in for the `main` of a target that has none.
pub struct MissingMain;

/// See [`require_main`].
pub fn missing_main() -> MissingMain {
    MissingMain
}

#[diagnostic::on_unimplemented(
    message = "this target has `harness = false`, and no `main`",
    label = "nothing would run this test",
    note = "end the target's file with `kernel_test::main!();`, or remove `harness = false` from \
            Cargo.toml"
)]
pub trait FromMain {}

#[diagnostic::do_not_recommend]
impl<T: Termination> FromMain for T {}

/// Compiles only if `main` is a real one.
pub const fn require_main<T: FromMain>(_main: &impl Fn() -> T) {}

const POLL_PERIOD: Duration = Duration::from_millis(50);

/// The failures that libtest has yet to print.
static HELD_BACK: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// Each function that is running holds this for reading, until its results are in the report.
static RUNNING: RwLock<()> = RwLock::new(());

/// One function's run, which a signal cuts short without losing what it has found.
pub struct Interruptible {
    signals: DeferredSignals,
    running: RwLockReadGuard<'static, ()>,
}

impl Interruptible {
    /// `shut_down` ends the idle workers.
    pub fn begin(shut_down: extern "C" fn()) -> Self {
        static WATCHER: Once = Once::new();
        WATCHER.call_once(|| drop(thread::spawn(move || watch(shut_down))));
        Self {
            signals: DeferredSignals::new(),
            running: RUNNING.read().unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// Does not return if the run has been interrupted, because libtest would give it a verdict.
    pub fn end(self, failures: &[String]) {
        if !failures.is_empty() {
            locked(&HELD_BACK).extend_from_slice(failures);
            // The signal may yet come during a plain `#[test]`.
            mem::forget(self.signals);
        }
        drop(self.running);
        while sys::is_interrupted() {
            thread::park();
        }
    }
}

fn watch(shut_down: extern "C" fn()) {
    while !sys::is_interrupted() {
        thread::sleep(POLL_PERIOD);
    }
    let _all_have_ended = RUNNING.write();
    for failure in locked(&HELD_BACK).iter() {
        let _ = writeln!(io::stdout(), "\n{failure}");
    }
    shut_down();
    end_interrupted(None)
}
