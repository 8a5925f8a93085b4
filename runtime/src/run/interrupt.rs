//! An interrupted run under the standard harness. libtest holds back what a failed test has printed
//! until its last test is over, so a signal would lose every failure.

use super::harness::end_interrupted;
use super::pool::locked;
use crate::sys::{self, DeferredSignals};
use std::io::{self, Write};
use std::sync::{Mutex, Once, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;
use std::{mem, thread};

const POLL_PERIOD: Duration = Duration::from_millis(50);

/// The failures that libtest has yet to print.
static HELD_BACK: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// Each function that is running holds this for reading, until its results are in the report.
static RUNNING: RwLock<()> = RwLock::new(());

/// One function's run, which a signal cuts short without losing what it has found.
pub struct Interruptible {
    signals: DeferredSignals,
    running: RwLockReadGuard<'static, ()>,
}

impl Interruptible {
    /// `shut_down` ends the idle workers.
    pub fn begin(shut_down: extern "C" fn()) -> Self {
        static WATCHER: Once = Once::new();
        WATCHER.call_once(|| drop(thread::spawn(move || watch(shut_down))));
        Self {
            signals: DeferredSignals::new(),
            running: RUNNING.read().unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// Does not return if the run has been interrupted, because libtest would give it a verdict.
    pub fn end(self, failures: &[String]) {
        if !failures.is_empty() {
            locked(&HELD_BACK).extend_from_slice(failures);
            // The signal may yet come during a plain `#[test]`.
            mem::forget(self.signals);
        }
        drop(self.running);
        while sys::is_interrupted() {
            thread::park();
        }
    }
}

fn watch(shut_down: extern "C" fn()) {
    while !sys::is_interrupted() {
        thread::sleep(POLL_PERIOD);
    }
    let _all_have_ended = RUNNING.write();
    for failure in locked(&HELD_BACK).iter() {
        let _ = writeln!(io::stdout(), "\n{failure}");
    }
    shut_down();
    end_interrupted(None)
}
