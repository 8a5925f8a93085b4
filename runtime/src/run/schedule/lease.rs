//! One thread's use of a worker, which gives each job a verdict even if the worker dies.

use super::death::{died_of_misalignment, is_memory_fault, unanswered, verdict_after_death};
use super::in_process;
use super::pool::locked;
use crate::backend::WorkerMode;
use crate::declare::functions;
use crate::execute::{Job, Outcome, Purpose, SHRINK_TIME, Verdict};
use crate::failure::Failure;
use crate::generate::CaseChoice;
use crate::progress::Stage;
use crate::run::plan::device_sets::DeviceSetId;
use crate::run::plan::suite::Finished;
use crate::run::runner::Runner;
use crate::worker::{Answer, Death, Observer, Reply, Request, Trace, Worker};
use std::time::{Duration, Instant};

/// The worker is started when it is first needed, replaced when it dies, and goes back to the pool
/// with the lease.
pub struct Lease<'a> {
    pub runner: &'a Runner,
    pub device_set: DeviceSetId,
    mode: WorkerMode,
    worker: Option<Worker>,
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if let Some(worker) = self.worker.take() {
            self.runner
                .pool
                .give_back(self.device_set, self.mode, worker);
        }
    }
}

impl<'a> Lease<'a> {
    pub fn new(runner: &'a Runner, device_set: DeviceSetId) -> Self {
        Self {
            runner,
            device_set,
            mode: WorkerMode::Checking,
            worker: None,
        }
    }

    pub fn for_timing(runner: &'a Runner, device_set: DeviceSetId) -> Self {
        let mut lease = Self::new(runner, device_set);
        lease.mode = WorkerMode::Timing;
        lease
    }

    /// Gets the worker now, and not with the first job.
    pub fn start_worker(&mut self) -> Result<(), Failure> {
        self.worker = Some(self.take_worker(false)?);
        Ok(())
    }

    /// Ends the worker, so that the next job gets another process.
    pub fn retire_worker(&mut self) {
        self.worker = None;
    }

    /// Runs a job to its verdict. A job that dies of a buffer's misalignment runs again with
    /// aligned ones.
    pub fn run(&mut self, mut job: Job, observer: &mut dyn Observer) -> Finished {
        if self.runner.config.in_process && matches!(job.purpose, Purpose::Check) {
            let started = Instant::now();
            let outcome = in_process::run(self.runner, self.device_set, &job);
            return Finished {
                outcome,
                busy: started.elapsed(),
                ..Finished::default()
            };
        }
        let answer = match self.ask(&job, observer) {
            Ok(answer) => answer,
            Err(failure) => return failure.into(),
        };
        let trace = &answer.trace;
        let busy = answer.busy;
        let death = match answer.reply {
            Ok(Reply::Outcome(outcome)) => {
                let output = match outcome.verdict {
                    Verdict::Failed(_) => trace.failing_output(),
                    _ => &trace.all_output,
                };
                return Finished {
                    outcome: *outcome,
                    output: output.text(),
                    busy,
                    ..Finished::default()
                };
            }
            Ok(_) => return unanswered(answer, "running the test").into(),
            Err(death) => death,
        };
        if !job.aligned && died_of_misalignment(death, trace, functions()[job.function].form) {
            // That is our doing and not the kernel's: a buffer lay flush against its guard page.
            locked(&self.runner.aligned).insert((job.function, self.device_set));
            job.aligned = true;
            return self.run(job, observer);
        }
        self.finish_after_death(job, death, answer.trace, busy)
    }

    /// A failure that the worker was explaining when it died says more than the death does.
    fn finish_after_death(
        &mut self,
        job: Job,
        death: Death,
        trace: Trace,
        busy: Duration,
    ) -> Finished {
        if let Some(failure) = trace.known_failure() {
            return Finished {
                outcome: Outcome {
                    failed_case: trace.failing_case(),
                    ..failure.clone().into()
                },
                output: trace.failing_output().text(),
                busy,
                ..Finished::default()
            };
        }
        let (verdict, trace) = self.explain_death(job, death, trace);
        let mut output = trace.case_output.text();
        if output.is_empty() {
            output = trace.last_output.text();
        }
        Finished {
            outcome: Outcome {
                // A build does not depend on the case that happens to ask for it.
                failed_case: trace.case.filter(|_| trace.stage != Some(Stage::Building)),
                ..verdict.into()
            },
            output,
            busy,
            ..Finished::default()
        }
    }

    /// Fails only if no worker can be started. The worker is kept only if it is still sound.
    fn ask(&mut self, job: &Job, observer: &mut dyn Observer) -> Result<Answer, Failure> {
        let isolate =
            functions()[job.function].isolate || matches!(job.purpose, Purpose::Replay(_));

        let mut worker = self.take_worker(isolate)?;
        let answer = worker.ask(&Request::Run(Box::new(job.clone())), job.timeout, observer);
        if !isolate && matches!(&answer.reply, Ok(Reply::Outcome(outcome)) if !outcome.tainted) {
            self.worker = Some(worker);
        }
        Ok(answer)
    }

    fn take_worker(&mut self, fresh: bool) -> Result<Worker, Failure> {
        let Runner {
            pool,
            device_sets,
            config,
            ..
        } = self.runner;
        if !fresh
            && let Some(mut worker) = self
                .worker
                .take()
                .or_else(|| pool.take_idle(self.device_set, self.mode))
            && worker.is_alive()
        {
            return Ok(worker);
        }
        pool.start(&device_sets[self.device_set].devices, self.mode, config)
    }

    /// Looks for a smaller case that also kills a worker, at the price of one worker for each.
    fn explain_death(
        &mut self,
        mut job: Job,
        mut death: Death,
        mut trace: Trace,
    ) -> (Verdict, Trace) {
        let capabilities = self.runner.device_sets[self.device_set].capabilities();
        let has_sizes = trace
            .case
            .as_ref()
            .is_some_and(|case| !case.sizes.is_empty());
        let may_shrink = matches!(job.purpose, Purpose::Check | Purpose::ListMutants)
            && job.reference.is_computed()
            && !matches!(self.runner.config.case, Some(CaseChoice::One(_)));
        if !has_sizes || !may_shrink || !is_memory_fault(death) {
            return (verdict_after_death(death, &trace, capabilities, ""), trace);
        }
        job.timeout = job.timeout.min(SHRINK_TIME);
        let deadline = Instant::now() + SHRINK_TIME;
        while let Some(fatal) = trace.case.clone()
            && Instant::now() < deadline
        {
            job.purpose = Purpose::ShrinkCrash(fatal);
            match self.ask(&job, &mut ()) {
                Ok(Answer {
                    reply: Err(again),
                    trace: smaller,
                    ..
                }) if is_memory_fault(again) && smaller.case != trace.case => {
                    death = again;
                    trace = smaller;
                }
                _ => break,
            }
        }
        let note = " (the smallest failing size found)";
        (
            verdict_after_death(death, &trace, capabilities, note),
            trace,
        )
    }
}
