//! The verdict of a test that is expected to fail, by `#[should_panic]` or by `fails(..)`.

use crate::declare::{KnownFailure, TestFunction};
use crate::execute::Verdict;
use crate::failure::{Failure, Kind};
use crate::report::MetFailure;
use crate::run::plan::suite::Finished;
use std::mem;

/// Turns an expected failure into a pass, and a pass where one was expected into a failure.
pub fn settle(finished: &mut Finished, function: &TestFunction, known: &[KnownFailure]) {
    let mut verdict = mem::take(&mut finished.outcome.verdict);
    if let Some(expected) = function.should_panic {
        verdict = settle_should_panic(verdict, expected);
    }
    if let Verdict::Failed(failure) = &verdict
        && let Some(met) = known.iter().find(|known| is_met(known, failure))
    {
        finished.known_failure = Some(MetFailure {
            kind: failure.kind.name().to_owned(),
            reason: met.reason.clone(),
        });
        verdict = Verdict::Passed;
    } else if !known.is_empty() {
        verdict = settle_unmet(verdict, known);
    }
    finished.outcome.verdict = verdict;
}

fn settle_should_panic(verdict: Verdict, expected: &str) -> Verdict {
    let failure = match verdict {
        Verdict::Passed => {
            let headline = "the test did not panic, and it is marked `#[should_panic]`";
            return Failure::new(Kind::Panic, headline).into();
        }
        Verdict::Failed(failure) if failure.panicked => failure,
        other => return other,
    };
    if panic_message(&failure).contains(expected) {
        return Verdict::Passed;
    }
    failure
        .hint(format!(
            "`#[should_panic]` expected a message with {expected:?}"
        ))
        .into()
}

/// What libtest would have seen. A panic that quotes one of our errors holds its whole report.
fn panic_message(failure: &Failure) -> String {
    match failure.kind {
        Kind::Panic => format!("{}\n{}", failure.headline, failure.render_details()),
        _ => failure.render(None, ""),
    }
}

fn settle_unmet(verdict: Verdict, known: &[KnownFailure]) -> Verdict {
    let expectation = describe(&known[0]);
    match verdict {
        Verdict::Passed => {
            Failure::new(Kind::Vacuous, format!("the test passed, but {expectation}"))
                .hint("if the fault is mended, remove `fails(..)`")
                .into()
        }
        Verdict::Failed(failure) if failure.is_mistake_in_test() => {
            let hint =
                format!("this is a mistake in the test, and not the known failure: {expectation}");
            failure.hint(hint).into()
        }
        Verdict::Failed(failure) => failure
            .hint(format!("this is not the known failure: {expectation}"))
            .into(),
        Verdict::Ignored(_) => verdict,
    }
}

fn is_met(known: &KnownFailure, failure: &Failure) -> bool {
    if let Some(text) = &known.message
        && !failure.render(None, "").contains(text)
    {
        return false;
    }
    if let Some(kind) = known.kind {
        return kind == failure.kind;
    }
    // One device may refuse options or a launch that are right for the others.
    let blames_device = known.on.is_some() && matches!(failure.kind, Kind::Build | Kind::Launch);
    let is_described = known.message.is_some() && failure.kind != Kind::Setup;
    !failure.is_mistake_in_test() || blames_device || is_described
}

fn describe(known: &KnownFailure) -> String {
    let mut text = "it is expected to fail".to_owned();
    if let Some(kind) = known.kind {
        text += &format!(" as `{kind}`");
    }
    if let Some(message) = &known.message {
        text += &format!(" with {message:?}");
    }
    if let Some(reason) = &known.reason {
        text += &format!(" ({reason})");
    }
    text
}
