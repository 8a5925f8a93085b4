//! What a running test is doing, so that a crash or a hang can be placed.
//!
//! The code that runs a test tells its [`Progress`] of each step, and the worker forwards those
//! that are news to the runner.

use crate::failure::Failure;
use crate::generate::CaseId;
use crate::geometry::Grid;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};

/// Whose code is running.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// The test's own code: its attributes or its body.
    Rust,
    /// The driver's compiler.
    Building,
    /// A launch.
    Kernel,
    /// A Python interpreter, until it has imported NumPy.
    StartingPython,
    /// The test's Python reference.
    Python,
}

/// A message to the runner about a test that is still running.
#[derive(Debug, Serialize, Deserialize)]
pub enum Step {
    /// A case begins, in the stage `Rust`, and the clock starts again.
    Case(CaseId),
    Stage(Stage),
    /// The values of the current case. They hold until the next such message, or until a case has
    /// other sizes.
    Values {
        /// The case's values in words.
        described: String,
        /// The seconds that the case may take, if its values decide that.
        timeout: Option<f64>,
    },
    /// The kernel of the launches that follow, in words.
    Launching(String),
    /// Work begins that does not count against the case. That is a driver's compiler outside the
    /// stage `Building`, or a simulated launch, which has a limit of its own.
    Compiling,
    /// The work that `Compiling` announced has ended.
    Compiled,
    /// The case is run again, so the clock starts again and what it prints is a repeat.
    Repeating,
    /// The current case has failed in this way, and the search for the cause may be fatal.
    Suspected(Box<Failure>),
    /// The best account of the failure so far, in case the search for a better one is fatal.
    Found(Box<Failure>),
    /// A long sweep has done this much of its work.
    Swept {
        done: u64,
        total: u64,
    },
}

/// The progress of one test. A message costs as much as a small launch, so it remembers what the
/// runner already knows.
pub struct Progress {
    send: fn(Step),
    stage: Cell<Stage>,
    /// The sizes that the current case was planned with.
    sizes: RefCell<Vec<u64>>,
    /// The bytes of the values, and the timeout, that were last described.
    values: RefCell<Option<(Vec<u8>, Option<f64>)>>,
    /// The address of the kernel, and the grid, that were last described.
    launch: Cell<Option<(usize, Grid)>>,
}

impl Progress {
    pub fn new(send: fn(Step)) -> Self {
        Self {
            send,
            stage: Cell::new(Stage::Rust),
            sizes: RefCell::default(),
            values: RefCell::default(),
            launch: Cell::new(None),
        }
    }

    pub fn begin_case(&self, case: &CaseId) {
        self.stage.set(Stage::Rust);
        let mut sizes = self.sizes.borrow_mut();
        if *sizes != case.sizes {
            sizes.clone_from(&case.sizes);
            self.values.take();
        }
        (self.send)(Step::Case(case.clone()));
    }

    pub fn enter(&self, stage: Stage) {
        // Each build has its own allowance of time, so each is announced.
        if self.stage.replace(stage) != stage || stage == Stage::Building {
            (self.send)(Step::Stage(stage));
        }
    }

    /// `bytes` differ whenever `describe` would say something new.
    pub fn values(&self, bytes: Vec<u8>, timeout: Option<f64>, describe: impl FnOnce() -> String) {
        let values = Some((bytes, timeout));
        if *self.values.borrow() != values {
            self.values.replace(values);
            (self.send)(Step::Values {
                described: describe(),
                timeout,
            });
        }
    }

    /// `kernel` is an address that no other kernel of the test has.
    pub fn describe_launch(&self, kernel: usize, grid: Grid, describe: impl FnOnce() -> String) {
        let launch = Some((kernel, grid));
        if self.launch.replace(launch) != launch {
            (self.send)(Step::Launching(describe()));
        }
    }

    /// Runs work that does not count against the case: a driver's compiler, or a launch that has a
    /// limit of its own.
    pub fn off_the_clock<T>(&self, work: impl FnOnce() -> T) -> T {
        (self.send)(Step::Compiling);
        let result = work();
        (self.send)(Step::Compiled);
        result
    }

    /// The function that sends a step, for code that may run on any thread.
    pub fn sender(&self) -> fn(Step) {
        self.send
    }

    pub fn repeating(&self) {
        (self.send)(Step::Repeating);
    }

    pub fn suspected(&self, failure: Failure) {
        (self.send)(Step::Suspected(Box::new(failure)));
    }

    pub fn found(&self, failure: Failure) {
        (self.send)(Step::Found(Box::new(failure)));
    }

    pub fn swept(&self, done: u64, total: u64) {
        (self.send)(Step::Swept { done, total });
    }
}
