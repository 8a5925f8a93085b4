//! The cases that the user names: with `--case`, and with `regressions`.

use super::case::CaseRunner;
use super::siblings;
use crate::failure::Failure;
use crate::generate::{CaseChoice, CaseId, CaseWord, SizeRange, Space};

/// Narrows the test to what `--case` asks for. If that is one case, it is returned.
pub fn apply_choice(
    runner: &mut CaseRunner,
    space: &mut Space,
    choice: &CaseChoice,
) -> Result<Option<CaseId>, Failure> {
    let names = runner.test.function.sizes;
    if let CaseChoice::One(word) = choice {
        return fitted(runner, word).map(Some);
    }
    runner.fixed_sizes = choice.sizes_for(names).unwrap_or_default();
    for (axis, fixed) in runner.fixed_sizes.iter_mut().enumerate() {
        let range = &mut space.ranges[axis];
        let Some(size) = *fixed else {
            continue;
        };
        if runner.test.settings.time && size > range.high && size.is_multiple_of(range.step) {
            runner.sizes_to_time.push((axis, size));
            *fixed = None;
            continue;
        }
        if range.fit(size) != size {
            return Err(outside_range(names[axis], size, *range));
        }
        (range.low, range.high) = (size, size);
    }
    Ok(None)
}

/// The test's regressions, less those that are for other tests of its function.
pub fn regressions(runner: &mut CaseRunner) -> Result<Vec<CaseId>, Failure> {
    let test = runner.test;
    let mut cases = Vec::new();
    for word in &test.job.regressions {
        let failure = match fitted(runner, word) {
            Ok(case) => {
                cases.push(case);
                continue;
            }
            Err(failure) => failure,
        };
        let key = (test.job.function, word.to_string());
        let mut known = test.environment.fitting_regressions.borrow_mut();
        let case = word.case_for(test.function.sizes);
        if !known.contains(&key)
            && !case.is_some_and(|case| siblings::any_has_room_for(test, &case))
        {
            let headline = format!(
                "the regression `{word}` fits no test of this function: {}",
                failure.headline
            );
            return Err(
                Failure::setup(headline).hint("remove it, or give the test the sizes that it had")
            );
        }
        known.insert(key);
    }
    Ok(cases)
}

/// The case that a word names, if the test has its sizes and they are in range.
fn fitted(runner: &mut CaseRunner, word: &CaseWord) -> Result<CaseId, Failure> {
    let names = runner.test.function.sizes;
    let Some(case) = word.case_for(names) else {
        return Err(Failure::setup(format!(
            "the test has other sizes ({})",
            names.join(", ")
        )));
    };
    match runner.size_out_of_range(&case.sizes) {
        None => Ok(case),
        Some((axis, Some(range))) => Err(outside_range(names[axis], case.sizes[axis], range)),
        Some((_, None)) => Err(Failure::setup(
            "the test's ranges and `assume` rule out its sizes",
        )),
    }
}

fn outside_range(name: &str, size: u64, range: SizeRange) -> Failure {
    let SizeRange { low, high, step } = range;
    let step = if step > 1 {
        format!(", step = {step}")
    } else {
        String::new()
    };
    Failure::setup(format!(
        "{name} = {size} is outside its range, `#[sizes({low}..={high}{step})]`"
    ))
}
