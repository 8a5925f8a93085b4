//! Helping the user to see a failure again: checking its `rerun:` line, and `--export`.
//!
//! A kernel that reads an uninitialised variable sees what earlier launches left behind, so the
//! case that showed it can pass in a new process.

use crate::declare::Form;
use crate::execute::{Purpose, Verdict};
use crate::export::ExportRequest;
use crate::failure::{Hint, Kind, Label};
use crate::files::file_name;
use crate::generate::CaseChoice;
use crate::run::plan::device_sets::DeviceSetId;
use crate::run::plan::suite::Finished;
use crate::run::runner::Runner;
use crate::run::schedule::dispatch;
use crate::run::schedule::dispatch::Task;
use crate::run::schedule::lease::Lease;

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

/// Adds the folder of the export to the test's failure, or else the reason why there is none.
pub fn export(runner: &Runner, device_set: DeviceSetId, task: &Task, finished: &mut Finished) {
    let (Some(parent), Verdict::Failed(failure)) =
        (&runner.config.export, &mut finished.outcome.verdict)
    else {
        return;
    };
    let is_about_a_kernel = failure.kind == Kind::Build || !failure.is_mistake_in_test();
    let (Some(case), Form::Kernel, true) = (
        &finished.outcome.failed_case,
        task.instance.function().form,
        is_about_a_kernel,
    ) else {
        finished.outcome.warnings.push(format!(
            "{} is not exported: that takes a test with a `source` whose kernel fails in some case",
            task.name
        ));
        return;
    };
    let folder = parent.join(file_name(&format!(
        "{}::{}",
        runner.config.target.crate_name, task.name
    )));
    let request = ExportRequest {
        case: case.clone(),
        failure: (**failure).clone(),
        folder: folder.clone().into(),
    };
    let task = Task {
        purpose: Purpose::Export(Box::new(request)),
        timeout: task.timeout.max(runner.config.timeout(None)),
        ..*task
    };
    let line = match dispatch::run(&mut Lease::new(runner, device_set), &task, &mut ()).failure() {
        None => folder.display().to_string(),
        Some(failure) => format!("none: {}", failure.headline),
    };
    failure.facts.push((Label::Export, line));
}
