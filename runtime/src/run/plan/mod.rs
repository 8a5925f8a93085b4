//! Crossing functions, their listed values and the device sets into named tests.

mod admission;
pub mod device_list;
pub mod device_sets;
pub mod list_devices;
pub mod stand_in;
pub mod suite;

use super::config::Config;
use super::runner::Runner;
use crate::backend::BrokenDriver;
use crate::declare::{Combination, Form, ReferenceKind, TestFunction, functions};
use crate::device::LanguageKind;
use crate::execute::Verdict;
use crate::failure::{Failure, Kind, Label, Result, bail};
use crate::generate::{CaseChoice, CaseWord, Rng};
use admission::{Admission, admit};
use device_sets::{DeviceSetId, HOST};
use std::sync::Arc;
use suite::{Action, Instance, Runnable, Suite, Test};

/// What stands for the device in a test's name when there is none.
const NO_DEVICE: &str = "no-device";

/// The positions in the registry of the functions whose tests must be listed. nextest starts a
/// process for each test, so listing all of them there would be quadratic.
pub fn wanted_functions(config: &Config) -> Vec<usize> {
    let mut wanted = Vec::new();
    for (position, function) in functions().iter().enumerate() {
        if !config.runs_one_test()
            || config
                .filters()
                .iter()
                .any(|name| names_test_of(name, function))
        {
            wanted.push(position);
        }
    }
    wanted
}

fn names_test_of(name: &str, function: &TestFunction) -> bool {
    match name.strip_prefix(&function.path()) {
        Some(rest) => rest.is_empty() || rest.starts_with("::"),
        None => false,
    }
}

/// The tests of the `wanted` functions that the flags select.
pub fn plan(runner: &Runner, wanted: &[usize]) -> Result<Suite> {
    let config = &runner.config;
    let mut planner = Planner {
        runner,
        tests: Vec::new(),
    };
    for &function in wanted {
        planner.add_function(function);
    }
    planner.add_broken_drivers();
    if config.libtest.exact && !config.libtest.list {
        for name in config.filters() {
            planner.add_if_vanished(name);
        }
    }
    let mut suite = select(planner.tests, config);
    if let Some(choice) = &config.case {
        keep_tests_of_case(&mut suite, choice, config)?;
    }
    Ok(suite)
}

/// Leaves out the tests that lack the sizes which `--case` names.
fn keep_tests_of_case(suite: &mut Suite, choice: &CaseChoice, config: &Config) -> Result {
    let selected = suite.tests.len();
    suite.tests.retain(|test| {
        test.function
            .is_none_or(|function| choice.sizes_for(function.sizes).is_some())
    });
    suite.filtered_out += selected - suite.tests.len();
    if selected > 0 && suite.tests.is_empty() && !config.libtest.list {
        bail!("none of the selected tests has the `#[sizes]` that `--case` names");
    }
    Ok(())
}

struct Planner<'a> {
    runner: &'a Runner,
    tests: Vec<Test>,
}

impl Planner<'_> {
    /// Adds a test that fails without running, and has no device in its name.
    fn add_failure(
        &mut self,
        name: String,
        function: Option<&'static TestFunction>,
        failure: Failure,
    ) {
        self.tests.push(Test {
            key: name.clone(),
            name,
            device: HOST.to_owned(),
            function,
            action: Action::Decided(failure.into()),
        });
    }

    fn add_function(&mut self, position: usize) {
        let function = functions()[position];
        let before = self.tests.len();
        for (variant, list) in function.list().into_iter().enumerate() {
            let name = function.path() + function.variants[variant].label;
            if let Err(error) =
                list.and_then(|rows| self.add_variant(position, variant, &name, rows))
            {
                self.add_failure(name, Some(function), error.into_failure());
            }
        }
        if self.tests.len() == before {
            let headline =
                "no test is left: a list of values is empty, or `assume` removes every combination";
            self.add_failure(
                function.path(),
                Some(function),
                Failure::new(Kind::Vacuous, headline),
            );
        }
    }

    fn add_variant(
        &mut self,
        function: usize,
        variant: usize,
        name: &str,
        rows: Vec<Combination>,
    ) -> Result {
        for combination in rows {
            let key = format!("{name}{}", combination.label);
            let words = combination.needs.regressions.iter();
            let regressions: Result<_, _> = words.map(|word| CaseWord::parse(word)).collect();
            self.add_instance(Instance {
                regressions: regressions.map_err(Failure::setup)?,
                function,
                variant,
                combination,
                key,
                peers: Vec::new(),
            })?;
        }
        Ok(())
    }

    fn add_instance(&mut self, mut instance: Instance) -> Result {
        let function = instance.function();
        let device_sets = &self.runner.device_sets;
        let admissions = self.admissions(&instance)?;
        instance.peers = self.peers(function, &admissions);
        let lacking = self
            .runner
            .without_device
            .iter()
            .find(|(language, _)| *language == function.language);
        if let Some((_, verdict)) = lacking.filter(|_| function.form != Form::Host) {
            self.add_test(&instance, NO_DEVICE, Action::Decided(verdict.clone()));
        }
        let instance = Arc::new(instance);
        for (device_set, admission) in admissions {
            let action = match admission {
                Admission::Runs(known_failures) => Action::Run(Runnable {
                    instance: instance.clone(),
                    device_set,
                    known_failures,
                }),
                Admission::Ignored(reason) => Action::Decided(Verdict::Ignored(reason)),
            };
            self.add_test(
                &instance,
                device_sets[device_set].label(function.form),
                action,
            );
        }
        Ok(())
    }

    /// Each device set that gets a test of this instance, and whether that runs there.
    fn admissions(&self, instance: &Instance) -> Result<Vec<(DeviceSetId, Admission)>> {
        let Runner {
            device_sets,
            config,
            ..
        } = self.runner;
        let function = instance.function();
        let admit = |id| admit(&instance.combination.needs, &device_sets[id], config);
        let mut admissions = Vec::new();
        for id in device_sets.of_form(function.form, function.language) {
            admissions.push((id, admit(id)?));
        }
        // The simulator gives no values to compare with, so `against = devices` always gets the
        // reserve.
        let is_simulated = function.reference != ReferenceKind::Devices
            && admissions.iter().any(|(id, admission)| {
                device_sets.is_abstract(*id) && matches!(admission, Admission::Runs(_))
            });
        if let Some(reserve) = device_sets.reserve
            && function.form != Form::Host
            && function.language == LanguageKind::OpenCl
            && !is_simulated
            && let admission @ Admission::Runs(_) = admit(reserve)?
        {
            admissions.push((reserve, admission));
        }
        Ok(admissions)
    }

    /// The device sets whose results may serve as the reference of the others.
    fn peers(
        &self,
        function: &TestFunction,
        admissions: &[(DeviceSetId, Admission)],
    ) -> Vec<DeviceSetId> {
        let device_sets = &self.runner.device_sets;
        // Most machines have no GPU for CUDA, and there the simulator gives the recorded results.
        if function.language == LanguageKind::Cuda
            && admissions
                .iter()
                .all(|(id, _)| device_sets.is_abstract(*id))
        {
            return admissions.iter().map(|(id, _)| *id).collect();
        }
        let mut peers = Vec::new();
        for (id, admission) in admissions {
            // A device that is known to fail is no reference for the others.
            let should_pass = matches!(admission, Admission::Runs(known) if known.is_empty());
            if should_pass && !device_sets.is_abstract(*id) {
                peers.push(*id);
            }
        }
        peers
    }

    fn add_test(&mut self, instance: &Instance, device: &str, action: Action) {
        let function = instance.function();
        let key = instance.key.clone();
        let name = match function.form {
            Form::Host => key.clone(),
            _ => format!("{key}::on_{device}"),
        };
        self.tests.push(Test {
            name,
            key,
            device: device.to_owned(),
            function: Some(function),
            action,
        });
    }

    /// A driver that cannot be listed fails a test of its own, unless the user names the devices.
    fn add_broken_drivers(&mut self) {
        let config = &self.runner.config;
        for BrokenDriver {
            name,
            language,
            failure,
        } in &self.runner.broken_drivers
        {
            if !config.libtest.list {
                eprintln!(
                    "warning: the driver `{name}` is left out: {}",
                    failure.headline
                );
            }
            if config.selector().is_none() {
                let module = match language {
                    LanguageKind::OpenCl => "opencl_driver",
                    LanguageKind::Cuda | LanguageKind::Wgsl => "driver",
                };
                self.add_failure(format!("{module}::{name}"), None, failure.clone());
            }
        }
    }

    /// An exact name that is no longer listed would otherwise run nothing and pass.
    fn add_if_vanished(&mut self, name: &str) {
        let function = functions()
            .iter()
            .copied()
            .find(|function| names_test_of(name, function));
        let split = name.rsplit_once("::on_");
        // `cargo test` passes the same name to every target, and it may be another's.
        let is_ours = self.runner.config.under_nextest || (function.is_some() && split.is_some());
        if !is_ours || self.tests.iter().any(|test| test.answers_to(name)) {
            return;
        }
        let labels: Vec<&str> = self
            .runner
            .devices
            .iter()
            .map(|device| device.label.as_str())
            .collect();
        let (key, device) = split.unwrap_or((name, HOST));
        let headline = if split.is_none() || labels.contains(&device) {
            format!("there is no test `{name}`")
        } else {
            format!("the device `{device}` has gone, or is not selected, so `{name}` cannot run")
        };
        let labels = if labels.is_empty() {
            "none".to_owned()
        } else {
            labels.join(", ")
        };
        self.tests.push(Test {
            name: name.to_owned(),
            key: key.to_owned(),
            device: device.to_owned(),
            function,
            action: Action::Decided(Failure::setup(headline).fact(Label::Devices, labels).into()),
        });
    }
}

/// Applies libtest's flags for choosing, ignoring and ordering tests.
fn select(listed: Vec<Test>, config: &Config) -> Suite {
    let flags = &config.libtest;
    let mut suite = Suite::default();
    for mut test in listed {
        let should_panic = test
            .function
            .is_some_and(|function| function.should_panic.is_some());
        if !config.selects(&test)
            || (flags.ignored && !test.is_ignored())
            || (config.exclude_should_panic && should_panic)
        {
            suite.filtered_out += 1;
            continue;
        }
        if let Some(reason) = test.function.and_then(|function| function.ignore)
            && !flags.ignored
            && !flags.include_ignored
        {
            test.action = Action::Decided(Verdict::Ignored(reason.to_owned()));
        } else if flags.bench {
            test.action = Action::Decided(Verdict::Ignored(String::new()));
        }
        suite.tests.push(test);
    }
    if let Some(seed) = config.shuffle_seed {
        Rng::new(seed).shuffle(&mut suite.tests);
    }
    suite
}
