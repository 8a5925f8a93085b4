//! What a running test is doing, so that a crash or a hang can be placed.
//!
//! Code that runs tests announces steps here; the worker forwards them to the runner.

use crate::failure::Failure;
use crate::generate::CaseId;
use serde::{Deserialize, Serialize};
use std::cell::Cell;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// The test's own code: its attributes or its body.
    Rust,
    Building,
    Kernel,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Step {
    /// A case begins, in the stage `Rust`, and the clock starts again.
    Case(CaseId),
    Stage(Stage),
    /// The case's values in words, and the seconds it may take if its inputs decide that. It holds
    /// until the next, so it is sent only when it changes.
    Described(String, Option<f64>),
    /// The kernel of the launches that follow.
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

thread_local! {
    static STAGE: Cell<Stage> = const { Cell::new(Stage::Rust) };
}

pub fn announce(step: Step) {
    if matches!(step, Step::Case(_)) {
        STAGE.set(Stage::Rust);
    }
    if let Some(listener) = LISTENER.get() {
        listener(step);
    }
}

pub fn enter(stage: Stage) {
    // Each build has its own allowance of time.
    if STAGE.replace(stage) != stage || stage == Stage::Building {
        announce(Step::Stage(stage));
    }
}
