//! What a running test is doing, so that a crash or a hang can be placed.
//!
//! Code that runs tests announces steps here; the worker forwards them to the runner.

use crate::failure::Failure;
use crate::generate::Point;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Inputs,
    Building,
    Body,
    Kernel,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Step {
    /// A case begins, and the clock starts again.
    Case(Point),
    Stage(Stage),
    /// The case's values in words, and the seconds it may take if its inputs decide that.
    Described(String, Option<f64>),
    /// The kernel about to be launched.
    Launching(String),
    /// The case is run again to explain a failure, so what it prints is a repeat.
    Repeating,
    /// The best account of the failure so far, in case the search for a better one is fatal.
    Found(Box<Failure>),
    /// Units done and units in all of a long sweep.
    Swept(u64, u64),
}

static LISTENER: OnceLock<fn(Step)> = OnceLock::new();

pub fn listen(listener: fn(Step)) {
    LISTENER.get_or_init(|| listener);
}

pub fn announce(step: Step) {
    if let Some(listener) = LISTENER.get() {
        listener(step);
    }
}

pub fn enter(stage: Stage) {
    announce(Step::Stage(stage));
}
