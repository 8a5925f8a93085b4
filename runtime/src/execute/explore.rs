//! Walking through the cases of one test, within its budget, until one fails.

use super::budget::Budget;
use super::case::{CaseEnd, CaseRunner, FailedCase};
use super::job::{Job, Purpose, Settings};
use super::outcome::{Outcome, Verdict};
use super::shrink::{shrink, shrink_crash};
use super::test::Test;
use crate::compare::set_listed_by_assertions;
use crate::declare::TestFunction;
use crate::failure::{Failure, Kind};
use crate::files::file_name;
use crate::generate::{SizeRange, Space, plan_cases};
use crate::npy;
use crate::opencl::Context;
use crate::progress::Progress;
use crate::text::counted;
use std::rc::Rc;
use std::time::Instant;

/// Runs one job. `context` is absent for a test that has no device.
pub fn execute(
    function: &TestFunction,
    job: &Job,
    settings: &Settings,
    context: Option<&Rc<Context>>,
    progress: Progress,
) -> Outcome {
    set_listed_by_assertions(settings.listed);
    let test = Test::new(function, job, settings, context, progress);
    let mut runner = CaseRunner::new(&test);
    let space = Space {
        ranges: size_ranges(&mut runner),
        groups: job.group_sizes.clone(),
        random: function.random,
        random_scalars: function.random_scalars,
    };
    if let Purpose::ShrinkCrash(fatal) = &job.purpose {
        shrink_crash(&mut runner, &space, fatal);
        return Verdict::Passed.into();
    }
    let verdict = explore(&mut runner, &space);
    let mut outcome = runner.into_outcome(verdict);

    let Some(session) = &test.session else {
        return outcome;
    };
    if let (Purpose::ListMutants, Verdict::Passed) = (&job.purpose, &outcome.verdict) {
        match session.mutants() {
            Ok(mutants) => outcome.mutants = mutants,
            Err(error) => outcome.verdict = error.into_failure().into(),
        }
    }
    outcome.warnings.extend(session.take_warnings());
    outcome.tainted = session.context.is_tainted();
    outcome
}

/// A range may name an earlier size, so the ranges are taken at both extremes and joined.
fn size_ranges(runner: &mut CaseRunner) -> Vec<SizeRange> {
    let count = runner.test.function.sizes;
    let mut joined: Vec<SizeRange> = Vec::new();
    if count == 0 {
        return joined;
    }
    for extreme in [0, u64::MAX] {
        for (axis, range) in runner
            .ranges_at(vec![extreme; count])
            .into_iter()
            .enumerate()
        {
            let Some(known) = joined.get_mut(axis) else {
                joined.push(range);
                continue;
            };
            known.low = known.low.min(range.low);
            known.high = known.high.max(range.high);
            if known.step != range.step {
                known.step = 1;
            }
        }
    }
    // If neither extreme can be evaluated, any range will do, and the first case says why.
    joined.resize(
        count,
        SizeRange {
            low: 0,
            high: 4096,
            step: 1,
        },
    );
    joined
}

fn explore(runner: &mut CaseRunner, space: &Space) -> Verdict {
    let test = runner.test;
    let mut budget = Budget::new(test.effort, deadline(test));
    let mut discarded = 0;
    let mut unsupported = None;
    for planned in plan_cases(space, test.effort, test.stream) {
        if !budget.allows(&planned) {
            continue;
        }
        match runner.run_once(&planned.id) {
            CaseEnd::Passed { work } => {
                budget.charge(&planned, work);
                runner.outcome.cases += 1;
            }
            CaseEnd::Failed(failed) => return report(runner, space, *failed).into(),
            CaseEnd::Discarded => discarded += 1,
            CaseEnd::Unsupported(reason) => unsupported = Some(reason),
            CaseEnd::Skipped => {}
        }
    }
    if runner.outcome.cases > 0 {
        return runner
            .tally
            .conclude()
            .map_or(Verdict::Passed, Verdict::from);
    }
    if let Some(reason) = unsupported {
        return Verdict::Ignored(reason);
    }
    let tried = counted(discarded, "case");
    Failure::new(
        Kind::Vacuous,
        format!("nothing ran: `assume` discarded every case ({tried} tried)"),
    )
    .hint("loosen the assumption, or make the sizes meet it, as `#[sizes(.., step = 4)]` does")
    .into()
}

/// When a slow device stops running cases that are not essential. Results that are kept must not
/// depend on the machine's speed, so those tests have no deadline.
fn deadline(test: &Test) -> Option<Instant> {
    if test.effort.thorough || !test.job.reference.is_computed() {
        return None;
    }
    Some(Instant::now() + test.capabilities.slow?.time)
}

/// Shrinks a failure, and saves its buffers for the report.
fn report(runner: &mut CaseRunner, space: &Space, failed: FailedCase) -> Failure {
    let FailedCase {
        failure, buffers, ..
    } = shrink(runner, space, failed);
    let test = runner.test;
    let Some(report) = test
        .settings
        .report
        .as_ref()
        .filter(|_| test.explains_failures())
    else {
        return failure;
    };
    let folder = format!(
        "buffers/{}/{}",
        file_name(&test.settings.suite),
        file_name(&test.job.name)
    );
    for (name, array) in buffers {
        let file = format!("{folder}/{name}.npy");
        match npy::save(&report.join(&file), &array) {
            Ok(()) => runner.outcome.files.push(file),
            Err(error) => runner.outcome.warnings.push(format!(
                "cannot save buffers in the report folder {}: {error}",
                report.display()
            )),
        }
    }
    failure
}
