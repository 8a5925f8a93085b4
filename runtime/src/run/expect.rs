//! The verdict of a test that is expected to fail, by `#[should_panic]` or by `fails(..)`.

use crate::declare::{KnownFailure, TestFunction};
use crate::execute::Verdict;
use crate::failure::{Failure, Kind};

pub fn settle(mut verdict: Verdict, function: &TestFunction, known: &[KnownFailure]) -> Verdict {
    if let Some(expected) = function.should_panic {
        verdict = settle_should_panic(verdict, expected);
    }
    if !known.is_empty() {
        verdict = settle_known(verdict, known);
    }
    verdict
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

fn settle_known(verdict: Verdict, known: &[KnownFailure]) -> Verdict {
    let expectation = describe(&known[0]);
    match verdict {
        Verdict::Passed => {
            Failure::new(Kind::Vacuous, format!("the test passed, but {expectation}"))
                .hint("if the fault is mended, remove `fails(..)`")
                .into()
        }
        Verdict::Failed(failure) if known.iter().any(|known| is_met(known, &failure)) => {
            Verdict::Passed
        }
        Verdict::Failed(failure) => failure
            .hint(format!("this is not the known failure: {expectation}"))
            .into(),
        Verdict::Ignored(_) => verdict,
    }
}

fn is_met(known: &KnownFailure, failure: &Failure) -> bool {
    let kind_fits = match known.kind {
        Some(kind) => kind == failure.kind,
        // A test that could not even be prepared has shown no fault.
        None => failure.kind != Kind::Setup,
    };
    kind_fits
        && known
            .message
            .as_ref()
            .is_none_or(|text| failure.render(None, "").contains(text))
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
