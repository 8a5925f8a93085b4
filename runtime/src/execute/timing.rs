//! Timing one case: running its launches over and over, and summing up the device's times.

use super::binding::{BoundLaunch, bind_all};
use super::body;
use super::body::Call;
use super::launches::Memories;
use crate::api::{Attempt, Platform};
use crate::declare::{Body, Inputs, Plan};
use crate::diagnose::{Conditions, Placement};
use crate::failure::{Error, Kind, Result};
use crate::generate::CaseId;
use crate::session::{BuiltProgram, Session, Stopwatch};
use serde::{Deserialize, Serialize};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Runs are not counted for this long, while the driver compiles and the device's clock rises.
const WARM_UP: Duration = Duration::from_millis(50);

/// Runs are counted for this long, unless that gives too few or too many.
const MEASURING: Duration = Duration::from_millis(300);
const FEWEST_RUNS: usize = 7;
const MOST_RUNS: usize = 5000;

/// No launch takes fewer seconds. rusticl 22.3 reports a nanosecond for every one.
const SHORTEST_LAUNCH: f64 = 5e-9;

/// The runner is told this often that the test is not stuck. Each message wakes it, and costs a
/// core.
const BETWEEN_MESSAGES: Duration = Duration::from_millis(100);

/// The times of many runs of the same launches, in seconds. `results.json` stores this.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Times {
    pub runs: usize,
    pub median: f64,
    /// The width of the middle half of the times.
    pub spread: f64,
    /// The time that a twentieth of the runs beat. Other work on the machine disturbs it least.
    pub fast: f64,
    /// The size of the buffers that the launches were given.
    pub bytes: u64,
}

/// What timing a test has shown. `results.json` stores this.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timing {
    /// The function's name with its module, which its variants share.
    pub function: String,
    /// The name that the driver gives the device.
    pub device: String,
    /// The sizes and the kind of data, in words.
    pub case: String,
    pub kernel: Times,
    /// The times of the kernel of `against = launch(..)`.
    pub against: Option<Times>,
    /// That kernel's name.
    #[serde(default)]
    pub against_name: Option<String>,
}

pub fn describe_case(names: &[&str], id: &CaseId, inputs: &Inputs) -> String {
    let mut parts = Vec::new();
    for (name, size) in names.iter().zip(&id.sizes) {
        parts.push(format!("{name} = {size}"));
    }
    if !inputs.draws.is_empty() {
        parts.push(id.describe_data(&inputs.draws));
    }
    if parts.is_empty() {
        return "its only case".to_owned();
    }
    parts.join(", ")
}

/// The times of a declarative case's launches, and of its reference's if that is a kernel.
pub fn of_plan(
    session: &Session,
    program: &Rc<BuiltProgram>,
    inputs: &Inputs,
    plan: &Plan,
) -> Result<(Times, Option<Times>)> {
    let mut launches = bind_all(session, program, &plan.launches, inputs)?;
    // Only the kernel under test claims to work in place.
    for launch in &mut launches {
        launch.share_buffers(inputs);
    }
    let kernel = of_launches(session, &launches, inputs)?;
    if plan.reference_launches.is_empty() {
        return Ok((kernel, None));
    }
    let launches = bind_all(session, program, &plan.reference_launches, inputs)?;
    Ok((kernel, Some(of_launches(session, &launches, inputs)?)))
}

fn of_launches(session: &Session, launches: &[BoundLaunch], inputs: &Inputs) -> Result<Times> {
    let mut memories = Memories::new(session, inputs, Conditions::first(Placement::Aligned));
    repeat(session, &mut || {
        memories.restore()?;
        memories.launch_all(launches).map(drop)
    })
}

/// The times of the launches that a body makes through [`Kernel::run`](crate::Kernel::run).
pub fn of_body(session: &Rc<Session>, inputs: &Inputs, body: &mut Body) -> Result<Times> {
    repeat(session, &mut || {
        let attempt = Attempt::new(session.clone(), Conditions::first(Placement::Aligned));
        let call = Call {
            platform: Some(Platform::of(&attempt)),
            ..Call::default()
        };
        match body::call(body, inputs, call) {
            // The body has passed, so it is only that it cannot be called again.
            Err(error) if error.kind() == Kind::Panic => {
                Err(Error::unsupported("its body panics when it is repeated"))
            }
            called => called.map(drop),
        }
    })
}

fn repeat(session: &Session, run: &mut dyn FnMut() -> Result) -> Result<Times> {
    let mut last_message = Instant::now();
    let mut timed_run = || -> Result<Stopwatch> {
        if last_message.elapsed() > BETWEEN_MESSAGES {
            session.progress.repeating();
            last_message = Instant::now();
        }
        run()?;
        Ok(session.stopwatch.take())
    };
    let first = timed_run()?;
    if first.launches == 0 {
        return Err(Error::unsupported(
            "it launches nothing through kernel-test",
        ));
    }
    let started = Instant::now();
    while started.elapsed() < WARM_UP {
        timed_run()?;
    }
    let started = Instant::now();
    let mut seconds = Vec::new();
    while seconds.len() < FEWEST_RUNS
        || (started.elapsed() < MEASURING && seconds.len() < MOST_RUNS)
    {
        seconds.push(timed_run()?.seconds);
    }
    let times = Times::of(seconds, first.bytes);
    if times.median < SHORTEST_LAUNCH * first.launches as f64 {
        return Err(Error::unsupported(
            "the driver does not measure its launches",
        ));
    }
    Ok(times)
}

impl Times {
    fn of(mut seconds: Vec<f64>, bytes: u64) -> Self {
        seconds.sort_by(f64::total_cmp);
        let runs = seconds.len();
        Self {
            runs,
            median: seconds[runs / 2],
            spread: seconds[runs * 3 / 4] - seconds[runs / 4],
            fast: seconds[runs / 20],
            bytes,
        }
    }
}
