//! Functions, their listed values and the devices, crossed into named tests.

use super::config::Config;
use super::devices::{self, Inventory};
use super::expect;
use crate::declare::{
    Combination, Form, KnownFailure, Listing, ReferenceKind, TestFunction, functions,
};
use crate::device::DeviceInfo;
use crate::execute::Verdict;
use crate::failure::catch;
use crate::failure::{Failure, Kind, Result};
use crate::generate::Rng;
use crate::worker::Worker;
use std::sync::Arc;

/// One combination of a function's types and listed values.
pub struct Subject {
    pub record: usize,
    pub variant: usize,
    /// The name of its tests, less the device.
    pub key: String,
    pub row: Combination,
    /// For a test against kept results: the lanes that can run it.
    pub peers: Vec<usize>,
}

pub enum Course {
    Run {
        subject: Arc<Subject>,
        lane: usize,
        known: Vec<KnownFailure>,
    },
    /// The verdict needs no worker.
    Decided(Verdict),
}

pub struct Test {
    pub name: String,
    /// The label of its device or platform, or `host`.
    pub place: String,
    pub record: Option<&'static TestFunction>,
    pub course: Course,
}

impl Test {
    fn decided(
        name: String,
        place: &str,
        record: Option<&'static TestFunction>,
        verdict: impl Into<Verdict>,
    ) -> Self {
        Self {
            name,
            place: place.to_owned(),
            record,
            course: Course::Decided(verdict.into()),
        }
    }

    /// The name less the device.
    pub fn key(&self) -> &str {
        self.name
            .strip_suffix(&self.place)
            .and_then(|rest| rest.strip_suffix("::on_"))
            .unwrap_or(&self.name)
    }

    /// Whether libtest would call it ignored.
    pub fn is_ignored(&self) -> bool {
        self.record.is_some_and(|record| record.ignore.is_some())
            || matches!(self.course, Course::Decided(Verdict::Ignored(_)))
    }
}

#[derive(Default)]
pub struct Suite {
    pub tests: Vec<Test>,
    pub filtered_out: usize,
    /// The devices that one worker opens together. The host's lane has none.
    pub lanes: Vec<Vec<DeviceInfo>>,
    pub devices: Vec<DeviceInfo>,
}

const HOST: &str = "host";
const NO_DEVICE: &str = "no-device";

/// Also gives the workers that have loaded the drivers, and can go on to run tests.
pub fn make(config: &Config) -> Result<(Suite, Vec<Worker>)> {
    // nextest starts a process for each test, so listing the others there would be quadratic.
    let one_by_one = config.under_nextest && config.libtest.exact && !config.libtest.list;
    let is_named = |record: &TestFunction| {
        config
            .filters()
            .iter()
            .any(|name| names_test_of(name, record))
    };
    let wanted: Vec<_> = functions()
        .iter()
        .copied()
        .enumerate()
        .filter(|(_, record)| !one_by_one || is_named(record))
        .collect();
    let needs_devices = wanted.iter().any(|(_, record)| record.form != Form::Host)
        || (one_by_one && wanted.is_empty());
    // Loading the drivers is much of a short run, so a second worker does it beside the first.
    let wants_two =
        wanted.len() > 1 && config.threads() > 1 && !config.libtest.list && !config.libtest.exact;
    let second = (needs_devices && wants_two)
        .then(devices::start_scout)
        .flatten();
    let (inventory, scout) = if needs_devices {
        Inventory::take(config)?
    } else {
        Default::default()
    };
    let scouts = scout.map_or_else(Vec::new, |first| {
        second.into_iter().chain([first]).collect()
    });
    let mut planner = Planner {
        plan: Suite {
            devices: inventory.select(config)?,
            ..Suite::default()
        },
        absence: Verdict::Passed,
    };
    planner.absence = match config.allow_no_device {
        true => Verdict::Ignored("no OpenCL device".to_owned()),
        false => inventory.none_selected(config).into(),
    };
    wanted
        .into_iter()
        .for_each(|(position, record)| planner.add_function(position, record));
    let mut plan = planner.plan;
    for (driver, failure) in inventory.broken {
        if !config.libtest.list {
            eprintln!(
                "warning: the OpenCL driver `{driver}` is left out: {}",
                failure.headline
            );
        }
        if config.selector().is_none() {
            plan.tests.push(Test::decided(
                format!("opencl_driver::{driver}"),
                HOST,
                None,
                failure,
            ));
        }
    }
    if config.libtest.exact && !config.libtest.list {
        plan.add_vanished(config);
    }
    plan.filter(config);
    Ok((plan, scouts))
}

fn names_test_of(name: &str, record: &TestFunction) -> bool {
    name.strip_prefix(&record.path())
        .is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

struct Planner {
    plan: Suite,
    /// The verdict of a device test when there is no device.
    absence: Verdict,
}

impl Planner {
    fn lane(&mut self, devices: &[DeviceInfo]) -> usize {
        let lanes = &mut self.plan.lanes;
        lanes
            .iter()
            .position(|known| known == devices)
            .unwrap_or_else(|| {
                lanes.push(devices.to_vec());
                lanes.len() - 1
            })
    }

    /// The label and the lane of everywhere that this form runs.
    fn places(&mut self, form: Form) -> Vec<(String, usize)> {
        let devices = self.plan.devices.clone();
        match form {
            Form::Host => vec![(HOST.to_owned(), self.lane(&[]))],
            Form::Platform => devices
                .chunk_by(|a, b| a.index.0 == b.index.0)
                .map(|all| (all[0].platform.clone(), self.lane(all)))
                .collect(),
            _ => devices
                .chunks(1)
                .map(|one| (one[0].label.clone(), self.lane(one)))
                .collect(),
        }
    }

    fn add_function(&mut self, position: usize, record: &'static TestFunction) {
        let (path, places, before) = (
            record.path(),
            self.places(record.form),
            self.plan.tests.len(),
        );
        for (variant, declared) in record.variants.iter().enumerate() {
            let mut listing = Listing::default();
            let listed = catch(|| (declared.list)(&mut listing)).and_then(|()| {
                listing.rows.into_iter().try_for_each(|row| {
                    let key = format!("{path}{}{}", declared.label, row.label);
                    self.add_subject(
                        Subject {
                            record: position,
                            variant,
                            key,
                            row,
                            peers: Vec::new(),
                        },
                        record,
                        &places,
                    )
                })
            });
            if let Err(error) = listed {
                self.plan.tests.push(Test::decided(
                    format!("{path}{}", declared.label),
                    HOST,
                    Some(record),
                    error.into_failure(),
                ));
            }
        }
        if self.plan.tests.len() == before {
            let failure = Failure::new(
                Kind::Vacuous,
                "no test is left: a list of values is empty, or `assume` removes every combination",
            );
            self.plan
                .tests
                .push(Test::decided(path, HOST, Some(record), failure));
        }
    }

    fn add_subject(
        &mut self,
        mut subject: Subject,
        record: &'static TestFunction,
        places: &[(String, usize)],
    ) -> Result {
        let name = |key: &str, place: &str| {
            if record.form == Form::Host {
                key.to_owned()
            } else {
                format!("{key}::on_{place}")
            }
        };
        if places.is_empty() {
            self.plan.tests.push(Test::decided(
                name(&subject.key, NO_DEVICE),
                NO_DEVICE,
                Some(record),
                self.absence.clone(),
            ));
        }
        let admit = |(_, lane): &(String, usize)| {
            expect::admit(&subject.row.needs, &self.plan.lanes[*lane])
        };
        let admissions = places.iter().map(admit).collect::<Result<Vec<_>>>()?;
        if record.reference != ReferenceKind::Body {
            // A device that is known to fail is no reference for the others.
            let sound = places
                .iter()
                .zip(&admissions)
                .filter(|(_, admission)| admission.as_ref().is_ok_and(Vec::is_empty));
            subject.peers = sound.map(|((_, lane), _)| *lane).collect();
        }
        let subject = Arc::new(subject);
        for ((place, lane), admission) in places.iter().zip(admissions) {
            let course = match admission {
                Ok(known) => Course::Run {
                    subject: subject.clone(),
                    lane: *lane,
                    known,
                },
                Err(reason) => Course::Decided(Verdict::Ignored(reason)),
            };
            self.plan.tests.push(Test {
                name: name(&subject.key, place),
                place: place.clone(),
                record: Some(record),
                course,
            });
        }
        Ok(())
    }
}

impl Suite {
    /// An exact name that is no longer listed would otherwise run nothing and pass.
    fn add_vanished(&mut self, config: &Config) {
        for name in config.filters() {
            let place = name.rsplit_once("::on_").map(|(_, place)| place);
            let record = functions()
                .iter()
                .copied()
                .find(|record| names_test_of(name, record));
            // `cargo test` passes the same name to every target, and it may be another's.
            let is_ours = config.under_nextest || (record.is_some() && place.is_some());
            if is_ours && self.tests.iter().all(|test| test.name != *name) {
                let labels: Vec<_> = self
                    .devices
                    .iter()
                    .map(|device| device.label.as_str())
                    .collect();
                let headline = match place.filter(|place| !labels.contains(place)) {
                    Some(place) => format!(
                        "the device `{place}` has gone, or is not selected, so `{name}` cannot run"
                    ),
                    None => format!("there is no test `{name}`"),
                };
                let failure = Failure::setup(headline).fact(
                    crate::failure::Label::Devices,
                    if labels.is_empty() {
                        "none".to_owned()
                    } else {
                        labels.join(", ")
                    },
                );
                self.tests.push(Test::decided(
                    name.clone(),
                    place.unwrap_or(HOST),
                    record,
                    failure,
                ));
            }
        }
    }

    fn filter(&mut self, config: &Config) {
        let (flags, listed) = (&config.libtest, self.tests.len());
        let is_excluded =
            |record: &TestFunction| config.exclude_should_panic && record.should_panic.is_some();
        self.tests.retain(|test| {
            config.selects(&test.name)
                && (!flags.ignored || test.is_ignored())
                && !test.record.is_some_and(is_excluded)
        });
        self.filtered_out = listed - self.tests.len();
        for test in &mut self.tests {
            let ignore = test
                .record
                .and_then(|record| record.ignore)
                .filter(|_| !flags.ignored && !flags.include_ignored);
            if let Some(reason) = ignore.or(flags.bench.then_some("")) {
                test.course = Course::Decided(Verdict::Ignored(reason.to_owned()));
            }
        }
        if let Some(seed) = config.shuffle_seed {
            Rng::new(seed).shuffle(&mut self.tests);
        }
    }
}
