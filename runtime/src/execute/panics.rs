//! Turning a panic in the user's code into a failure.

use crate::declare::Discarded;
use crate::failure::{Error, Failure, Kind, Result, Stop};
use std::backtrace::Backtrace;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static SITE: RefCell<Option<(String, Backtrace)>> = const { RefCell::new(None) };
}

/// Runs `code`. Its panic is reported once, in the failure; other threads' panics print as usual.
pub fn caught<T>(code: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| match CATCHING.get() {
            true => SITE.set(
                info.location()
                    .map(|location| (location.to_string(), Backtrace::capture())),
            ),
            false => usual(info),
        }));
    });
    let outer = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(code));
    CATCHING.set(outer);
    result.unwrap_or_else(|payload| {
        if payload.is::<Discarded>() {
            return Err(Error(Stop::Discarded));
        }
        let message = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        let message = message.unwrap_or("a value that is not text");
        let site = SITE.take();
        let error = Error::quoted_in(message).unwrap_or_else(|| {
            let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
            let frames = site
                .as_ref()
                .map(|(_, backtrace)| users_frames(backtrace))
                .unwrap_or_default();
            Failure::new(Kind::Panic, first)
                .detail(rest)
                .detail(frames)
                .into()
        });
        Err(error.amend(|failure| match site {
            Some((location, _)) => Failure {
                panicked: true,
                ..failure.fact("at", location)
            },
            None => Failure {
                panicked: true,
                ..failure
            },
        }))
    })
}

/// Under `RUST_BACKTRACE`, the frames between the panic and the generated code.
fn users_frames(backtrace: &Backtrace) -> String {
    let text = backtrace.to_string();
    let from_panic = text
        .lines()
        .skip_while(|line| !line.contains("core::panicking::"))
        .skip_while(|line| line.contains("core::") || line.contains(" at /rustc/"));
    from_panic
        .take_while(|line| !line.contains("__evaluate") && !line.contains("__list"))
        .take(40)
        .collect::<Vec<_>>()
        .join("\n")
}
