//! `--in-process`: running one test in the process that was started, for a debugger or a profiler.

use crate::backend::WorkerMode;
use crate::declare::functions;
use crate::execute::{Environment, Job, Outcome, execute};
use crate::failure::{Failure, Result, bail, catch};
use crate::progress::Progress;
use crate::run::config::Config;
use crate::run::plan::device_sets::DeviceSetId;
use crate::run::plan::suite::Suite;
use crate::run::runner::Runner;
use crate::session::Context;
use crate::sys;
use crate::text::counted;
use crate::worker::{scratch_file, worker_variables};
use std::env;
use std::rc::Rc;

pub fn require_one_test(suite: &Suite) -> Result {
    const LISTED: usize = 10;
    let count = suite.tests.len();
    if count == 1 {
        return Ok(());
    }
    let selected = if count == 0 {
        "no test is".to_owned()
    } else {
        format!("{} are", counted(count, "test"))
    };
    let names: Vec<&str> = suite
        .tests
        .iter()
        .take(LISTED)
        .map(|test| test.name.as_str())
        .collect();
    Err(Failure::setup(format!(
        "`--in-process` runs exactly one test, and {selected} selected"
    ))
    .detail(names.join("\n"))
    .hint("name one with `--exact`, as a failure's `rerun:` line does")
    .into())
}

/// The standard harness may run a plain `#[test]` on another thread, and that may read the
/// environment while the drivers' variables are set.
fn require_no_other_test(config: &Config) -> Result {
    if config.under_libtest && !Config::is_serial(config.target, env::args_os().collect()) {
        bail!("`KERNEL_TEST_IN_PROCESS` runs exactly one test; name it with `--exact`");
    }
    Ok(())
}

pub fn run(runner: &Runner, device_set: DeviceSetId, job: &Job) -> Outcome {
    let devices = &runner.device_sets[device_set].devices;
    let outcome = catch(|| {
        sys::enlarge_driver_stacks();
        let mut environment = Environment::default();
        environment.settings = runner.config.settings();
        if let Some(device) = devices.first() {
            require_no_other_test(&runner.config)?;
            for (name, value) in
                worker_variables(&device.variables, WorkerMode::Debugging, &scratch_file())
            {
                // SAFETY: no other test is running. The other threads wait for this one or read
                // workers' pipes, and call no C code that reads the environment.
                unsafe { env::set_var(name, value) };
            }
            environment.context = Some(Rc::new(Context::open(devices, WorkerMode::Debugging)?));
        }
        let outcome = execute(
            functions()[job.function],
            job,
            &environment,
            Rc::new(Progress::new(drop)),
        );
        // A kernel may have damaged what a driver would look at to release it.
        std::mem::forget(environment);
        Ok(outcome)
    });
    sys::flush_c_streams();
    outcome.unwrap_or_else(|error| error.into_failure().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_alone_with_one_exact_name_or_one_thread() {
        for (line, is_alone) in [
            ("t --test-threads=2 --exact sum --nocapture", true),
            ("t --test-threads 1 sum", true),
            ("t --test-threads=2 sum", false),
            ("t --test-threads=2 --exact", false),
            ("t --test-threads=2 --exact sum scale", false),
        ] {
            let words = line.split(' ').map(Into::into).collect();
            assert_eq!(
                Config::is_serial(Default::default(), words),
                is_alone,
                "{line}"
            );
        }
    }
}
