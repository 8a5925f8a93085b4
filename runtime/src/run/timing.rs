//! `--time`: timing each test that passes while no other runs, and again if it seems slower than
//! the baseline.

use super::baseline::{Baseline, is_slower, slowdown_failure};
use super::config::Config;
use super::plan::device_sets::DeviceSetId;
use super::plan::suite::Finished;
use super::runner::Runner;
use super::schedule::dispatch;
use super::schedule::dispatch::Task;
use super::schedule::lease::Lease;
use crate::declare::Form;
use crate::execute::{Purpose, Timing, Verdict};
use crate::failure::{Failure, Result};
use crate::files::file_name;
use std::fs::File;
use std::time::Duration;
use std::{env, io, thread};

/// A test that seems slower is timed again after each of these pauses, in milliseconds, since the
/// machine may only be busy. It is slower if it seems so every time.
const PAUSES: [u64; 6] = [0, 100, 200, 400, 800, 1600];

/// A test's turn on the machine: checks share it, and a timing has it to itself. The lock is a
/// file, because under nextest each test is a process.
pub struct Turn(#[expect(dead_code, reason = "closing the file ends the turn")] File);

impl Turn {
    /// Waits until no test is being timed. Without `--time` there is nothing to wait for.
    pub fn to_check(config: &Config) -> Result<Option<Self>, Failure> {
        config
            .time
            .then(|| Self::take(File::lock_shared))
            .transpose()
    }

    fn take(lock: fn(&File) -> io::Result<()>) -> Result<Self, Failure> {
        let locked = env::current_exe().and_then(|binary| {
            // The targets of one workspace lie in one folder, and so share a lock.
            let folder = binary.parent().unwrap_or(&binary).to_string_lossy();
            let file = File::create(
                env::temp_dir().join(format!("kernel-test{}.lock", file_name(&folder))),
            )?;
            lock(&file)?;
            Ok(Self(file))
        });
        locked.map_err(|error| {
            Failure::setup(format!(
                "`--time` cannot lock a file in {}: {error}",
                env::temp_dir().display()
            ))
        })
    }
}

/// Adds the times of a test that has passed, and fails it if it is slower than the baseline.
pub fn time(runner: &Runner, device_set: DeviceSetId, task: &Task, finished: &mut Finished) {
    let form = task.instance.function().form;
    let outcome = &mut finished.outcome;
    let (Verdict::Passed, Some(case)) = (&outcome.verdict, outcome.largest_case.clone()) else {
        return;
    };
    if matches!(form, Form::Host | Form::Function) {
        return;
    }
    let capabilities = runner.device_sets[device_set].capabilities();
    // Our own simulator is a default device, so nobody has asked for its times.
    if capabilities.is_abstract && runner.devices.len() > 1 {
        return;
    }
    if capabilities.slow.is_some() {
        return outcome.warnings.push(format!(
            "{} is a simulator, and is not timed",
            runner.device_sets[device_set].label(form)
        ));
    }
    let task = Task {
        purpose: Purpose::Time(case.clone()),
        ..*task
    };
    let _turn = match Turn::take(File::lock) {
        Ok(turn) => turn,
        Err(failure) => return outcome.verdict = failure.into(),
    };
    // The lease is dropped before the turn ends, so the next test to be timed finds its worker
    // idle.
    let lease = &mut Lease::for_timing(runner, device_set);
    let mut timing = match measure(lease, &task) {
        Ok(timing) => timing,
        Err(Verdict::Ignored(reason)) => {
            return outcome
                .warnings
                .push(format!("{} is not timed: {reason}", task.name));
        }
        Err(verdict) => return outcome.verdict = verdict,
    };
    if let Some(baseline) = &runner.baseline {
        match compare(lease, &task, baseline, &mut timing) {
            Ok(Verdict::Passed) => {}
            Ok(verdict) => {
                outcome.verdict = verdict;
                outcome.failed_case = Some(case);
            }
            Err(warning) => outcome.warnings.push(warning),
        }
    }
    outcome.timing = Some(timing);
}

fn measure(lease: &mut Lease, task: &Task) -> Result<Timing, Verdict> {
    let outcome = dispatch::run_alone(lease, task).outcome;
    match outcome.verdict {
        Verdict::Failed(failure) => Err(failure
            .hint("the test had passed, and failed while it was being timed")
            .into()),
        verdict => outcome.timing.ok_or(verdict),
    }
}

/// Compares a test's time with the baseline, and leaves the fastest of its measurements in
/// `timing`. The error says why nothing is compared.
fn compare(
    lease: &mut Lease,
    task: &Task,
    baseline: &Baseline,
    timing: &mut Timing,
) -> Result<Verdict, String> {
    let before = baseline.times_of(task.name, &task.instance.key, timing)?;
    let allowed = lease.runner.config.max_slowdown;
    for pause in PAUSES {
        if !is_slower(&timing.kernel, before, allowed) {
            break;
        }
        thread::sleep(Duration::from_millis(pause));
        // Where a process's memory and threads happen to lie can slow it for all its life.
        lease.retire_worker();
        match measure(lease, task) {
            Ok(again) if again.kernel.fast < timing.kernel.fast => *timing = again,
            Ok(_) => {}
            Err(verdict) => return Ok(verdict),
        }
    }
    if !is_slower(&timing.kernel, before, allowed) {
        return Ok(Verdict::Passed);
    }
    Ok(slowdown_failure(timing, before, allowed, baseline).into())
}
