//! Which tests a free thread runs next, so that devices run side by side and each program is built
//! once.

use crate::device::Capabilities;
use crate::run::plan::device_sets::DeviceSetId;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// The most tests in one batch.
const BATCH: usize = 32;

/// Tests of one function for one worker. They mostly share a program.
#[derive(Debug, PartialEq)]
pub struct Batch {
    pub device_set: DeviceSetId,
    /// The position of the function in the registry.
    pub function: usize,
    /// The positions of the tests in the suite.
    pub tests: Vec<usize>,
}

/// What a free thread is to do.
#[derive(Debug, PartialEq)]
pub enum Next {
    Run(Batch),
    /// Tests are left, but their device sets have all the workers that they may.
    Wait,
    Stop,
}

struct DeviceSetQueue {
    capabilities: Capabilities,
    batches: VecDeque<Batch>,
    /// How many tests it has been given in all.
    tests: usize,
}

/// What is being run on each device set. Under libtest, every function's queue shares this.
#[derive(Default)]
pub struct Occupancy {
    /// The number of batches.
    running: BTreeMap<DeviceSetId, usize>,
    /// The most workers of each device set that has refused one more.
    limits: BTreeMap<DeviceSetId, usize>,
}

impl Occupancy {
    fn of(&self, device_set: DeviceSetId) -> usize {
        self.running.get(&device_set).copied().unwrap_or(0)
    }

    pub fn total(&self) -> usize {
        self.running.values().sum()
    }

    pub fn finish(&mut self, batch: &Batch) {
        *self.running.entry(batch.device_set).or_insert(1) -= 1;
    }

    /// Notes that no worker could be started for a batch. Returns whether its device set has other
    /// workers, and is from now on left to those.
    pub fn leave_to_others(&mut self, batch: &Batch) -> bool {
        let others = self.of(batch.device_set) - 1;
        if others > 0 {
            self.limits.insert(batch.device_set, others);
        }
        others > 0
    }

    fn is_at_limit(&self, device_set: DeviceSetId) -> bool {
        self.limits
            .get(&device_set)
            .is_some_and(|&limit| self.of(device_set) >= limit)
    }
}

impl DeviceSetQueue {
    fn has_room(&self, running: usize, elapsed: Duration) -> bool {
        let Capabilities {
            workers,
            tests_per_worker,
            all_workers_after,
            ..
        } = self.capabilities;
        let is_worth_one_more =
            running == 0 || running < self.tests / tests_per_worker || elapsed >= all_workers_after;
        is_worth_one_more && running < workers
    }
}

#[derive(Default)]
pub struct BatchQueue {
    device_sets: BTreeMap<DeviceSetId, DeviceSetQueue>,
}

impl BatchQueue {
    /// Adds the test at position `test` of the suite. Tests are added in that order.
    pub fn push(
        &mut self,
        test: usize,
        function: usize,
        device_set: DeviceSetId,
        capabilities: Capabilities,
    ) {
        let empty = DeviceSetQueue {
            capabilities,
            batches: VecDeque::new(),
            tests: 0,
        };
        let DeviceSetQueue { batches, tests, .. } =
            self.device_sets.entry(device_set).or_insert(empty);
        *tests += 1;
        // Tests on the host share no program, so they gain nothing from sharing a worker.
        if device_set != DeviceSetId::HOST
            && let Some(last) = batches.back_mut()
            && last.function == function
            && last.tests.len() < BATCH
        {
            return last.tests.push(test);
        }
        batches.push_back(Batch {
            device_set,
            function,
            tests: vec![test],
        });
    }

    /// Takes back a batch that [`Self::next`] gave and that has not begun.
    pub fn put_back(&mut self, batch: Batch) {
        let device_set = self
            .device_sets
            .get_mut(&batch.device_set)
            .expect("it came from here");
        device_set.batches.push_front(batch);
    }

    pub fn batches(&self) -> usize {
        self.device_sets
            .values()
            .map(|device_set| device_set.batches.len())
            .sum()
    }

    /// The device set with the fewest workers is served first, and then the earliest test, whose
    /// result is printed first. `elapsed` is how long the run has lasted.
    pub fn next(&mut self, occupancy: &mut Occupancy, elapsed: Duration) -> Next {
        if self.batches() == 0 {
            return Next::Stop;
        }
        let ready = self.device_sets.iter_mut().filter(|(id, device_set)| {
            device_set.has_room(occupancy.of(**id), elapsed)
                && !occupancy.is_at_limit(**id)
                && !device_set.batches.is_empty()
        });
        let Some((&id, device_set)) = ready
            .min_by_key(|(id, device_set)| (occupancy.of(**id), device_set.batches[0].tests[0]))
        else {
            return Next::Wait;
        };
        *occupancy.running.entry(id).or_default() += 1;
        device_set.batches.pop_front().map_or(Next::Wait, Next::Run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CPU: DeviceSetId = DeviceSetId(1);
    const GPU: DeviceSetId = DeviceSetId(2);

    /// A queue of tests, each given as its function and its device set.
    fn queue(tests: &[(usize, DeviceSetId)]) -> (BatchQueue, Occupancy) {
        let mut queue = BatchQueue::default();
        for (test, &(function, device_set)) in tests.iter().enumerate() {
            let capabilities = if device_set == GPU {
                Capabilities::GPU
            } else {
                Capabilities::CPU
            };
            queue.push(test, function, device_set, capabilities);
        }
        (queue, Occupancy::default())
    }

    fn take((queue, occupancy): &mut (BatchQueue, Occupancy), seconds: u64) -> Batch {
        match queue.next(occupancy, Duration::from_secs(seconds)) {
            Next::Run(batch) => batch,
            other => panic!("there should be a batch, not {other:?}"),
        }
    }

    #[test]
    fn a_batch_holds_tests_of_one_function_on_one_device() {
        let mut queue = queue(&[(0, CPU), (0, GPU), (0, CPU), (0, GPU), (1, CPU)]);
        assert_eq!(take(&mut queue, 0).tests, [0, 2]);
        assert_eq!(take(&mut queue, 0).tests, [1, 3]);
        assert_eq!(take(&mut queue, 0).tests, [4]);
        assert_eq!(queue.0.next(&mut queue.1, Duration::ZERO), Next::Stop);
    }

    #[test]
    fn batches_are_bounded_and_host_tests_run_alone() {
        assert_eq!(queue(&[(0, CPU); BATCH + 1]).0.batches(), 2);
        assert_eq!(queue(&[(0, DeviceSetId::HOST); 3]).0.batches(), 3);
    }

    #[test]
    fn an_idle_device_is_served_before_an_earlier_test() {
        let mut queue = queue(&[(0, CPU), (1, CPU), (2, GPU)]);
        assert_eq!(take(&mut queue, 0).device_set, CPU);
        assert_eq!(take(&mut queue, 0).device_set, GPU);
    }

    #[test]
    fn a_gpu_gets_more_workers_at_once_for_many_tests() {
        let tests: Vec<_> = (0..130).map(|function| (function, GPU)).collect();
        let mut queue = queue(&tests);
        assert_eq!(
            [take(&mut queue, 0).tests, take(&mut queue, 0).tests],
            [[0], [1]]
        );
        assert_eq!(queue.0.next(&mut queue.1, Duration::ZERO), Next::Wait);
    }

    #[test]
    fn a_gpu_with_few_tests_gets_a_second_worker_only_in_a_long_run() {
        let mut queue = queue(&[(0, GPU), (1, GPU), (2, GPU)]);
        let first = take(&mut queue, 0);
        assert_eq!(
            queue.0.next(&mut queue.1, Duration::from_secs(1)),
            Next::Wait
        );
        queue.1.finish(&first);
        assert_eq!(take(&mut queue, 1).tests, [1]);
        assert_eq!(take(&mut queue, 60).tests, [2]);
    }
}
