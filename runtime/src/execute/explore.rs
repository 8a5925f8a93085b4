//! Walking through the cases of one test, within its budget, until one fails.

use super::budget::Budget;
use super::case::{CaseEnd, CaseRunner, FailedCase};
use super::idle::Idle;
use super::job::{Job, Purpose};
use super::outcome::{Outcome, Verdict};
use super::shrink::{shrink, shrink_crash};
use super::siblings;
use super::test::{Environment, Test};
use crate::compare::set_listed_by_assertions;
use crate::declare::TestFunction;
use crate::failure::{Failure, Kind};
use crate::files::file_name;
use crate::generate::{Space, plan_cases};
use crate::npy;

use crate::progress::Progress;
use crate::text::counted;
use std::rc::Rc;
use std::time::Instant;

/// Runs one job.
pub fn execute(
    function: &TestFunction,
    job: &Job,
    environment: &Environment,
    progress: Rc<Progress>,
) -> Outcome {
    set_listed_by_assertions(environment.settings.listed);
    let test = Test::new(function, job, environment, progress);
    let mut runner = CaseRunner::new(&test);
    let space = runner.space();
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
        let failure = runner
            .tally
            .conclude()
            .or_else(|| passes_idle_kernel(runner));
        return failure.map_or(Verdict::Passed, Verdict::from);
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

/// The failure of a test that a kernel which does nothing would pass, as it would all the other
/// tests of the function.
fn passes_idle_kernel(runner: &CaseRunner) -> Option<Failure> {
    let Test {
        job, environment, ..
    } = runner.test;
    let tally = &runner.tally;
    if tally.idle == Idle::Noticed {
        environment.telling.borrow_mut().insert(job.function);
    }
    if !matches!(job.purpose, Purpose::Check | Purpose::ListMutants) {
        return None;
    }
    let failure = tally.idle.failure(tally.intent?)?;
    if environment.telling.borrow().contains(&job.function) || siblings::any_notices(runner.test) {
        environment.telling.borrow_mut().insert(job.function);
        return None;
    }
    Some(failure)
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
