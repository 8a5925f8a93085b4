//! `--in-process`: running one test in the process that was started, for a debugger or a profiler.

use crate::backend::WorkerMode;
use crate::declare::functions;
use crate::execute::{Environment, Job, Outcome, execute};
use crate::failure::{Failure, Result, catch};
use crate::progress::Progress;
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

pub fn run(runner: &Runner, device_set: DeviceSetId, job: &Job) -> Outcome {
    let devices = &runner.device_sets[device_set].devices;
    let outcome = catch(|| {
        sys::enlarge_driver_stacks();
        let mut environment = Environment::default();
        environment.settings = runner.config.settings();
        if let Some(device) = devices.first() {
            for (name, value) in
                worker_variables(&device.variables, WorkerMode::Debugging, &scratch_file())
            {
                // SAFETY: the only other threads read workers' pipes, and never the environment.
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
