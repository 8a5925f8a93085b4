//! `--bless`: storing a test's new snapshot, once it has passed against that on every device.

use super::snapshot;
use crate::declare::ReferenceKind;
use crate::execute::Verdict;
use crate::failure::Failure;
use crate::run::plan::device_sets::DeviceSetId;
use crate::run::plan::suite::{Finished, Suite};
use crate::run::runner::Runner;
use crate::run::schedule::dispatch;
use crate::run::schedule::dispatch::Task;
use crate::run::schedule::lease::Lease;
use crate::run::schedule::pool::locked;
use std::collections::HashMap;
use std::sync::Mutex;

/// The snapshots that a run is to store, by the name of their test less its device.
pub struct Blessings(Mutex<HashMap<String, Blessing>>);

/// What the tests that share one snapshot have shown so far.
#[derive(Clone, Default)]
struct Blessing {
    unfinished: usize,
    has_failure: bool,
    passed_on: Vec<DeviceSetId>,
}

impl Blessings {
    pub fn new(runner: &Runner, suite: &Suite) -> Self {
        let mut blessings: HashMap<String, Blessing> = HashMap::new();
        for runnable in suite.tests.iter().filter_map(|test| test.runnable()) {
            let instance = &runnable.instance;
            if runner.config.bless && instance.function().reference == ReferenceKind::Snapshot {
                blessings
                    .entry(instance.key.clone())
                    .or_default()
                    .unfinished += 1;
            }
        }
        Self(Mutex::new(blessings))
    }

    /// Takes the result of one test. The last test of a snapshot stores it, or fails to.
    pub fn follow(
        &self,
        runner: &Runner,
        device_set: DeviceSetId,
        task: &Task,
        finished: &mut Finished,
    ) {
        let mut blessings = locked(&self.0);
        // A stand-in for the simulator comes after the snapshot has been stored.
        let Some(blessing) = blessings
            .get_mut(&task.instance.key)
            .filter(|blessing| blessing.unfinished > 0)
        else {
            return;
        };
        blessing.unfinished -= 1;
        match &mut finished.outcome.verdict {
            Verdict::Passed => blessing.passed_on.push(device_set),
            Verdict::Failed(failure) => {
                blessing.has_failure = true;
                failure
                    .hints
                    .push("`--bless` stores nothing for a test that fails".into());
            }
            Verdict::Ignored(_) => {}
        }
        let blessing = blessing.clone();
        drop(blessings);
        if blessing.unfinished == 0
            && !blessing.has_failure
            && !blessing.passed_on.is_empty()
            && let Err(failure) = store(runner, task, &blessing.passed_on)
        {
            finished.outcome.verdict = failure.into();
        }
    }
}

fn store(runner: &Runner, task: &Task, passed_on: &[DeviceSetId]) -> Result<(), Failure> {
    let Some(&source) = task.instance.peers.first() else {
        // Every selected device is known to fail, so the test was held to the stored snapshot.
        return Ok(());
    };
    let lease = &mut Lease::new(runner, source);
    // A filter, or nextest, may have left out the test on the device that gave the results.
    if !passed_on.contains(&source)
        && let Some(failure) = dispatch::run(lease, task, &mut ()).failure()
    {
        return Err(failure.clone());
    }
    let path = snapshot::path(runner.config.target.crate_name, &task.instance.key);
    snapshot::store(&path, &dispatch::shared_recording(lease, task, source)?)
}
