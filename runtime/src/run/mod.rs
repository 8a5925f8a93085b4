//! The runner process: flags to a plan, the plan to workers, outcomes to reports. It never calls a
//! driver or a test's body.

mod config;
mod death;
mod devices;
mod dispatch;
mod expect;
mod harness;
mod mutants;
mod plan;
mod rerun;
mod scaffold;
mod schedule;
mod snapshot;
mod terminal;

use crate::declare::Target;
use crate::failure::{Result, refuse};
use crate::worker;
use config::Config;
use std::process::ExitCode;

/// What libtest exits with when a test fails.
const FAILED: u8 = 101;

/// The `main` of a test target.
pub fn main(target: Target) -> ExitCode {
    if std::env::args_os()
        .nth(1)
        .is_some_and(|flag| flag == worker::FLAG)
    {
        worker::serve();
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

fn run(config: Config) -> Result<bool> {
    let lists = config.libtest.list;
    if config.list_devices && !lists {
        return devices::list(&config);
    }
    if let Some(file) = config.scaffold.as_ref().filter(|_| !lists) {
        return scaffold::print(&config, file).map(|()| true);
    }
    if config.mutants && config.under_nextest && !lists {
        refuse!("`--mutants` needs all the tests in one process; run it under `cargo test`");
    }
    let (plan, scouts) = plan::make(&config)?;
    let runner = dispatch::Dispatcher::new(config, plan, scouts);
    harness::run(runner)
}
