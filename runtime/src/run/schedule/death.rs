//! The failure of a worker that did not start, has crashed or has timed out.

use crate::declare::Form;
use crate::device::Capabilities;
use crate::execute::Verdict;
use crate::failure::{Error, Failure, Hint, Kind, Label};
use crate::progress::Stage;
use crate::sys::{Cause, EXIT_MISALIGNED, Exit};
use crate::text::short;
use crate::worker::{Answer, Death, Reply, Trace};
use std::io;

/// Whether a kernel has ended the worker with a misaligned access. A body that takes a device may
/// launch kernels of its own, at any stage.
pub fn died_of_misalignment(death: Death, trace: &Trace, form: Form) -> bool {
    matches!(death, Death::Exited(Exit::Code(EXIT_MISALIGNED)))
        && (trace.stage == Some(Stage::Kernel) || form.has_host_code())
}

pub fn is_memory_fault(death: Death) -> bool {
    matches!(death, Death::Exited(Exit::Fault(fault)) if fault.cause == Cause::MemoryAccess)
}

/// What Rust's runtime prints before it aborts.
const STACK_OVERFLOW: &str = "has overflowed its stack";

pub fn cannot_start(error: io::Error) -> Failure {
    Failure::setup(format!("cannot start a worker process: {error}"))
}

/// The failure of a request that did not get the reply that it wanted. `doing` says what the
/// request was for.
pub fn unanswered(answer: Answer, doing: &str) -> Failure {
    match answer.reply {
        Ok(Reply::Refused(failure)) => *failure,
        Ok(_) => Failure::setup(format!("a worker gave the wrong answer while {doing}")),
        Err(death) => describe(death, &answer.trace, doing).detail(answer.trace.all_output.text()),
    }
}

/// The verdict of a test whose worker died. `note` follows the case's values.
pub fn verdict_after_death(
    death: Death,
    trace: &Trace,
    capabilities: Capabilities,
    note: &str,
) -> Verdict {
    let stage = trace.stage.unwrap_or(Stage::Rust);
    let doing = match stage {
        Stage::Kernel => "running the kernel",
        Stage::Building => "building the program",
        Stage::Rust => "running the test's Rust code",
        Stage::StartingPython => "starting Python",
        Stage::Python => "running the Python reference",
    };
    let is_in_driver = matches!(stage, Stage::Kernel | Stage::Building);
    let mut failure = describe(death, trace, doing);
    if matches!(stage, Stage::StartingPython | Stage::Python) {
        failure = failure.in_test();
    }
    if failure.kind == Kind::Timeout {
        failure = failure
            .hint("if it is slow and not stuck, raise `timeout = ..` on the test, or `--timeout`");
    } else if is_in_driver && capabilities.checks_every_access {
        return Verdict::Ignored(Error::simulator_fault(failure.headline).to_string());
    } else if stage == Stage::Kernel {
        failure = failure.hint(Hint::FatalKernel);
    }
    if let Some(kernel) = &trace.kernel
        && is_in_driver
    {
        failure = failure.fact(Label::Kernel, kernel);
    }
    if !trace.described.is_empty() {
        failure = failure.fact(Label::Case, format!("{}{note}", trace.described));
    }
    failure.into()
}

fn describe(death: Death, trace: &Trace, doing: &str) -> Failure {
    let what = match death {
        Death::TimedOut(limit) => {
            let headline = format!(
                "timed out after {} s while {doing}",
                short(limit.as_secs_f64())
            );
            return Failure::new(Kind::Timeout, headline);
        }
        Death::Exited(Exit::Fault(_)) if trace.last_output.text().contains(STACK_OVERFLOW) => {
            "a stack overflow ended the worker".to_owned()
        }
        Death::Exited(Exit::Fault(fault)) => format!("the worker crashed with {fault}"),
        Death::Exited(Exit::Code(code)) => format!("the worker exited with code {code}"),
    };
    Failure::new(Kind::Crash, format!("{what} while {doing}"))
}
