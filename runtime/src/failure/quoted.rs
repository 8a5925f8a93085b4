//! Recovering one of our errors from the message that quotes it, so that it keeps its kind.
//!
//! `unwrap` and foreign error types reach an error only through `Debug` and `Display`, whose
//! signatures carry no context. That forces a thread-local: while a panic's message or a foreign
//! error is being formatted, our error leaves a copy of itself here.

use super::error::Stop;
use std::cell::Cell;
use std::thread;

thread_local! {
    static LISTENING: Cell<bool> = const { Cell::new(false) };
    static QUOTED: Cell<Option<Stop>> = const { Cell::new(None) };
}

/// The trait through which an error is formatted.
#[derive(PartialEq)]
pub enum Format {
    Display,
    Debug,
}

/// Every formatting of one of our errors calls this. It keeps a copy if a panic or [`during`] is
/// quoting the error.
pub fn note(stop: &Stop, format: Format) {
    let may_pass_on = format == Format::Debug || matches!(stop, Stop::Failed(_));
    if LISTENING.get() || (thread::panicking() && may_pass_on) {
        QUOTED.set(Some(stop.clone()));
    }
}

/// The error that the message of the current panic quotes, for the panic hook.
pub fn take() -> Option<Stop> {
    QUOTED.take()
}

/// Runs `format`, and also returns the error that it quoted, if any.
pub fn during(format: impl FnOnce() -> String) -> (String, Option<Stop>) {
    QUOTED.set(None);
    LISTENING.set(true);
    let text = format();
    LISTENING.set(false);
    (text, QUOTED.take())
}
