//! Ending a run that a signal has interrupted. Under libtest, a thread waits for the signal, and
//! prints the failures that libtest would have lost.

use crate::failure::Error;
use crate::run::schedule::pool::locked;
use crate::sys;
use crate::sys::DeferredSignals;
use std::io::Write;
use std::sync::{Mutex, Once, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;
use std::{io, mem, thread};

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

/// Waits for a signal, and then for the running functions, before it ends the process.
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

/// Ends the process as the signal would have, after printing `error`.
pub fn end_interrupted(error: Option<Error>) -> ! {
    let _ = io::stdout().flush();
    if let Some(error) = error {
        let _ = writeln!(io::stderr(), "{error}");
    }
    let _ = writeln!(io::stderr(), "error: the run was interrupted");
    sys::end_as_interrupted()
}
