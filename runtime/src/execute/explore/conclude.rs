//! The verdict at the end of an exploration: a failure that is shrunk, a test that has checked
//! nothing, or a pass with notes on what it has not reached.

use super::Explorer;
use crate::declare::ReferenceKind;
use crate::execute::case::{CaseRunner, FailedCase};
use crate::execute::job::{Purpose, Verdict};
use crate::execute::recording::Reference;
use crate::execute::shrink::shrink;
use crate::execute::siblings;
use crate::execute::test::TestContext;
use crate::execute::vacuity::NoOpEffect;
use crate::failure::{Failure, Kind};
use crate::files::file_name;
use crate::formats::npy;
use crate::generate::Space;
use crate::text::counted;
use std::path::Path;

impl Explorer<'_, '_> {
    /// The verdict of a test in which no case has failed.
    pub(super) fn conclude(self) -> Verdict {
        let runner = self.runner;
        runner.outcome.largest_case = self.largest.map(|(_, mut id)| {
            for &(axis, size) in &runner.sizes_to_time {
                id.sizes[axis] = size;
            }
            id
        });
        if runner.outcome.cases == 0 {
            return match self.unsupported {
                Some(reason) => Verdict::Ignored(reason),
                None => all_discarded(self.discarded.len()).into(),
            };
        }
        let vacuity = vacuity(runner);
        if let Some(failure) = vacuity.or(runner.tally.deferred.take()) {
            return failure.into();
        }
        let mut notes = Vec::from_iter(runner.outcome.note.take());
        // The simulator leaves the large sizes to a real device, if there is one.
        if !(runner.test.capabilities.is_abstract && runner.test.job.has_peers) {
            notes.extend(runner.reach.describe_shortfall(
                runner.test.function.sizes,
                &self.space.ranges,
                advice_on_reach(runner.test),
            ));
        }
        notes.extend(
            self.unsupported
                .map(|reason| format!("some cases could not run: {reason}")),
        );
        for &(axis, size) in runner
            .sizes_to_time
            .iter()
            .filter(|_| runner.test.capabilities.slow.is_none())
        {
            let name = runner.test.function.sizes[axis];
            notes.push(format!(
                "it is checked up to {name} = {}, and only timed at {size}",
                self.space.ranges[axis].high
            ));
        }
        runner.outcome.note = (!notes.is_empty()).then(|| notes.join("; "));
        Verdict::Passed
    }
}

/// The failure of a test whose cases have all passed, if they have checked nothing.
fn vacuity(runner: &CaseRunner) -> Option<Failure> {
    let test = runner.test;
    // The cases that `--case` picks out need not check anything between them. Sizes that are only
    // timed leave every case in.
    let only_names_sizes_to_time =
        !runner.sizes_to_time.is_empty() && runner.fixed_sizes.iter().all(Option::is_none);
    let is_narrowed =
        test.runs_one_case() || (test.settings.case.is_some() && !only_names_sizes_to_time);
    if is_narrowed || test.job.allowed.contains(&Kind::Vacuous) {
        return None;
    }
    runner.tally.vacuity().or_else(|| no_op_failure(runner))
}

fn all_discarded(tried: usize) -> Failure {
    let tried = counted(tried, "case");
    Failure::new(
        Kind::Vacuous,
        format!("nothing ran: `assume` discarded every case ({tried} tried)"),
    )
    .hint("loosen the assumption, or make the sizes meet it, as `#[sizes(.., step = 4)]` does")
}

fn advice_on_reach(test: &TestContext) -> &'static str {
    if test.function.reference == ReferenceKind::Snapshot {
        return "`#[values]` runs any size";
    }
    if test.effort.thorough {
        return "`--case NAME=SIZE` runs any size";
    }
    "`--thorough` goes further, and `--case NAME=SIZE` runs any size"
}

/// The failure of a test with a result that a kernel could leave alone, as it could in all the
/// other tests of the function.
fn no_op_failure(runner: &CaseRunner) -> Option<Failure> {
    let TestContext {
        job, environment, ..
    } = runner.test;
    // Without a reference, a run is only for its results or for a simulator's findings.
    if !matches!(job.purpose, Purpose::Check | Purpose::ListMutants)
        || matches!(job.reference, Reference::Unrecorded)
    {
        return None;
    }
    let intent = runner.tally.intent?;
    for (name, no_op) in runner.tally.no_op_results() {
        let key = (job.function, name);
        if let Some(failure) = no_op.failure(name, intent) {
            let is_known = environment.detects_no_op.borrow().contains(&key);
            if !is_known && !siblings::any_notices(runner.test, name) {
                return Some(failure);
            }
        } else if no_op != NoOpEffect::Noticed {
            continue;
        }
        // This test or another checks the result, so the rest need not ask again.
        environment.detects_no_op.borrow_mut().insert(key);
    }
    None
}

/// Shrinks a failure, and saves its buffers for the report.
pub fn shrink_and_save(runner: &mut CaseRunner, space: &Space, failed: FailedCase) -> Failure {
    let FailedCase {
        id,
        failure,
        buffers,
        ..
    } = shrink(runner, space, failed);
    runner.outcome.failed_case = Some(id);
    let test = runner.test;
    let Some(report) = test
        .settings
        .report
        .as_ref()
        .map(Path::new)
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
