//! The time limit of one request. Each run of a case has the whole timeout. Builds do not count,
//! and neither does the time for which other programs keep the worker from a core.

use crate::progress::{Stage, Step};
use crate::sys::CpuUsage;
use std::thread;
use std::time::{Duration, Instant};

/// A build gets at least this long, whatever the test's timeout: the first on PoCL takes seconds.
const BUILD_TIME: Duration = Duration::from_secs(120);

/// How often the clock looks at the worker's share of the processors.
pub const SAMPLE_PERIOD: Duration = Duration::from_millis(50);

pub struct Clock {
    time: UnloadedTime,
    timeout: Duration,

    /// How busy the request had been when the current run of a case began.
    run_began: Duration,
    /// Whether the current stage is a build.
    is_building: bool,
    /// How many calls of a driver's compiler are under way, in any stage.
    compilations: usize,
    /// When the current build began, if one is under way.
    build_began: Option<Duration>,
    /// The length of the builds that are over.
    building: Duration,
}

impl Clock {
    /// `worker` is the id of the process that serves the request.
    pub fn start(timeout: Duration, worker: u32) -> Self {
        Self {
            time: UnloadedTime::start(worker),
            timeout,

            run_began: Duration::ZERO,
            is_building: false,
            compilations: 0,
            build_began: None,
            building: Duration::ZERO,
        }
    }

    /// How long the request has taken, not counting the builds that are over.
    pub fn busy(&self) -> Duration {
        self.time.now().saturating_sub(self.building)
    }

    pub fn follow(&mut self, step: &Step) {
        let now = self.time.now();
        if let Some(began) = self.build_began.take() {
            self.building += now.saturating_sub(began);
        }
        match *step {
            Step::Case(_) => {
                self.is_building = false;
                self.run_began = self.busy();
            }
            Step::Repeating | Step::Swept { .. } => self.run_began = self.busy(),

            Step::Stage(stage) => {
                self.is_building = matches!(stage, Stage::Building | Stage::StartingPython)
            }
            Step::Compiling => self.compilations += 1,
            Step::Compiled => self.compilations = self.compilations.saturating_sub(1),
            Step::Values {
                timeout: Some(seconds),
                ..
            } => {
                self.timeout = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
            }
            _ => {}
        }
        self.build_began = (self.is_building || self.compilations > 0).then_some(now);
    }

    /// The limit that the request has passed, if it has passed one.
    pub fn passed_limit(&mut self) -> Option<Duration> {
        if !self.time.sample() {
            return None;
        }
        let (spent, limit) = match self.build_began {
            Some(began) => (
                self.time.now().saturating_sub(began),
                self.timeout.max(BUILD_TIME),
            ),
            None => (self.busy().saturating_sub(self.run_began), self.timeout),
        };
        (spent > limit).then_some(limit)
    }
}

/// How long a process's work would have taken on an idle machine.
///
/// A process that sleeps or waits for a device is charged by the clock, so that a deadlock ends.
/// One that wants to run is charged only for the processor time that it gets.
struct UnloadedTime {
    process: u32,
    /// The time that has been charged up to the last sample.
    charged: Duration,
    sampled: Instant,
    cpu_time: Option<Duration>,
}

impl UnloadedTime {
    /// A gap between samples that is longer than this means that the runner itself was stopped.
    const LONGEST_GAP: Duration = Duration::from_secs(1);

    fn start(process: u32) -> Self {
        Self {
            process,
            charged: Duration::ZERO,
            sampled: Instant::now(),
            cpu_time: None,
        }
    }

    fn now(&self) -> Duration {
        self.charged + self.sampled.elapsed().min(SAMPLE_PERIOD)
    }

    /// Takes a sample if one is due, and returns whether one was.
    fn sample(&mut self) -> bool {
        let mut elapsed = self.sampled.elapsed().min(Self::LONGEST_GAP);
        if elapsed < SAMPLE_PERIOD {
            return false;
        }
        self.sampled = Instant::now();
        let usage = CpuUsage::of(self.process);
        if let Some(CpuUsage {
            time,
            runnable: runnable @ 1..,
        }) = usage
        {
            let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
            let gained = time.saturating_sub(self.cpu_time.unwrap_or(time));
            elapsed = elapsed.min(gained / runnable.min(cores));
        }
        self.cpu_time = usage.map(|usage| usage.time);
        self.charged += elapsed;
        true
    }
}
