//! A `function` test, which calls a function through a generated kernel. A function that
//! returns one float has its error measured, and any other has its results compared.

mod caller;
mod measure;
mod meter;

use super::job::Outcome;
use super::vacuity::{Intent, NoOpEffect};
use crate::compare::{Comparison, Rule, compare_flushed, zeros_would_pass};
use crate::data::{Array, Layout};
use crate::failure::{Detail, Failure, Kind, Result, bail};
use crate::text::bounds;
use caller::Caller;
pub use caller::Subject;
use meter::describe_row;
use std::iter;
use std::rc::Rc;

/// Checks the function on its samples. `rule` holds its bounds, and its `with` if it has one.
pub fn check(subject: Subject, rule: &Rule, outcome: &mut Outcome) -> Result {
    let returns = caller::return_type(subject)?;
    if caller::is_scalar_float(returns) {
        measure::measure(subject, returns, rule, outcome)
    } else {
        compare_results(subject, returns, rule)
    }
}

/// Compares the results of a function that returns an integer, a vector or a struct.
fn compare_results(subject: Subject, returns: &'static Layout, rule: &Rule) -> Result {
    let accuracy = subject.accuracy;
    let name = &accuracy.function;
    if accuracy.spec.is_some() {
        bail!(
            "`spec` bounds a function that returns one float, and `{name}` returns `{}`",
            returns.opencl_name()
        );
    }
    rule.tolerance.validate(name)?;
    let caller = Caller::new(subject, returns)?;
    let flushing = caller.flushing;
    let columns = caller.samples()?.columns;
    let expected = accuracy.references(&columns);
    let columns: Vec<Rc<Array>> = columns.into_iter().map(Rc::new).collect();
    let got = caller.launch(&columns)?;

    let flushed = || {
        flushing
            .operand_sets(&columns)
            .iter()
            .map(|columns| accuracy.references(columns))
            .collect()
    };
    let (comparison, admitted) = compare_flushed(&got, &expected, rule, flushing, flushed);
    let expected = admitted.unwrap_or(expected);
    if !comparison.wrong.is_empty() {
        let columns: Vec<&Array> = columns.iter().map(Rc::as_ref).collect();
        return Err(explain(subject, &columns, &got, &expected, &comparison).into());
    }
    if subject.session.allows(Kind::Vacuous) {
        return Ok(());
    }
    if let Some(no_op @ NoOpEffect::AllNan) = NoOpEffect::of_not_finite(&expected, iter::empty()) {
        return no_op
            .failure(name, Intent::default())
            .map_or(Ok(()), |failure| Err(failure.into()));
    }
    if zeros_would_pass(&got, &expected, rule) == Some(true) {
        let headline = format!("a `{name}` that returned only zeros would pass too");
        let hint = "tighten the bounds, or widen the ranges of the operands";
        return Err(Failure::new(Kind::Vacuous, headline).hint(hint).into());
    }
    Ok(())
}

/// Lists the wrong rows with the smallest operands, which are the easiest to follow by hand.
fn explain(
    subject: Subject,
    columns: &[&Array],
    got: &Array,
    expected: &Array,
    comparison: &Comparison,
) -> Failure {
    let accuracy = subject.accuracy;
    let mut wrong: Vec<(f64, usize)> = Vec::new();
    for place in &comparison.wrong {
        wrong.push((magnitude(columns, place.index), place.index));
    }
    wrong.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut rows = Vec::new();
    for &(_, index) in &wrong {
        if rows.len() == subject.session.policy.listed {
            break;
        }
        let row = [
            describe_row(&accuracy.operands, columns, index),
            expected.show(index),
            got.show(index),
        ];
        if !rows.contains(&row) {
            rows.push(row);
        }
    }
    let headline = format!(
        "`{}` differs for {} of {} inputs",
        accuracy.function,
        wrong.len(),
        got.len()
    );
    let mut failure = Failure::new(Kind::Mismatch, headline).detail(Detail::table(
        ["input", "expected", "got"],
        rows,
        wrong.len(),
    ));
    let named_bounds = accuracy.tolerance.named_bounds();
    if !named_bounds.is_empty() {
        failure = failure.detail(format!("allowed {}", bounds(&named_bounds)));
    }
    if let Some(overall) = comparison.overall {
        failure = failure.detail(overall.to_string());
    }
    if got.layout.builtin != expected.layout.builtin {
        failure = failure.detail(format!(
            "the function returns `{}`, and the test `{}`",
            got.layout.opencl_name(),
            expected.layout.rust_name
        ));
    }
    failure
}

/// The sum of the magnitudes of a row's operands. A NaN makes it sort last.
fn magnitude(columns: &[&Array], row: usize) -> f64 {
    let mut sum = 0.0;
    for column in columns {
        for leaf in &column.layout.leaves {
            sum += column.number(row, leaf).to_f64().abs();
        }
    }
    sum.abs()
}
