//! Running the tests of a suite on several threads, each of which drives one worker at a time.

pub mod death;
pub mod dispatch;
pub mod in_process;
pub mod lease;
pub mod pool;
pub mod queue;

use super::plan::device_sets::DeviceSetId;
use super::plan::stand_in;
use super::plan::suite::{Action, Finished, Runnable};
use super::runner::Runner;
use super::timing;
use super::timing::Turn;
use super::verdict::terminal::Echo;
use super::verdict::{SuiteResults, expect, reproduce};
use crate::declare::functions;
use crate::execute::{Purpose, Verdict};
use crate::failure::catch;
use crate::failure::{Kind, Label};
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

/// As [`run_all`], and then adds and runs the stand-ins for what the simulator has ignored.
pub fn run_with_stand_ins(results: &mut SuiteResults) {
    let runner = results.runner;
    run_all(results);
    let is_ignored = |finished: &Finished| {
        matches!(finished.outcome.verdict, Verdict::Ignored(_)) && !finished.was_interrupted
    };
    let mut unrun: Vec<usize> = (0..results.suite.tests.len())
        .filter(|&position| is_ignored(results.wait(position)))
        .collect();
    for device_set in stand_in::devices(runner) {
        let mut added = Vec::new();
        for &position in &unrun {
            let test = stand_in::test_on(device_set, &results.suite.tests[position], runner);
            added.extend(
                test.and_then(|test| results.add(test))
                    .map(|stand_in| (position, stand_in)),
            );
        }
        run_all(results);
        for (position, stand_in) in added {
            unrun.retain(|&other| other != position || is_ignored(results.wait(stand_in)));
        }
    }
    // nextest skips what is listed as ignored, and would show a skip that comes any later as a
    // pass.
    for position in unrun.into_iter().filter(|_| runner.config.under_nextest) {
        results.refuse_to_ignore(position);
    }
}

/// Runs every test that has no result yet, and gives it one.
pub fn run_all(results: &SuiteResults) {
    let runner = results.runner;
    let mut queue = BatchQueue::default();
    for (position, test) in results.suite.tests.iter().enumerate() {
        match &test.action {
            _ if results.has_result(position) => {}
            Action::Run(runnable) => {
                let capabilities = runner.device_sets[runnable.device_set].capabilities();
                queue.push(
                    position,
                    runnable.instance.function,
                    runnable.device_set,
                    capabilities,
                );
            }
            Action::Decided(verdict) => results.set(position, verdict.clone().into()),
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

/// One thread's loop, which takes batches from the queue until none is left.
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

/// Gives every test of the batch a result even if the runner panics, since the thread that prints
/// results would otherwise wait for ever.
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
        results.set(position, finished);
    }
}

/// Checks one test, and does all that follows from its verdict: expected failures, the export and
/// the timing.
fn run_test(lease: &mut Lease, task: &Task, runnable: &Runnable) -> Finished {
    let runner = lease.runner;
    let turn = match Turn::to_check(&runner.config) {
        Ok(turn) => turn,
        Err(failure) => return failure.into(),
    };
    let mut finished =
        dispatch::run(lease, task, &mut Echo::new(&runner.config, task.name)).unless_interrupted();
    try_found_cases(runner, task, &mut finished);
    expect::settle(
        &mut finished,
        task.instance.function(),
        &runnable.known_failures,
    );
    reproduce::export(
        runner,
        finished.failed_on.unwrap_or(lease.device_set),
        task,
        &mut finished,
    );
    reproduce::confirm_case(lease, task, &mut finished);
    drop(turn);
    if runner.config.time && runnable.should_pass() {
        timing::time(runner, lease.device_set, task, &mut finished);
    }
    finished.unless_interrupted()
}

/// Runs the cases that the simulator's search has found on the real devices, whose own tests do not
/// know of them.
fn try_found_cases(runner: &Runner, task: &Task, finished: &mut Finished) {
    for &device_set in task
        .instance
        .peers
        .iter()
        .filter(|&&peer| !runner.device_sets.is_abstract(peer))
    {
        let mut lease = Lease::new(runner, device_set);
        for case in finished.outcome.found_cases.clone() {
            let task = Task {
                purpose: Purpose::Try(case),
                ..*task
            };
            let tried = dispatch::run(&mut lease, &task, &mut ());
            // A device that gives no further worker has said nothing about the kernel.
            if let Some(failure) = tried
                .failure()
                .filter(|failure| failure.kind != Kind::Setup)
            {
                let label = runner.device_sets[device_set].label(task.instance.function().form);
                finished.outcome.verdict = failure.clone().fact(Label::Device, label).into();
                finished.outcome.failed_case = tried.outcome.failed_case;
                finished.outcome.files = tried.outcome.files;
                (finished.output, finished.failed_on) = (tried.output, Some(device_set));
                return;
            }
        }
    }
}
