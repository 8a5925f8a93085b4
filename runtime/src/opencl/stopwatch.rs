//! Adding up the device's own times for the launches of one run.

use super::memory::Memory;
use super::refused::refused;
use crate::failure::{Kind, Result};
use opencl3::event::Event;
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
    /// `event` is that of a launch which has ended, on a queue that profiles.
    pub(super) fn add(&mut self, event: &Event, memories: &[&Memory]) -> Result {
        let no_time = || refused(Kind::Launch, "tell how long the kernel took");
        let start = event.profiling_command_start().map_err(no_time())?;
        let end = event.profiling_command_end().map_err(no_time())?;
        self.launches += 1;
        self.seconds += end.saturating_sub(start) as f64 * 1e-9;
        for memory in memories {
            if self.counted.insert(memory.identity) {
                self.bytes += (memory.shape.count() * memory.layout.size) as u64;
            }
        }
        Ok(())
    }
}
