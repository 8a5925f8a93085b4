//! The time limit of one request. Each run of a case has the whole timeout, and builds do not
//! count.

use crate::progress::{Stage, Step};
use crate::source::Edition;
use std::time::{Duration, Instant};

/// A build gets at least this long, whatever the test's timeout: the first on PoCL takes seconds.
const BUILD_TIME: Duration = Duration::from_secs(120);

/// In another order of work-items, a case that takes this many times as long as it has so far, plus
/// the allowance, is waiting for a work-item that will never run.
const REVERSED_SLOWDOWN: u32 = 50;
const REVERSED_ALLOWANCE: Duration = Duration::from_secs(8);

pub struct Clock {
    timeout: Duration,
    /// The shorter limit that holds while the work-items are reversed.
    reversed_timeout: Option<Duration>,
    started: Instant,
    /// How busy the request had been when the current case began, and when its current run did.
    case_began: Duration,
    run_began: Duration,
    /// When the current build began, if one is under way.
    build_started: Option<Instant>,
    /// The length of the builds that are over.
    building: Duration,
}

impl Clock {
    pub fn start(timeout: Duration) -> Self {
        Self {
            timeout,
            reversed_timeout: None,
            started: Instant::now(),
            case_began: Duration::ZERO,
            run_began: Duration::ZERO,
            build_started: None,
            building: Duration::ZERO,
        }
    }

    /// How long the request has taken, not counting the builds that are over.
    pub fn busy(&self) -> Duration {
        self.started.elapsed().saturating_sub(self.building)
    }

    pub fn follow(&mut self, step: &Step) {
        if let Some(started) = self.build_started.take() {
            self.building += started.elapsed();
        }
        match *step {
            Step::Case(_) => {
                self.case_began = self.busy();
                self.run_began = self.case_began;
                self.reversed_timeout = None;
            }
            Step::Repeating | Step::Swept { .. } => self.run_began = self.busy(),
            Step::Edition(edition) => {
                let so_far = self.busy().saturating_sub(self.case_began);
                self.reversed_timeout = (edition == Edition::Reversed)
                    .then(|| so_far * REVERSED_SLOWDOWN + REVERSED_ALLOWANCE);
            }
            Step::Stage(Stage::Building | Stage::StartingPython) | Step::Compiling => {
                self.build_started = Some(Instant::now())
            }
            Step::Values {
                timeout: Some(seconds),
                ..
            } => {
                self.timeout = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
            }
            _ => {}
        }
    }

    /// The error is the limit that has been passed.
    pub fn time_left(&self) -> Result<Duration, Duration> {
        let (spent, limit) = match self.build_started {
            Some(started) => (started.elapsed(), self.timeout.max(BUILD_TIME)),
            None => (
                self.busy().saturating_sub(self.run_began),
                self.timeout
                    .min(self.reversed_timeout.unwrap_or(Duration::MAX)),
            ),
        };
        limit.checked_sub(spent).ok_or(limit)
    }
}
