//! Spreading the tests over threads, so that devices run side by side and each program is built once.

use super::dispatch::{Dispatcher, Errand, Finished, locked};
use super::expect;
use super::plan::{Course, Test};
use super::terminal::Echo;
use crate::device::DeviceKind;
use crate::execute::Verdict;
use crate::failure::Failure;
use std::collections::VecDeque;
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

/// A batch is tests of one function, which mostly share a program, for one worker.
const BATCH: usize = 32;
/// Workers on one CPU device, which each use every core for a launch anyway.
const CPU_WORKERS: usize = 8;
/// A GPU context costs about 0.4 s and slows the others, so more are opened only for a long run.
const GPU_PATIENCE: Duration = Duration::from_secs(5);
const GPU_WORKERS: usize = 4;

#[derive(Default)]
struct Lane {
    batches: VecDeque<Vec<usize>>,
    running: usize,
}

/// Runs every test, and fills in `results`, which has a place for each.
pub fn run_all(dispatcher: &Dispatcher, results: &[OnceLock<Finished>]) {
    let plan = &dispatcher.plan;
    let mut lanes: Vec<Lane> = plan.lanes.iter().map(|_| Lane::default()).collect();
    for (position, test) in plan.tests.iter().enumerate() {
        let (subject, lane) = match &test.course {
            Course::Run { subject, lane, .. } => (subject, *lane),
            Course::Decided(verdict) => {
                results[position].get_or_init(|| for_nextest(dispatcher, verdict.clone().into()));
                continue;
            }
        };
        let same_function = |first: usize| matches!(&plan.tests[first].course, Course::Run { subject: other, .. } if other.record == subject.record);
        match lanes[lane].batches.back_mut() {
            Some(batch)
                if batch.len() < BATCH
                    && same_function(batch[0])
                    && !plan.lanes[lane].is_empty() =>
            {
                batch.push(position)
            }
            _ => lanes[lane].batches.push_back(vec![position]),
        }
    }

    let threads = dispatcher
        .config
        .threads()
        .min(lanes.iter().map(|lane| lane.batches.len()).sum());
    let (lanes, started) = (Mutex::new(lanes), Instant::now());
    let capacity = |lane: usize| match plan.lanes[lane].first().map(|device| device.kind) {
        None | Some(DeviceKind::Simulator) => usize::MAX,
        Some(DeviceKind::Cpu) => CPU_WORKERS,
        Some(_) if started.elapsed() < GPU_PATIENCE => 1,
        Some(_) => GPU_WORKERS,
    };
    let next_batch = || loop {
        let mut lanes = locked(&lanes);
        let open = lanes
            .iter_mut()
            .enumerate()
            .filter(|(position, lane)| lane.running < capacity(*position));
        let least_served = open
            .filter_map(|(position, lane)| {
                Some(((lane.running, lane.batches.front()?[0]), position, lane))
            })
            .min_by_key(|choice| choice.0);
        if let Some((_, position, lane)) = least_served {
            lane.running += 1;
            return lane.batches.pop_front().map(|batch| (position, batch));
        }
        if lanes.iter().all(|lane| lane.batches.is_empty()) {
            return None;
        }
        drop(lanes);
        thread::sleep(Duration::from_millis(10));
    };
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((lane, batch)) = next_batch() {
                    run_batch(dispatcher, lane, &batch, results);
                    locked(&lanes)[lane].running -= 1;
                }
            });
        }
    });
}

fn run_batch(
    dispatcher: &Dispatcher,
    lane: usize,
    batch: &[usize],
    results: &[OnceLock<Finished>],
) {
    let Dispatcher { config, plan, .. } = dispatcher;
    let prepare = |&position: &usize| {
        let Test {
            name,
            record: Some(record),
            course: Course::Run { subject, known, .. },
            ..
        } = &plan.tests[position]
        else {
            unreachable!("only runnable tests are batched")
        };
        // A test that is meant to fail would kill every mutant.
        let survey = config.mutants && known.is_empty() && record.should_panic.is_none();
        let timeout = config.timeout(subject.row.needs.timeout);
        (
            Errand {
                name,
                subject,
                lane,
                timeout,
                mutant: None,
                survey,
            },
            (position, *record, known),
        )
    };
    let (errands, expectations): (Vec<_>, Vec<_>) = batch.iter().map(prepare).unzip();
    let mut seat = dispatcher.seat(lane);
    seat.expect(&errands);
    for (errand, (position, record, known)) in errands.iter().zip(expectations) {
        let mut finished = seat.run(errand, &mut Echo::new(config, errand.name));
        finished.outcome.verdict = expect::settle(finished.outcome.verdict, record, known);
        results[position].get_or_init(|| for_nextest(dispatcher, finished));
    }
}

/// nextest skips what is listed as ignored. It would show a skip that comes any later as a pass.
fn for_nextest(dispatcher: &Dispatcher, finished: Finished) -> Finished {
    match &finished.outcome.verdict {
        Verdict::Ignored(reason) if dispatcher.config.under_nextest => Failure::setup(format!("the test cannot run here: {reason}"))
            .hint("nextest can only skip a test when it is listed; add `skip(on = \"..\", reason = \"..\")`, and leave skipped tests out of `--run-ignored`")
            .into(),
        _ => finished,
    }
}
