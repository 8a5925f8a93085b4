//! Starting workers, and keeping those that are idle for the next test.

use super::death;
use crate::backend::{WorkerMode, backend_of};
use crate::device::BackendKind;
use crate::device::DeviceInfo;
use crate::failure::Failure;
use crate::run::config::Config;
use crate::run::plan::device_sets::DeviceSetId;
use crate::worker::{Reply, Request, Worker};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Opening a device gets at least this long, whatever `--timeout` says.
const OPEN_TIME: Duration = Duration::from_secs(60);

/// Locks a mutex even if it is poisoned, since the panic that did that is reported where it
/// happens.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct WorkerPool {
    /// Workers that have loaded the usual drivers, and not yet opened a device.
    preloaded: Mutex<Vec<(BackendKind, Worker)>>,
    idle: Mutex<Vec<((DeviceSetId, WorkerMode), Worker)>>,
}

impl WorkerPool {
    pub fn new(preloaded: Vec<(BackendKind, Worker)>) -> Self {
        Self {
            preloaded: Mutex::new(preloaded),
            idle: Mutex::default(),
        }
    }

    pub fn take_idle(&self, device_set: DeviceSetId, mode: WorkerMode) -> Option<Worker> {
        let mut idle = locked(&self.idle);
        let position = idle
            .iter()
            .rposition(|(known, _)| *known == (device_set, mode))?;
        Some(idle.remove(position).1)
    }

    pub fn give_back(&self, device_set: DeviceSetId, mode: WorkerMode, worker: Worker) {
        locked(&self.idle).push(((device_set, mode), worker));
    }

    /// A worker that has run no test, with `devices` open.
    pub fn start(
        &self,
        devices: &[DeviceInfo],
        mode: WorkerMode,
        config: &Config,
    ) -> Result<Worker, Failure> {
        let spawn = |variables: &[(String, String)]| {
            let worker = Worker::spawn(variables, mode);
            open(worker.map_err(death::cannot_start)?, devices, mode, config)
        };
        let Some(device) = devices.first() else {
            return spawn(&[]);
        };
        let fits = |(backend, _): &mut (BackendKind, Worker)| {
            *backend == device.backend
                && mode == WorkerMode::Checking
                && device.variables.is_empty()
        };
        let preloaded = locked(&self.preloaded).extract_if(.., fits).next();
        if let Some((_, worker)) = preloaded {
            return open(worker, devices, mode, config);
        }
        let mut ways = backend_of(device).ways_to_open(device);
        let last = ways.pop().unwrap_or_default();
        ways.iter()
            .find_map(|variables| spawn(variables).ok())
            .map_or_else(|| spawn(&last), Ok)
    }

    /// Ends every worker that is not in use, as the last step of the process.
    pub fn shut_down(&self) {
        let mut workers: Vec<Worker> = locked(&self.preloaded)
            .drain(..)
            .map(|(_, worker)| worker)
            .collect();
        workers.extend(locked(&self.idle).drain(..).map(|(_, worker)| worker));
        // All are dismissed before any is waited for, so that they exit side by side.
        workers.iter_mut().for_each(Worker::dismiss);
    }
}

fn open(
    mut worker: Worker,
    devices: &[DeviceInfo],
    mode: WorkerMode,
    config: &Config,
) -> Result<Worker, Failure> {
    let patience = config.timeout(None).max(OPEN_TIME);

    let answer = worker.ask(
        &Request::Open(devices.to_vec(), mode, Box::new(config.settings())),
        patience,
        &mut (),
    );
    match answer.reply {
        Ok(Reply::Opened) => Ok(worker),
        _ => Err(death::unanswered(answer, "opening the device")),
    }
}
