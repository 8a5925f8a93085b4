//! Turning a test into a job, which may first take a snapshot or the results of other devices.

use super::lease::Lease;
use super::pool::locked;
use crate::declare::ReferenceKind;
use crate::execute::{Job, Purpose, Recording, Reference, Verdict};
use crate::failure::{Failure, Kind, Label};
use crate::run::plan::device_sets::DeviceSetId;
use crate::run::plan::suite::{Finished, Instance};
use crate::run::verdict::snapshot;
use crate::worker::Observer;
use std::time::Duration;

/// One run of a test, on the device set of the lease that it is given to.
pub struct Task<'a> {
    /// The test's full name.
    pub name: &'a str,
    pub instance: &'a Instance,
    pub purpose: Purpose,
    /// The time that each case may take.
    pub timeout: Duration,
}

/// Runs a task against its reference, which may first have to be loaded or recorded.
pub fn run(lease: &mut Lease, task: &Task, observer: &mut dyn Observer) -> Finished {
    match reference(lease, task) {
        Ok(reference) => lease.run(job(lease, task, reference), observer),
        Err(failure) => failure.into(),
    }
}

/// Runs a task that is compared with no reference.
pub fn run_alone(lease: &mut Lease, task: &Task) -> Finished {
    lease.run(job(lease, task, Reference::Unrecorded), &mut ())
}

fn job(lease: &Lease, task: &Task, reference: Reference) -> Job {
    let Instance {
        function,
        variant,
        combination,
        key,
        ..
    } = task.instance;
    let mut group_sizes = Vec::new();
    for local in &combination.needs.groups {
        group_sizes.extend(local.as_slice().iter().map(|&size| size as u64));
    }
    Job {
        function: *function,
        variant: *variant,
        picks: combination.picks.clone(),
        name: task.name.to_owned(),
        key: key.clone(),
        group_sizes,
        finite_only: combination.needs.finite_only,
        allowed: combination.needs.allowed.clone(),
        sub_group_size: combination.needs.sub_group_size,
        regressions: task.instance.regressions.clone(),
        timeout: task.timeout,
        purpose: task.purpose.clone(),
        has_peers: task
            .instance
            .peers
            .iter()
            .any(|&peer| peer != lease.device_set),
        reference,
        aligned: locked(&lease.runner.aligned).contains(&(*function, lease.device_set)),
    }
}

fn reference(lease: &mut Lease, task: &Task) -> Result<Reference, Failure> {
    match task.instance.function().reference {
        ReferenceKind::Body => Ok(Reference::Body),
        ReferenceKind::Kernel => Ok(Reference::Kernel),
        // The simulator's rounding is no device's, so only its findings count here.
        _ if lease.runner.device_sets.is_abstract(lease.device_set)
            && !task.instance.peers.contains(&lease.device_set) =>
        {
            Ok(Reference::Unrecorded)
        }
        ReferenceKind::Snapshot => stored_results(lease, task),
        ReferenceKind::Devices => results_elsewhere(lease, task),
    }
}

fn stored_results(lease: &mut Lease, task: &Task) -> Result<Reference, Failure> {
    let config = &lease.runner.config;
    let path = snapshot::path(config.target.crate_name, &task.instance.key);
    let recording = match task.instance.peers.first() {
        // The first device that can run the test speaks for all, and the others are checked.
        Some(&device_set) if config.bless => shared_recording(lease, task, device_set)?,
        None if config.bless => snapshot::load(&path).map_err(|failure| {
            failure
                .hint("every selected device is under `fails(..)`, so none can give the snapshot")
        })?,
        _ => snapshot::load(&path)?,
    };
    Ok(Reference::Snapshot(path, recording))
}

fn results_elsewhere(lease: &mut Lease, task: &Task) -> Result<Reference, Failure> {
    let ours = lease.device_set;
    let mut recordings = Vec::new();
    let mut why_none = "only one device can run this test";
    for &device_set in task
        .instance
        .peers
        .iter()
        .filter(|&&device_set| device_set != ours)
    {
        let label = lease.runner.device_sets[device_set].devices[0]
            .label
            .clone();
        match shared_recording(lease, task, device_set) {
            Ok(recording) => recordings.push((label, recording)),
            Err(_) => why_none = "the test fails on every other device",
        }
    }
    if !recordings.is_empty() {
        return Ok(Reference::Devices(recordings));
    }
    // Where this device fails by itself, that says more.
    shared_recording(lease, task, ours)?;
    Err(Failure::new(
        Kind::Vacuous,
        format!("there is nothing to compare with: {why_none}"),
    )
    .hint(if lease.runner.config.sanitize {
        "`against = devices` needs two; install another driver"
    } else {
        "`against = devices` needs two; install another driver, or add Oclgrind with `--sanitize`"
    }))
}

/// The results on `device_set`, which are made once.
pub fn shared_recording(
    lease: &mut Lease,
    task: &Task,
    device_set: DeviceSetId,
) -> Result<Recording, Failure> {
    let runner = lease.runner;
    let shared = locked(&runner.recordings)
        .entry((task.instance.key.clone(), device_set))
        .or_default()
        .clone();
    let recording = shared.get_or_init(|| {
        if device_set == lease.device_set {
            record(lease, task)
        } else {
            record(&mut Lease::new(runner, device_set), task)
        }
    });
    recording.clone()
}

/// Runs the test, without any mutant, for its results.
fn record(lease: &mut Lease, task: &Task) -> Result<Recording, Failure> {
    let runner = lease.runner;
    let timeout = runner
        .config
        .timeout(task.instance.combination.needs.timeout);
    let job = Job {
        timeout,
        purpose: Purpose::Record,
        ..job(lease, task, Reference::Unrecorded)
    };
    let outcome = lease.run(job, &mut ()).outcome;
    let label = &runner.device_sets[lease.device_set].devices[0].label;
    match outcome.verdict {
        Verdict::Passed => Ok(outcome.recording),
        Verdict::Failed(failure) => Err(failure.fact(Label::Device, label)),
        Verdict::Ignored(_) => Err(Failure::setup(format!(
            "{label} cannot run this test, so it gives no results to keep"
        ))),
    }
}
