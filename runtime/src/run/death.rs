//! A dead or silent worker, in words.

use crate::failure::{Failure, Kind};
use crate::progress::Stage;
use crate::sys;
use crate::worker::{Death, Reply, Trace};

pub fn unborn(error: std::io::Error) -> Failure {
    Failure::setup(format!("cannot start a worker process: {error}"))
}

fn describe(death: &Death, trace: &Trace, doing: &str) -> Failure {
    let status = match death {
        Death::TimedOut(limit) => {
            return Failure::new(
                Kind::Timeout,
                format!("timed out after {} s while {doing}", limit.as_secs_f64()),
            );
        }
        Death::Exited(status) => *status,
    };
    let headline = match sys::fatal_signal(status) {
        Some(_)
            if trace
                .last_output
                .text()
                .contains("has overflowed its stack") =>
        {
            format!("a stack overflow ended the worker while {doing}")
        }
        Some(signal) => format!("the worker crashed with {signal} while {doing}"),
        None => format!(
            "the worker exited with code {} while {doing}",
            status.code().unwrap_or(-1)
        ),
    };
    Failure::new(Kind::Crash, headline)
}

/// For a request other than a test that did not get the reply it wanted.
pub fn unanswered(answer: Result<Reply, Death>, trace: &Trace, doing: &str) -> Failure {
    match answer {
        Ok(Reply::Refused(failure)) => *failure,
        Ok(_) => Failure::setup(format!("a worker gave the wrong answer while {doing}")),
        Err(death) => describe(&death, trace, doing).detail(trace.all_output.text()),
    }
}

/// `note` follows the case's values.
pub fn of_test(death: &Death, trace: &Trace, simulated: bool, note: &str) -> Failure {
    let doing = match trace.stage {
        Some(Stage::Kernel) => "running the kernel",
        Some(Stage::Building) => "building the program",
        Some(Stage::Rust) | None => "running the test's Rust code",
    };
    let mut failure = describe(death, trace, doing);
    let in_driver = matches!(trace.stage, Some(Stage::Kernel | Stage::Building));
    if simulated && in_driver && failure.kind == Kind::Crash {
        failure = crate::opencl::gave_up(&failure.headline.to_string());
    }
    if let Some(kernel) = trace.kernel.as_ref().filter(|_| in_driver) {
        failure = failure.fact(crate::failure::Label::Kernel, kernel);
    }
    if !trace.described.is_empty() {
        failure = failure.fact(
            crate::failure::Label::Case,
            format!("{}{note}", trace.described),
        );
    }
    match (failure.kind, trace.stage) {
        (Kind::Timeout, _) => {
            failure.hint("if it is slow and not stuck, raise `timeout = ..` on the test, or `--timeout`")
        }
        (_, Some(Stage::Kernel)) if !simulated => failure.hint(
            "a wild access, a private array overrun or a divergent barrier does this; `--sanitize` names the line",
        ),
        _ => failure,
    }
}
