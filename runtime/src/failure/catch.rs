//! Turning a panic in the user's code, or an error that it returns, into a failure.

use super::description::{Failure, Label};
use super::error::{Error, Result, Stop};
use super::kind::Kind;
use super::quoted;
use std::any::Any;
use std::backtrace::Backtrace;
use std::cell::Cell;
use std::fmt::Debug;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// What only the panic hook can learn about a panic.
struct PanicSite {
    /// The file, line and column of the panic.
    location: Option<String>,
    /// The backtrace is empty unless `RUST_BACKTRACE` is set.
    backtrace: Backtrace,
    /// The error of ours that the panic's message quotes, as that of `unwrap` does.
    quoted: Option<Stop>,
}

// The signature of a panic hook gives it no other way to reach the code that catches the panic.
thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static SITE: Cell<Option<PanicSite>> = const { Cell::new(None) };
}

/// Ends the current case, for `assume!`.
pub fn discard_case() -> ! {
    panic::resume_unwind(Box::new(Stop::Discarded))
}

/// Ends the current case as one that the device cannot run. It unwinds, so that a body which
/// expects an error does not take this for its own.
pub fn abandon_case(reason: String) -> ! {
    panic::resume_unwind(Box::new(Stop::Unsupported(reason)))
}

/// Runs `code`, and returns its panic as an error. Panics of other threads print as usual.
pub fn catch<T>(code: impl FnOnce() -> Result<T>) -> Result<T> {
    install_hook();
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(code));
    CATCHING.set(was_catching);
    match result {
        Ok(returned) => returned,
        Err(payload) => Err(panic_error(&*payload)),
    }
}

fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let mut quoted = quoted::take();
            if !CATCHING.get() {
                return usual(info);
            }
            quoted.take_if(|stop| !passes_on(stop, message(info.payload())));
            SITE.set(Some(PanicSite {
                location: info.location().map(ToString::to_string),
                backtrace: Backtrace::capture(),
                quoted,
            }));
        }));
    });
}

/// Whether a panic with this message only passes on the error that it quotes. Otherwise it is an
/// assertion of the test's own that has failed.
fn passes_on(stop: &Stop, message: &str) -> bool {
    if let Stop::Failed(_) = stop {
        return !message.starts_with("assertion ");
    }
    // Anything but a failure would leave the test green, so the message must have the form that
    // `unwrap` and `expect` give it. Only `Debug`, which they use, quotes such an error.
    message.ends_with(&format!(": {}", Error(stop.clone())))
}

fn panic_error(payload: &(dyn Any + Send)) -> Error {
    if let Some(stop) = payload.downcast_ref::<Stop>() {
        return Error(stop.clone());
    }
    let mut site = SITE.take();
    let mut failure = match site.as_mut().and_then(|site| site.quoted.take()) {
        Some(Stop::Failed(failure)) => *failure,
        Some(other) => return Error(other),
        None => plain_panic(message(payload), site.as_ref()),
    };
    failure.panicked = true;
    if let Some(location) = site.and_then(|site| site.location) {
        failure = failure.fact(Label::At, location);
    }
    failure.into()
}

fn message(payload: &(dyn Any + Send)) -> &str {
    if let Some(message) = payload.downcast_ref::<String>() {
        return message;
    }
    payload
        .downcast_ref::<&str>()
        .unwrap_or(&"a value that is not text")
}

fn plain_panic(message: &str, site: Option<&PanicSite>) -> Failure {
    let (first_line, rest) = message.split_once('\n').unwrap_or((message, ""));
    let failure = Failure::new(Kind::Panic, first_line).detail(rest);
    match site {
        Some(site) => failure.detail(users_frames(&site.backtrace)),
        None => failure,
    }
}

/// The frames between the standard library's panic functions and the generated code.
fn users_frames(backtrace: &Backtrace) -> String {
    const MOST_LINES: usize = 40;
    let text = backtrace.to_string();
    let lines: Vec<&str> = text
        .lines()
        .skip_while(|line| !line.contains("core::panicking::"))
        .skip_while(|line| line.contains("core::") || line.contains(" at /rustc/"))
        .take_while(|line| !line.contains("__evaluate") && !line.contains("__list"))
        .take(MOST_LINES)
        .collect();
    lines.join("\n")
}

/// The error of any type that a test returned. One of ours keeps its kind, even inside another.
pub fn returned_error(error: &dyn Debug) -> Error {
    match quoted::during(|| format!("{error:?}")) {
        (_, Some(ours)) => Error(ours),
        (text, None) => {
            Failure::new(Kind::Panic, format!("the test returned an error: {text}")).into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_error() -> Result {
        Err(Failure::new(Kind::Build, "first line")
            .detail("second line")
            .into())
    }

    #[test]
    fn an_unwrapped_error_keeps_its_kind() {
        let caught = catch(|| {
            build_error().unwrap();
            Ok(())
        });
        assert_eq!(caught.unwrap_err().kind(), Kind::Build);
    }

    #[test]
    fn an_error_that_was_only_printed_is_not_blamed_for_a_later_panic() {
        let caught: Result = catch(|| {
            let text = build_error().unwrap_err().to_string();
            panic!("{text}");
        });
        assert_eq!(caught.unwrap_err().kind(), Kind::Panic);
    }

    #[test]
    fn a_boxed_error_keeps_its_kind_and_a_foreign_one_is_a_panic() {
        let boxed: Box<dyn std::error::Error + Send + Sync> = build_error().unwrap_err().into();
        assert_eq!(returned_error(&boxed).kind(), Kind::Build);
        assert_eq!(returned_error(&"foreign").kind(), Kind::Panic);
    }
}
