//! Running one test, inside a worker, to one [`Outcome`]. Nothing here prints.
//!
//! `explore` chooses the cases within a `budget`, `case` runs each, and `shrink` reduces one that
//! fails. `evaluation` hands a case to the form of its test: `declarative` for a kernel with a
//! `source`, `accuracy` for a `function`, and `imperative` for a test with host code. Once all
//! cases have passed, `vacuity` says whether they have checked anything.

mod accuracy;
mod binding;
mod body;
mod budget;
mod case;
mod chosen;
mod declarative;
mod evaluation;
mod expected;
mod explore;
mod imperative;
mod job;
mod launches;
mod nudge;
mod python;
mod recording;
mod shrink;
mod siblings;
mod steer;
mod test;
#[cfg(test)]
mod tests;
mod timing;
mod vacuity;

use crate::compare::set_listed_by_assertions;
use crate::declare::TestFunction;
use crate::failure::Failure;
use crate::progress::Progress;
use case::{CaseEnd, CaseRunner};
use explore::explore;
use shrink::shrink_crash;
use std::rc::Rc;
use test::TestContext;

pub use job::{Job, Outcome, Purpose, Settings, Verdict, Worst};
pub use recording::{RecordedCase, RecordedResult, Recording, Reference};
pub use shrink::SHRINK_TIME;
pub use test::Environment;
pub use timing::{Times, Timing};

/// Runs one job.
pub fn execute(
    function: &TestFunction,
    job: &Job,
    environment: &Environment,
    progress: Rc<Progress>,
) -> Outcome {
    set_listed_by_assertions(environment.settings.listed);

    let test = TestContext::new(function, job, environment, progress);
    let mut outcome = run_job(&test);
    // The counts are taken after every job, because the next test may use the same program.
    if let Some(session) = test
        .session
        .as_ref()
        .filter(|_| test.capabilities.counts_lines)
    {
        (outcome.coverage, outcome.sources) = session.take_coverage(&function.path());
        outcome.sources.retain(|_, _| environment.settings.coverage);
    }
    outcome
}

fn run_job(test: &TestContext) -> Outcome {
    let TestContext {
        function,
        job,
        environment,
        ..
    } = test;
    let mut runner = CaseRunner::new(test);
    if let Purpose::Export(request) = &job.purpose {
        return match runner.run_again(&request.case) {
            CaseEnd::Passed { .. } => Verdict::Passed.into(),
            CaseEnd::Failed(failed) => failed.failure.into(),
            CaseEnd::Unsupported(reason) => Failure::setup(reason).into(),
            _ => Failure::setup("its case cannot be made again").into(),
        };
    }
    if let Purpose::Time(case) | Purpose::Replay(case) = &job.purpose {
        let verdict = match runner.run_again(case) {
            CaseEnd::Passed { .. } => Verdict::Passed,
            CaseEnd::Failed(failed) => failed.failure.into(),
            CaseEnd::Unsupported(reason) => Verdict::Ignored(reason),
            _ => Verdict::Ignored("its case cannot be made again".to_owned()),
        };
        return runner.into_outcome(verdict);
    }
    let mut space = runner.space();
    if let Purpose::ShrinkCrash(fatal) = &job.purpose {
        if let Some(choice) = &environment.settings.case {
            runner.fixed_sizes = choice.sizes_for(function.sizes).unwrap_or_default();
        }
        shrink_crash(&mut runner, &space, fatal);
        return Verdict::Passed.into();
    }
    let verdict = match &job.purpose {
        Purpose::Try(case) => explore::try_case(&mut runner, &space, case),
        _ => explore(&mut runner, &mut space).unwrap_or_else(Verdict::from),
    };
    let mut outcome = runner.into_outcome(verdict);

    let Some(session) = &test.session else {
        return outcome;
    };
    if let Verdict::Passed = outcome.verdict
        && let Err(error) = session.context.confirm_findings()
    {
        outcome.verdict = error.into_failure().into();
    }
    if let (Purpose::ListMutants, Verdict::Passed) = (&job.purpose, &outcome.verdict) {
        match session.mutants() {
            Ok(mutants) => outcome.mutants = mutants,
            Err(error) => outcome.verdict = error.into_failure().into(),
        }
    }
    outcome.may_need_earlier_cases = outcome.failed_case.is_some()
        && session
            .first_kernels()
            .iter()
            .any(|kernel| kernel.may_leave_uninitialised());
    outcome.warnings.extend(session.take_warnings());
    outcome.tainted = session.context.is_tainted();
    outcome
}
