//! Making sure that a failure's `rerun:` line fails too.
//!
//! A kernel that reads an uninitialised variable sees what earlier launches left behind, so the case
//! that showed it can pass in a new process.

use super::dispatch::{self, Task};
use super::finished::Finished;
use super::lease::Lease;

use crate::execute::{Purpose, Verdict};
use crate::failure::{Hint, Kind};
use crate::generate::CaseChoice;

/// Runs the case of a mismatch alone. If it passes there, the failure names no case to rerun.
pub fn confirm_case(lease: &mut Lease, task: &Task, finished: &mut Finished) {
    let config = &lease.runner.config;
    let (Verdict::Failed(failure), Some(case)) =
        (&mut finished.outcome.verdict, &finished.outcome.failed_case)
    else {
        return;
    };
    let ran_alone = config.in_process || matches!(config.case, Some(CaseChoice::One(_)));
    let finds_uninitialised = lease.runner.device_sets[lease.device_set]
        .capabilities()
        .can_show(Kind::Uninitialised);
    if failure.kind != Kind::Mismatch
        || !finished.outcome.may_need_earlier_cases
        || ran_alone
        || finds_uninitialised
    {
        return;
    }
    let replay = Task {
        purpose: Purpose::Replay(case.clone()),
        ..*task
    };
    if let Verdict::Passed = dispatch::run(lease, &replay, &mut ()).outcome.verdict {
        finished.outcome.failed_case = None;
        if !failure.hints.contains(&Hint::LikelyRace) {
            failure.hints.push(Hint::NeedsEarlierCases);
        }
    }
}
