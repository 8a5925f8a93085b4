//! Putting off the end that Ctrl-C and its like ask for, until a run has said what it found.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};
use std::{mem, ptr};

const SIGNALS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

/// The signal that has arrived, or zero.
static RECEIVED: AtomicI32 = AtomicI32::new(0);
/// How many [`DeferredSignals`] are alive.
static HOLDERS: Mutex<usize> = Mutex::new(0);

/// While one of these lives, a signal that would end the process only makes [`is_interrupted`]
/// true. A signal that the program ignores, or handles itself, is left as it is.
pub struct DeferredSignals(());

impl DeferredSignals {
    pub fn new() -> Self {
        let mut holders = HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        *holders += 1;
        replace_handlers(libc::SIG_DFL, our_handler());
        Self(())
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        let mut holders = HOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        *holders -= 1;
        if *holders == 0 && !is_interrupted() {
            replace_handlers(our_handler(), libc::SIG_DFL);
        }
    }
}

pub fn is_interrupted() -> bool {
    RECEIVED.load(SeqCst) != 0
}

/// Ends the process by the signal that was deferred, so that a shell sees how it ended.
pub fn end_as_interrupted() -> ! {
    let signal = RECEIVED.load(SeqCst);
    // SAFETY: neither call takes a pointer.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    // The first process of a container cannot be ended that way.
    super::exit_at_once(128 + signal)
}

fn our_handler() -> libc::sighandler_t {
    extern "C" fn note(signal: c_int) {
        // A handler that the program has installed since may call the one that it displaced.
        if handler_of(signal) == our_handler() {
            RECEIVED.store(signal, SeqCst);
        }
    }
    note as extern "C" fn(c_int) as libc::sighandler_t
}

fn handler_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: zeroes are a valid `sigaction`, and the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut current);
        current.sa_sigaction
    }
}

fn replace_handlers(old: libc::sighandler_t, new: libc::sighandler_t) {
    for signal in SIGNALS
        .into_iter()
        .filter(|&signal| handler_of(signal) == old)
    {
        // SAFETY: our handler uses only an atomic and a call that is safe in a handler.
        unsafe { libc::signal(signal, new) };
    }
}
