//! Running the tests of a suite on several threads, each of which drives one worker at a time.

pub mod dispatch;
pub mod in_process;
pub mod lease;
pub mod pool;
pub mod queue;

use super::plan::device_sets::DeviceSetId;
use super::plan::suite::{Action, Finished, Runnable};
use super::timing;
use super::timing::Turn;
use super::verdict::terminal::Echo;
use super::verdict::{SuiteResults, expect, reproduce};
use crate::declare::functions;
use crate::execute::{Purpose, Verdict};
use crate::failure::{Failure, catch};
use crate::sys;
use dispatch::Task;
use lease::Lease;
use pool::locked;
use queue::{Batch, BatchQueue, Next};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

/// A device set may gain room as time passes, so a thread that waits for some looks again after
/// this long.
const WAIT: Duration = Duration::from_millis(100);

/// Runs every test, and gives each its result.
pub fn run_all(results: &SuiteResults) {
    let runner = results.runner;
    let mut queue = BatchQueue::default();
    for (position, test) in results.suite.tests.iter().enumerate() {
        match &test.action {
            Action::Run(runnable) => {
                let capabilities = runner.device_sets[runnable.device_set].capabilities();
                queue.push(
                    position,
                    runnable.instance.function,
                    runnable.device_set,
                    capabilities,
                );
            }
            Action::Decided(verdict) => finish(results, position, verdict.clone().into()),
        }
    }
    let threads = runner.threads.min(queue.batches());
    let queue = Mutex::new(queue);

    thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|| work(results, &queue));
        }
        work(results, &queue);
    });
}

fn work(results: &SuiteResults, queue: &Mutex<BatchQueue>) {
    let runner = results.runner;
    let mut occupancy = locked(&runner.occupancy);
    loop {
        let next = match locked(queue) {
            queue if occupancy.total() >= runner.threads && queue.batches() > 0 => Next::Wait,
            mut queue => queue.next(&mut occupancy, runner.started.elapsed()),
        };
        match next {
            Next::Run(batch) => {
                drop(occupancy);
                let mut lease = Lease::new(runner, batch.device_set);
                // A GPU in exclusive mode, or one that is short of memory, refuses a further
                // context.
                let is_left = is_refused(&mut lease, &batch)
                    && locked(&runner.occupancy).leave_to_others(&batch);
                if !is_left {
                    run_batch_to_the_end(results, lease, &batch);
                }
                occupancy = locked(&runner.occupancy);
                occupancy.finish(&batch);
                if is_left {
                    locked(queue).put_back(batch);
                }
                runner.vacancy.notify_all();
            }
            Next::Wait => {
                occupancy = runner
                    .vacancy
                    .wait_timeout(occupancy, WAIT)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0
            }
            Next::Stop => return,
        }
    }
}

/// Whether a device refuses the worker that the batch would share.
fn is_refused(lease: &mut Lease, batch: &Batch) -> bool {
    let config = &lease.runner.config;
    // Under `--time`, no worker may start while another test is being timed.
    let is_left_to_each_test = sys::is_interrupted()
        || config.time
        || config.in_process
        || functions()[batch.function].isolate;
    batch.device_set != DeviceSetId::HOST && !is_left_to_each_test && lease.start_worker().is_err()
}

/// A test that a panic left without a result would be waited for for ever.
fn run_batch_to_the_end(results: &SuiteResults, lease: Lease, batch: &Batch) {
    let ended = catch(|| {
        run_batch(results, lease, batch);
        Ok(())
    });
    if let Err(error) = ended {
        let failure = error
            .into_failure()
            .hint("this is a fault in kernel-test itself");
        for &position in &batch.tests {
            results.set(position, failure.clone().into());
        }
    }
}

fn run_batch(results: &SuiteResults, mut lease: Lease, batch: &Batch) {
    let config = &results.runner.config;
    let mut runnables = Vec::new();
    let mut tasks = Vec::new();
    for &position in &batch.tests {
        let test = &results.suite.tests[position];
        let runnable = test.runnable().expect("only runnable tests are queued");
        let instance = &*runnable.instance;
        // A test that is meant to fail would kill every mutant.
        let purpose = if config.mutants && runnable.should_pass() {
            Purpose::ListMutants
        } else {
            Purpose::Check
        };
        let timeout = config.timeout(instance.combination.needs.timeout);
        tasks.push(Task {
            name: &test.name,
            instance,
            purpose,
            timeout,
        });
        runnables.push((position, runnable));
    }

    for (task, (position, runnable)) in tasks.iter().zip(runnables) {
        if sys::is_interrupted() {
            results.set(position, Finished::interrupted());
            continue;
        }
        if config.fail_fast && results.has_a_failure() {
            let reason = "an earlier test failed".to_owned();
            results.set(position, Verdict::Ignored(reason).into());
            continue;
        }
        let mut finished = run_test(&mut lease, task, runnable);
        results
            .blessings
            .follow(results.runner, lease.device_set, task, &mut finished);
        finish(results, position, finished);
    }
}

fn run_test(lease: &mut Lease, task: &Task, runnable: &Runnable) -> Finished {
    let runner = lease.runner;
    let turn = match Turn::to_check(&runner.config) {
        Ok(turn) => turn,
        Err(failure) => return failure.into(),
    };
    let mut finished =
        dispatch::run(lease, task, &mut Echo::new(&runner.config, task.name)).unless_interrupted();
    expect::settle(
        &mut finished,
        task.instance.function(),
        &runnable.known_failures,
    );
    reproduce::export(runner, lease.device_set, task, &mut finished);
    reproduce::confirm_case(lease, task, &mut finished);
    drop(turn);
    if runner.config.time && runnable.should_pass() {
        timing::time(runner, lease.device_set, task, &mut finished);
    }
    finished.unless_interrupted()
}

/// nextest skips what is listed as ignored, and would show a skip that comes any later as a pass.
fn finish(results: &SuiteResults, position: usize, mut finished: Finished) {
    if let Verdict::Ignored(reason) = &finished.outcome.verdict
        && results.runner.config.under_nextest
        && !finished.was_interrupted
    {
        finished = Failure::setup(format!("the test cannot run here: {reason}"))
            .hint(
                "nextest can only skip a test when it is listed; add `skip(on = \"..\", reason = \
                 \"..\")`, and leave skipped tests out of `--run-ignored`",
            )
            .into();
    }
    results.set(position, finished);
}
