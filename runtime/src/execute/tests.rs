//! Whole tests without a device, written as `#[kernel_test]` would write them.

use super::*;
use crate::data::Span;
use crate::declare::{Case, Form, Plan, ReferenceKind, TestFunction, Variant};
use crate::failure::{Failure, Kind, Label, Result};
use crate::progress::Progress;
use crate::{Arg, assume};

/// Evaluates `#[sizes(1..=HIGH)] n: u64`, and calls `body` with it.
fn with_size(case: &mut Case, high: u64, body: fn(u64)) -> Result {
    let n: u64 = case.size("n", Span::of(&(1..=high)), 1)?;
    case.value("n", Some(n.argument()), false);
    case.run(&Plan::default(), &mut |_| {
        body(n);
        Ok(())
    })
}

fn run(evaluate: fn(&mut Case) -> Result, settings: &Settings) -> Outcome {
    let variants = Box::leak(Box::new([Variant {
        label: "",
        list: |_| Ok(()),
        evaluate,
    }]));
    let function = TestFunction {
        language: Default::default(),
        module: "tests",
        name: "test",
        file: file!(),
        line: line!(),
        form: Form::Host,
        reference: ReferenceKind::Body,
        variants,
        ignore: None,
        should_panic: None,
        isolate: false,
        sizes: &["n"],
        random: false,
        random_scalars: false,
        empty_body: false,
    };
    let environment = Environment {
        settings: settings.clone(),
        ..Environment::default()
    };
    execute(
        &function,
        &Job::default(),
        &environment,
        Progress::new(drop).into(),
    )
}

fn failure(evaluate: fn(&mut Case) -> Result) -> Failure {
    match run(evaluate, &Settings::default()).verdict {
        Verdict::Failed(failure) => *failure,
        other => panic!("it should fail, and is {other:?}"),
    }
}

#[test]
fn each_size_of_a_small_range_runs_once() {
    let outcome = run(|case| with_size(case, 3, drop), &Settings::default());
    assert!(matches!(outcome.verdict, Verdict::Passed));
    assert_eq!(outcome.cases, 3);
}

#[test]
fn thorough_runs_more_cases() {
    let cases = |thorough| {
        let settings = Settings {
            thorough,
            ..Settings::default()
        };
        run(|case| with_size(case, 5000, drop), &settings).cases
    };
    assert!(cases(true) > 2 * cases(false));
}

#[test]
fn a_failure_shrinks_to_the_first_size_that_fails() {
    let failure = failure(|case| with_size(case, 5000, |n| assert!(n < 777)));
    let line = "n = 777 (the smallest failing size found; n = 776 passes)".to_owned();
    assert!(failure.facts.contains(&(Label::Case, line)), "{failure:?}");
}

#[test]
fn the_top_of_a_range_runs_even_past_the_budget() {
    let failure = failure(|case| with_size(case, 1 << 40, |n| assert!(n < 1 << 40)));
    assert_eq!(failure.kind, Kind::Panic);
}

#[test]
fn a_test_is_vacuous_only_if_every_case_is_discarded() {
    assert_eq!(
        failure(|case| with_size(case, 9, |n| assume!(n > 9))).kind,
        Kind::Vacuous
    );
    assert_eq!(
        run(
            |case| with_size(case, 9, |n| assume!(n == 9)),
            &Settings::default()
        )
        .cases,
        1
    );
}
