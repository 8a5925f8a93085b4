//! Noticing what a test leaves in its worker that could touch the next one.

use crate::progress::{Stage, Step};
use crate::sys;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, process};

/// Steps arrive through a plain function, and from any thread.
static THREADS: Mutex<ThreadLedger> = Mutex::new(ThreadLedger::new());

/// Tells a test's threads from a driver's by whose code was running when each appeared.
struct ThreadLedger {
    is_in_test_code: bool,
    /// A number that changes with the count of threads, and is cheaper to read than their list.
    stamp: u64,
    /// Every thread that has been seen.
    known: Vec<u32>,
    /// Those of them that the test has started.
    of_test: Vec<u32>,
}

impl ThreadLedger {
    const fn new() -> Self {
        Self {
            is_in_test_code: false,
            stamp: 0,
            known: Vec::new(),
            of_test: Vec::new(),
        }
    }

    fn get() -> MutexGuard<'static, Self> {
        THREADS.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn switch_to(&mut self, is_test_code: bool) {
        if is_test_code != self.is_in_test_code && sys::thread_count_stamp() != self.stamp {
            self.update();
        }
        self.is_in_test_code = is_test_code;
    }

    fn update(&mut self) {
        self.stamp = sys::thread_count_stamp();
        let now = sys::threads(process::id());
        self.of_test.retain(|thread| now.contains(thread));
        if self.is_in_test_code {
            self.of_test
                .extend(now.iter().filter(|thread| !self.known.contains(thread)));
        }
        self.known = now;
    }
}

/// Follows the running test from its own code into the driver's and back.
pub fn follow(step: &Step) {
    match step {
        Step::Case(_) => ThreadLedger::get().switch_to(true),
        Step::Stage(stage) => ThreadLedger::get().switch_to(*stage == Stage::Rust),
        _ => {}
    }
}

/// The state of the process before a test.
pub struct ProcessState {
    folder: Option<PathBuf>,
    variables: Vec<(OsString, OsString)>,
}

impl ProcessState {
    pub fn before_test() -> Self {
        ThreadLedger::get().switch_to(true);
        Self {
            folder: env::current_dir().ok(),
            variables: env::vars_os().collect(),
        }
    }

    /// Whether the test has left the process as it found it. `interpreter` is the id of the
    /// worker's own Python process.
    pub fn is_intact(&self, interpreter: Option<u32>) -> bool {
        let mut threads = ThreadLedger::get();
        threads.switch_to(false);
        if !threads.of_test.is_empty() {
            threads.update();
        }

        threads.of_test.is_empty()
            && sys::children(process::id())
                .iter()
                .all(|&child| Some(child) == interpreter)
            && env::current_dir().ok() == self.folder
            && env::vars_os().eq(self.variables.iter().cloned())
    }
}
