//! Other devices for the tests that the simulator turns out not to be able to run.
//!
//! That shows only once a kernel has been built or launched there, so these tests are not listed.

use super::admission::{Admission, admit};
use super::device_sets::DeviceSetId;
use super::suite::{Action, Runnable, Test};
use crate::declare::{Form, languages};
use crate::run::runner::Runner;

/// The devices that stand in, in the order in which they are tried.
///
/// nextest cannot ignore a test that has started, and shows a pass unless it fails. So there a
/// real device runs the test, which makes that pass true.
pub fn devices(runner: &Runner) -> Vec<DeviceSetId> {
    let Runner {
        device_sets,
        config,
        ..
    } = runner;
    if config.in_process {
        return Vec::new();
    }
    let selected = languages()
        .into_iter()
        .flat_map(|language| device_sets.of_form(Form::Device, language));
    let real = selected.filter(|&id| config.runs_one_test() && !device_sets.is_abstract(id));
    device_sets.reserve.into_iter().chain(real).collect()
}

/// The same test on `device_set`, if `test` is the simulator's and that device can run it.
pub fn test_on(device_set: DeviceSetId, test: &Test, runner: &Runner) -> Option<Test> {
    let is_simulated = |runnable: &&Runnable| runner.device_sets.is_abstract(runnable.device_set);
    let instance = test.runnable().filter(is_simulated)?.instance.clone();
    let devices = Some(&runner.device_sets[device_set])
        .filter(|it| it.devices[0].language == instance.function().language)?;
    let Ok(Admission::Runs(known_failures)) =
        admit(&instance.combination.needs, devices, &runner.config)
    else {
        return None;
    };
    let device = devices.label(instance.function().form).to_owned();
    Some(Test {
        name: format!("{}::on_{device}", test.key),
        key: test.key.clone(),
        device,
        function: test.function,
        action: Action::Run(Runnable {
            instance,
            device_set,
            known_failures,
        }),
    })
}
