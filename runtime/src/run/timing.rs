//! `--time` and `--baseline`: timing the tests that pass, and judging their times.

use super::config::Config;
use super::plan::device_sets::DeviceSetId;
use super::plan::suite::Finished;
use super::runner::Runner;
use super::schedule::dispatch;
use super::schedule::dispatch::Task;
use super::schedule::lease::Lease;
use crate::declare::Form;
use crate::execute::{Purpose, Times, Timing, Verdict};
use crate::failure::{Failure, Kind, Label, Result};
use crate::files::file_name;
use crate::report;
use crate::report::TestEntry;
use crate::text::{duration, short};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io, thread};

/// A test that seems slower is timed again after each of these pauses, in milliseconds, since the
/// machine may only be busy. It is slower if it seems so every time.
const PAUSES: [u64; 6] = [0, 100, 200, 400, 800, 1600];

/// Checks share the machine, and a timing has it to itself. The lock is a file, because under
/// nextest each test is a process.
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

/// Leaves the fastest of its measurements in `timing`. The error says why nothing is compared.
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
    Ok(slower(timing, before, allowed, baseline).into())
}

/// No device's clock, nor the start of a launch, is steadier than this many seconds.
const LEAST_NOISE: f64 = 2e-6;

/// However unsteady the times are, a test that is this much slower is not excused as noise.
const MOST_NOISE: f64 = 0.5;

pub struct Baseline {
    /// The report's folder, or its JSON file.
    path: PathBuf,
    /// The entries of this suite that have times, or what is wrong with the report.
    timed: Result<Vec<TestEntry>, String>,
}

impl Baseline {
    pub fn read(path: &Path, suite: &str) -> Self {
        let timed = report::read_tests(path).map(|mut tests| {
            tests.retain(|test| test.suite == suite && test.timing.is_some());
            tests
        });
        Self {
            path: path.to_owned(),
            timed: timed.map_err(|error| error.to_string()),
        }
    }

    /// The earlier times of a test, if they are of the same device and case as `now`. `key` is its
    /// name less the device. The error is a warning for the user.
    pub fn times_of(&self, name: &str, key: &str, now: &Timing) -> Result<&Times, String> {
        let path = self.path.display();
        let timed = match &self.timed {
            Ok(timed) => timed,
            Err(problem) => {
                return Err(format!(
                    "no time is compared, because the baseline in {path} cannot be read: \
                     {problem}"
                ));
            }
        };
        let not_compared = |reason: String| {
            format!("{name} is not compared with the baseline in {path}, which {reason}")
        };
        let same_name = timed.iter().find(|test| test.name == name);
        let entry = same_name.or_else(|| timed.iter().find(|test| test.test == key));
        let Some(before) = entry.and_then(|entry| entry.timing.as_ref()) else {
            return Err(not_compared(
                "has no time for it; `--time --report DIR` stores times".to_owned(),
            ));
        };
        if before.device != now.device || same_name.is_none() {
            return Err(not_compared(format!(
                "timed it on another device, {}",
                before.device
            )));
        }
        if before.case != now.case || before.kernel.bytes != now.kernel.bytes {
            return Err(not_compared(format!(
                "timed another case: {}, on {} bytes",
                before.case, before.kernel.bytes
            )));
        }
        Ok(&before.kernel)
    }
}

/// Other work on the machine only ever adds time, so the fast runs are compared. `allowed` is a
/// share.
pub fn is_slower(now: &Times, before: &Times, allowed: f64) -> bool {
    now.fast - before.fast > (before.fast * allowed).max(noise(now, before))
}

/// The seconds by which two timings of one kernel may differ.
fn noise(now: &Times, before: &Times) -> f64 {
    let unsteadiness = |times: &Times| times.median - times.fast + times.spread;
    (unsteadiness(now) + unsteadiness(before))
        .min(before.fast * MOST_NOISE)
        .max(LEAST_NOISE)
}

pub fn slower(timing: &Timing, before: &Times, allowed: f64, baseline: &Baseline) -> Failure {
    let now = &timing.kernel;
    let headline = format!(
        "it takes {:.2} times as long as in the baseline",
        now.fast / before.fast
    );
    let mut detail = String::new();
    for (when, times) in [("before", before), ("now", now)] {
        detail += &format!(
            "{when:<6}  fast runs {}, median {}\n",
            duration(times.fast),
            duration(times.median)
        );
    }
    detail += &format!(
        "the noise is {}, and `--max-slowdown` allows {}%",
        duration(noise(now, before)),
        short(allowed * 100.0)
    );
    Failure::new(Kind::Slower, headline)
        .fact(Label::Case, &timing.case)
        .fact(
            Label::Against,
            format!("the baseline in {}", baseline.path.display()),
        )
        .detail(detail)
        .hint("if that is intended, store a new baseline with `--time --report DIR`")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Times in milliseconds.
    fn times(fast: f64, median: f64) -> Times {
        Times {
            runs: 100,
            median: median / 1e3,
            spread: (median - fast) / 1e3,
            fast: fast / 1e3,
            bytes: 0,
        }
    }

    #[test]
    fn a_slowdown_must_exceed_both_the_noise_and_the_allowance() {
        let steady = times(1.0, 1.001);
        assert!(is_slower(&times(1.2, 1.201), &steady, 0.1));
        assert!(!is_slower(&times(1.2, 1.201), &steady, 0.25));
        assert!(!is_slower(&times(1.2, 1.5), &steady, 0.1));
        assert!(!is_slower(&times(0.003, 0.003), &times(0.002, 0.002), 0.1));
    }

    #[test]
    fn no_noise_excuses_twice_the_time() {
        assert!(is_slower(&times(2.0, 9.0), &times(1.0, 5.0), 0.1));
    }
}
