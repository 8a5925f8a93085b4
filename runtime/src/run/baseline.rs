//! `--baseline`: the times in an earlier report, and whether a test has become slower than those.

use crate::execute::{Times, Timing};
use crate::failure::{Failure, Kind, Label, Result};
use crate::report;
use crate::report::TestEntry;
use crate::text::{duration, short};
use std::path::{Path, PathBuf};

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

/// Whether a test is slower by more than both the noise and the fraction `allowed`. Other work on
/// the machine only ever adds time, so the fast runs are compared.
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

pub fn slowdown_failure(
    timing: &Timing,
    before: &Times,
    allowed: f64,
    baseline: &Baseline,
) -> Failure {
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
