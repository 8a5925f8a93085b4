//! Asking about the other tests of the same function, without launching their kernels.
//!
//! The test of saxpy with `a = 0` would pass a kernel that does nothing, and is sound because
//! another test of the function would not. A verdict must not depend on which tests a filter
//! selects, so the others are evaluated here.

use super::case::{CaseEnd, CaseRunner};
use super::job::{Job, Purpose};
use super::test::TestContext;
use crate::generate::{CaseId, plan_cases};

/// If a test has more siblings than this, one of them is taken to check each result.
const MOST_TESTS: usize = 64;

/// The jobs that evaluate the function's other tests. It is `None` if they cannot be listed.
fn sibling_jobs(test: &TestContext) -> Option<Vec<Job>> {
    let mut jobs = Vec::new();
    for (variant, list) in test.function.list().into_iter().enumerate() {
        for combination in list.ok()? {
            if (variant, &combination.picks) != (test.job.variant, &test.job.picks) {
                jobs.push(Job {
                    variant,
                    picks: combination.picks,
                    finite_only: combination.needs.finite_only,
                    purpose: Purpose::ComputeOnly,
                    ..test.job.clone()
                });
            }
        }
    }
    Some(jobs)
}

/// Whether a case's sizes lie in the ranges of another test of the function, or might.
pub fn any_has_room_for(test: &TestContext, case: &CaseId) -> bool {
    let Some(siblings) = sibling_jobs(test) else {
        return true;
    };
    siblings.iter().any(|job| {
        let sibling = test.with_job(job);
        CaseRunner::new(&sibling)
            .size_out_of_range(&case.sizes)
            .is_none()
    })
}

/// Whether another test of the function would notice a kernel that leaves `result` alone, or might.
pub fn any_notices(test: &TestContext, result: &str) -> bool {
    let Some(siblings) = sibling_jobs(test) else {
        return true;
    };
    if siblings.is_empty() {
        return false;
    }
    // Only its own launch could give the expected results of a test against recorded ones.
    if siblings.len() > MOST_TESTS || !test.job.reference.is_computed() {
        return true;
    }
    siblings.iter().any(|job| notices(test, job, result))
}

/// Whether the test of `job` would notice a kernel that leaves `result` alone, or might.
fn notices(test: &TestContext, job: &Job, result: &str) -> bool {
    let sibling = test.with_job(job);
    let mut runner = CaseRunner::new(&sibling);
    let space = runner.space();
    for planned in plan_cases(&space, sibling.effort, sibling.stream) {
        if runner.outcome.cases > 0 && planned.id.volume() > sibling.effort.budget() {
            break;
        }
        match runner.run_once(&planned.id) {
            CaseEnd::Passed { .. } if runner.tally.notices(result) => return true,
            CaseEnd::Passed { .. } => runner.outcome.cases += 1,
            CaseEnd::Failed(_) | CaseEnd::Unsupported(_) => return true,
            _ => {}
        }
    }
    false
}
