//! Getting one test run: a healthy worker, its references, and a verdict whatever the worker does.

use super::config::Config;
use super::plan::{Subject, Suite};
use super::{death, devices, snapshot};
use crate::declare::{ReferenceKind, functions};
use crate::device::DeviceInfo;
use crate::execute::{Job, Mode, Outcome, Recording, SHRINK_TIME, Verdict};
use crate::failure::{Failure, Kind};
use crate::progress::Stage;
use crate::source::Mutant;
use crate::sys::EXIT_MISALIGNED;
use crate::worker::{Death, Observer, Reply, Request, Trace, Worker};
use std::collections::{HashMap, HashSet};
use std::iter;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

/// A test's outcome with what the runner saw of it.
#[derive(Default)]
pub struct Finished {
    pub outcome: Outcome,
    /// Of the failing case, or of the whole test if it passed.
    pub output: String,
    /// Not counting builds and the start of a worker.
    pub busy: Duration,
}

impl<V: Into<Verdict>> From<V> for Finished {
    fn from(verdict: V) -> Self {
        Self {
            outcome: verdict.into().into(),
            ..Self::default()
        }
    }
}

/// One run of a test.
pub struct Errand<'a> {
    pub name: &'a str,
    pub subject: &'a Subject,
    pub lane: usize,
    pub timeout: Duration,
    pub mutant: Option<&'a Mutant>,
    /// Ask for the mutants of what it launches.
    pub survey: bool,
}

type Kept = Arc<OnceLock<Result<Recording, Failure>>>;

pub struct Dispatcher {
    pub config: Config,
    pub plan: Suite,
    /// They have loaded the drivers, and not yet opened a device.
    scouts: Mutex<Vec<Worker>>,
    idle: Mutex<Vec<(usize, Worker)>>,
    /// The results of a subject on a lane, made once for all the tests that compare with them.
    recordings: Mutex<HashMap<(String, usize), Kept>>,
    /// The functions whose kernels have needed fully aligned buffers on a lane.
    aligned: Mutex<HashSet<(usize, usize)>>,
}

pub fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// A worker with `devices` open. `scout` is used if it can be.
pub fn open(
    devices: &[DeviceInfo],
    config: &Config,
    scout: Option<Worker>,
) -> Result<Worker, Failure> {
    let attempt = |worker: std::io::Result<Worker>| {
        let mut worker = worker.map_err(death::unborn)?;
        let patience = config.timeout(None).max(Duration::from_secs(60));
        if worker.is_busy()
            && let (Err(death), trace) = worker.follow(patience, &mut ())
        {
            return Err(death::unanswered(Err(death), &trace, "loading the drivers"));
        }
        match worker.ask(
            &Request::Open(devices.to_vec(), config.settings()),
            patience,
        ) {
            (Ok(Reply::Opened), _) => Ok(worker),
            (other, trace) => Err(death::unanswered(other, &trace, "opening the device")),
        }
    };
    match (scout, devices.first()) {
        (Some(scout), _) => attempt(Ok(scout)),
        (None, None) => attempt(Worker::spawn(&[])),
        // Loading one driver is quicker than loading all, where the loader can be told to.
        (
            None,
            Some(DeviceInfo {
                library: Some(library),
                route,
                ..
            }),
        ) if route.is_empty() => attempt(Worker::spawn(&devices::only(library)))
            .or_else(|_| attempt(Worker::spawn(route))),
        (None, Some(device)) => attempt(Worker::spawn(&device.route)),
    }
}

/// A thread's hold on a worker of one lane, which is started when it is first needed.
pub struct Seat<'a> {
    dispatcher: &'a Dispatcher,
    lane: usize,
    worker: Option<Worker>,
    /// To be sent along with the next job.
    following: Vec<Job>,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        locked(&self.dispatcher.idle).extend(self.worker.take().map(|worker| (self.lane, worker)));
    }
}

impl Seat<'_> {
    fn worker(&mut self, fresh: bool) -> Result<&mut Worker, Failure> {
        let Dispatcher {
            config,
            plan,
            idle,
            scouts,
            ..
        } = self.dispatcher;
        if self.worker.is_none() && !fresh {
            let mut idle = locked(idle);
            self.worker = idle
                .iter()
                .rposition(|(lane, _)| *lane == self.lane)
                .map(|position| idle.remove(position).1);
        }
        // One that died with jobs waiting still has to tell us which of them killed it.
        let is_usable = |worker: &mut Worker| !fresh && (worker.is_busy() || worker.is_alive());
        let healthy = self.worker.take().take_if(is_usable);
        let devices = &plan.lanes[self.lane];
        let start = || {
            let scout = locked(scouts).pop_if(|_| {
                devices
                    .first()
                    .is_some_and(|device| device.route.is_empty())
            });
            open(devices, config, scout)
        };
        Ok(self.worker.insert(healthy.map_or_else(start, Ok)?))
    }

    /// The worker is kept only if it is still fit for another test.
    fn ask(
        &mut self,
        job: &Job,
        timeout: Duration,
        observer: &mut dyn Observer,
    ) -> (Result<Outcome, Death>, Trace, Duration) {
        let (isolate, following) = (
            functions()[job.record].isolate,
            std::mem::take(&mut self.following),
        );
        let worker = match self.worker(isolate) {
            Ok(worker) => worker,
            Err(failure) => return (Ok(failure.into()), Trace::default(), Duration::ZERO),
        };
        let started = Instant::now();
        if !worker.is_busy() {
            iter::once(job.clone())
                .chain(following)
                .for_each(|job| worker.send(&Request::Run(Box::new(job))));
        }
        let (answer, trace) = worker.follow(timeout, observer);
        let busy = started.elapsed().saturating_sub(trace.building);
        let answer = answer.map(|reply| match reply {
            Reply::Outcome(outcome) => *outcome,
            other => Outcome {
                tainted: true,
                ..death::unanswered(Ok(other), &trace, "running the test").into()
            },
        });
        if isolate || !answer.as_ref().is_ok_and(|outcome| !outcome.tainted) {
            self.worker = None;
        }
        (answer, trace, busy)
    }

    /// Promises that exactly these errands are run next, in order, so that the worker need not wait
    /// between them. If it dies, the rest are sent to its successor one by one.
    pub fn expect(&mut self, errands: &[Errand]) {
        let needs_no_other_run = |errand: &Errand| {
            let record = functions()[errand.subject.record];
            record.reference == ReferenceKind::Body && !record.isolate
        };
        if errands.iter().all(needs_no_other_run) {
            self.following = errands
                .iter()
                .skip(1)
                .map(|errand| self.job(errand, Mode::Check))
                .collect();
        }
    }

    pub fn run(&mut self, errand: &Errand, observer: &mut dyn Observer) -> Finished {
        match self.mode(errand) {
            Ok(mode) => self.perform(errand, mode, observer),
            Err(failure) => failure.into(),
        }
    }

    fn job(&self, errand: &Errand, mode: Mode) -> Job {
        let Subject {
            record,
            variant,
            key,
            row,
            ..
        } = errand.subject;
        Job {
            record: *record,
            variant: *variant,
            picks: row.picks.clone(),
            key: key.clone(),
            name: errand.name.to_owned(),
            groups: row
                .needs
                .groups
                .iter()
                .flat_map(|local| local.as_slice())
                .map(|&size| size as u64)
                .collect(),
            finite_only: row.needs.finite_only,
            allowed: row.needs.allowed.clone(),
            mutant: errand.mutant.cloned(),
            survey: errand.survey,
            mode,
            aligned: locked(&self.dispatcher.aligned).contains(&(*record, self.lane)),
            shrink_from: None,
        }
    }

    fn perform(&mut self, errand: &Errand, mode: Mode, observer: &mut dyn Observer) -> Finished {
        let mut job = self.job(errand, mode);
        loop {
            let (answer, mut trace, busy) = self.ask(&job, errand.timeout, observer);
            let (outcome, output) = match (answer, trace.found.take()) {
                (Ok(outcome), found) => {
                    let failing = if found.is_some() {
                        trace.found_output
                    } else {
                        trace.case_output
                    };
                    let failed = matches!(outcome.verdict, Verdict::Failed(_));
                    (outcome, if failed { failing } else { trace.all_output })
                }
                // That is our doing, not the kernel's: a buffer lay flush against its guard page.
                (Err(Death::Exited(status)), _)
                    if status.code() == Some(EXIT_MISALIGNED)
                        && trace.stage == Some(Stage::Kernel)
                        && !job.aligned =>
                {
                    locked(&self.dispatcher.aligned).insert((job.record, self.lane));
                    job.aligned = true;
                    continue;
                }
                (Err(_), Some(found)) => ((*found).into(), trace.found_output),
                (Err(death), None) => {
                    let (failure, trace) = self.shrink_crash(job, errand.timeout, death, trace);
                    (
                        failure.into(),
                        if trace.case_output.text().is_empty() {
                            trace.last_output
                        } else {
                            trace.case_output
                        },
                    )
                }
            };
            return Finished {
                outcome,
                output: output.text(),
                busy,
            };
        }
    }

    /// Looks for a smaller case that also kills a worker, at the price of one worker for each.
    fn shrink_crash(
        &mut self,
        mut job: Job,
        timeout: Duration,
        mut death: Death,
        mut trace: Trace,
    ) -> (Failure, Trace) {
        let deadline = Instant::now() + SHRINK_TIME;
        let is_fault = |death: &Death| matches!(death, Death::Exited(status) if crate::sys::fatal_signal(*status).is_some_and(|signal| signal.contains("memory access")));
        let sized = trace
            .point
            .as_ref()
            .is_some_and(|point| !point.sizes.is_empty());
        let shrinks =
            sized && is_fault(&death) && job.mutant.is_none() && matches!(job.mode, Mode::Check);
        while shrinks && Instant::now() < deadline {
            job.shrink_from = trace.point.clone();
            match self.ask(&job, timeout.min(SHRINK_TIME), &mut ()) {
                (Err(again), smaller, _) if is_fault(&again) && smaller.point != trace.point => {
                    (death, trace) = (again, smaller)
                }
                _ => break,
            }
        }
        let simulated = self.dispatcher.plan.lanes[self.lane]
            .iter()
            .any(DeviceInfo::is_simulator);
        (
            death::of_test(
                &death,
                &trace,
                simulated,
                if shrinks {
                    " (the smallest failing size found)"
                } else {
                    ""
                },
            ),
            trace,
        )
    }

    /// What the test is compared with, which may take running it elsewhere first.
    fn mode(&mut self, errand: &Errand) -> Result<Mode, Failure> {
        let Dispatcher { config, plan, .. } = self.dispatcher;
        let Subject {
            record, key, peers, ..
        } = errand.subject;
        match functions()[*record].reference {
            ReferenceKind::Body => Ok(Mode::Check),
            ReferenceKind::Snapshot => {
                let path = snapshot::path(config.target.crate_name, key);
                // The first device that can run the test speaks for all, and the others are checked.
                let recording = match config.bless {
                    true => self.recording(
                        errand,
                        peers.first().copied().unwrap_or(self.lane),
                        &|recording| snapshot::store(&path, recording),
                    )?,
                    false => snapshot::load(&path)?,
                };
                Ok(Mode::Against(vec![(
                    format!("the snapshot {}", path.display()),
                    recording,
                )]))
            }
            ReferenceKind::Devices => {
                let others = peers.iter().copied().filter(|&lane| lane != errand.lane);
                let recorded = others.map(|lane| {
                    Ok::<_, Failure>((
                        plan.lanes[lane][0].label.clone(),
                        self.recording(errand, lane, &|_| Ok(()))?,
                    ))
                });
                let (found, failed): (Vec<_>, Vec<_>) = recorded.partition(Result::is_ok);
                if found.is_empty() {
                    // Where this device fails by itself, that says more.
                    self.recording(errand, self.lane, &|_| Ok(()))?;
                    let why = if failed.is_empty() {
                        "only one device can run this test"
                    } else {
                        "the test fails on every other device"
                    };
                    return Err(Failure::new(Kind::Vacuous, format!("there is nothing to compare with: {why}")).hint(
                        "`against = devices` needs two; install another driver, or add Oclgrind with `--sanitize`",
                    ));
                }
                Ok(Mode::Against(found.into_iter().flatten().collect()))
            }
        }
    }

    /// The unmutated results on `lane`. `keep` sees them once, when they are made.
    fn recording(
        &mut self,
        errand: &Errand,
        lane: usize,
        keep: &dyn Fn(&Recording) -> Result<(), Failure>,
    ) -> Result<Recording, Failure> {
        let dispatcher = self.dispatcher;
        let kept = locked(&dispatcher.recordings)
            .entry((errand.subject.key.clone(), lane))
            .or_default()
            .clone();
        let record = || {
            let errand = Errand {
                lane,
                timeout: dispatcher.config.timeout(errand.subject.row.needs.timeout),
                mutant: None,
                survey: false,
                ..*errand
            };
            let mut elsewhere = dispatcher.seat(lane);
            let seat = if lane == self.lane {
                self
            } else {
                &mut elsewhere
            };
            let outcome = seat.perform(&errand, Mode::Record, &mut ()).outcome;
            match (outcome.verdict, outcome.recording) {
                (Verdict::Passed, Some(recording)) => keep(&recording).map(|()| recording),
                (Verdict::Failed(failure), _) => Err(failure.fact(
                    crate::failure::Label::Device,
                    &dispatcher.plan.lanes[lane][0].label,
                )),
                _ => Err(Failure::setup(format!(
                    "{} cannot run this test, so it gives no results to keep",
                    dispatcher.plan.lanes[lane][0].label
                ))),
            }
        };
        kept.get_or_init(record).clone()
    }
}

impl Dispatcher {
    pub fn new(config: Config, plan: Suite, scouts: Vec<Worker>) -> Self {
        Self {
            config,
            plan,
            scouts: Mutex::new(scouts),
            idle: Mutex::default(),
            recordings: Mutex::default(),
            aligned: Mutex::default(),
        }
    }

    pub fn seat(&self, lane: usize) -> Seat<'_> {
        Seat {
            dispatcher: self,
            lane,
            worker: None,
            following: Vec::new(),
        }
    }

    /// Ends every worker that is not in use, and waits until they are gone.
    pub fn dismiss(&self) {
        let mut workers: Vec<Worker> = locked(&self.idle)
            .drain(..)
            .map(|(_, worker)| worker)
            .chain(locked(&self.scouts).drain(..))
            .collect();
        workers.iter_mut().for_each(Worker::kill);
    }
}
