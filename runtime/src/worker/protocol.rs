//! The messages between the runner and a worker.

use crate::backend::{Discovery, WorkerMode};
use crate::device::DeviceInfo;
use crate::execute::{Job, Outcome, Settings};
use crate::failure::Failure;
use crate::progress::Step;
use crate::signature::Signature;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

/// How long a worker is given to exit by itself, once its stdin or its output has closed.
pub const EXIT_TIME: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Load the drivers of the back end at this position, and list their devices.
    Discover {
        backend: usize,
    },
    /// Open these devices. This comes once, before any test. Tests on the host open none.
    Open(Vec<DeviceInfo>, WorkerMode, Box<Settings>),
    Run(Box<Job>),
    /// Build these files, each with the text beside it, and describe their kernels.
    Signatures {
        files: Vec<(PathBuf, String)>,
        options: String,
    },
}

/// Each request gets any number of steps, and then one other reply.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Step(Step),
    Discovered(Discovery),
    Opened,
    Outcome(Box<Outcome>),
    Signatures(Vec<Signature>),
    /// The request failed, and the worker exits.
    Refused(Box<Failure>),
}
