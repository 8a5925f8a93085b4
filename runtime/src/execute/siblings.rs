//! Looking at the other tests of a function, when one of them would pass a kernel that does nothing.
//!
//! The row `a = 0` of saxpy is such a test, and it is honest because another row is not. The verdict
//! must not depend on which tests a filter selects, so the others' references are computed here.
//! Their kernels are not launched.

use super::case::{CaseEnd, CaseRunner};
use super::idle::Idle;
use super::job::{Job, Purpose};
use super::test::Test;
use crate::declare::{Combination, Listing};
use crate::failure::catch;
use crate::generate::plan_cases;

/// A function with more tests than this is given the benefit of the doubt.
const MOST_TESTS: usize = 64;

/// Whether another test of the function would notice an idle kernel, or might.
pub fn any_notices(test: &Test) -> bool {
    let mut siblings = Vec::new();
    for (variant, choice) in test.function.variants.iter().enumerate() {
        let mut listing = Listing::default();
        if catch(|| (choice.list)(&mut listing)).is_err() {
            return true;
        }
        for combination in listing.rows {
            if (variant, &combination.picks) != (test.job.variant, &test.job.picks) {
                siblings.push((variant, combination));
            }
        }
    }
    if siblings.is_empty() {
        return false;
    }
    // Only its own launch could give the expected results of a test against kept ones.
    if siblings.len() > MOST_TESTS || !test.job.reference.is_computed() {
        return true;
    }
    siblings
        .iter()
        .any(|(variant, combination)| notices(test, *variant, combination))
}

fn notices(test: &Test, variant: usize, combination: &Combination) -> bool {
    let job = Job {
        variant,
        picks: combination.picks.clone(),
        finite_only: combination.needs.finite_only,
        purpose: Purpose::ComputeOnly,
        ..test.job.clone()
    };
    let sibling = Test::new(test.function, &job, test.environment, test.progress.clone());
    let mut runner = CaseRunner::new(&sibling);
    let space = runner.space();
    for planned in plan_cases(&space, sibling.effort, sibling.stream) {
        if runner.outcome.cases > 0 && planned.id.volume() > sibling.effort.budget() {
            break;
        }
        match runner.run_once(&planned.id) {
            CaseEnd::Passed { .. } if runner.tally.idle == Idle::Noticed => return true,
            CaseEnd::Passed { .. } => runner.outcome.cases += 1,
            CaseEnd::Failed(_) | CaseEnd::Unsupported(_) => return true,
            _ => {}
        }
    }
    false
}
