//! `--export`: asking a worker to write a failed test's case as a C program.

use super::device_sets::DeviceSetId;
use super::dispatch::{self, Task};
use super::finished::Finished;
use super::lease::Lease;
use super::runner::Runner;
use crate::declare::Form;
use crate::execute::{Purpose, Verdict};
use crate::export::ExportRequest;
use crate::failure::{Kind, Label};
use crate::files::file_name;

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
