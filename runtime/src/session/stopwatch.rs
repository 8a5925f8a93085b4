//! Adding up the device's time, and the memory passed, over the launches of a timed run.

use super::memory::Memory;
use std::collections::HashSet;

/// What the launches of one run come to.
#[derive(Default)]
pub struct Stopwatch {
    pub launches: usize,
    /// The time between the start and the end of each launch, added up.
    pub seconds: f64,
    /// The size of the buffers and images that were passed, each counted once.
    pub bytes: u64,
    /// The identity of each of those.
    counted: HashSet<u64>,
}

impl Stopwatch {
    pub(super) fn add(&mut self, seconds: f64, memories: &[&Memory]) {
        self.launches += 1;
        self.seconds += seconds;
        for memory in memories {
            if self.counted.insert(memory.identity) {
                self.bytes += (memory.shape.count() * memory.layout.size) as u64;
            }
        }
    }
}
