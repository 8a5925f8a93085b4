//! The ways into the runner: the `main` of a target with `harness = false`, and `libtest` for one
//! test of the standard harness.

pub mod harness;
mod interrupt;
pub mod libtest;

use super::config::Config;
use super::plan::device_list::DeviceList;
use super::plan::list_devices;
use super::runner::Runner;
use super::schedule::in_process;
use super::target::Target;
use super::{plan, scaffold};
use crate::declare::{Form, functions, languages};
use crate::failure::{Result, bail};
use crate::worker;
use std::env;
use std::process::{ExitCode, Termination};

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
            return list_devices::print(&config);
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
    let device_list = find_devices(&config, &wanted)?;
    let runner = Runner::new(config, device_list)?;
    let suite = plan::plan(&runner, &wanted)?;
    if runner.config.in_process && !runner.config.libtest.list {
        in_process::require_one_test(&suite)?;
    }
    harness::run(runner, suite)
}

/// Looks for devices only if one of the `wanted` functions may need them.
fn find_devices(config: &Config, wanted: &[usize]) -> Result<DeviceList> {
    // A name that matches no function still gets a report that lists the devices.
    let needs_devices = wanted
        .iter()
        .any(|&function| functions()[function].form != Form::Host)
        || (config.runs_one_test() && wanted.is_empty());
    if !needs_devices {
        return Ok(DeviceList::default());
    }
    DeviceList::find(config, languages())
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
