//! Adding up the device's own times for the launches of one run.

use super::memory::Memory;
use super::refused::refused;
use crate::failure::{Kind, Result};
use opencl3::command_queue::CommandQueue;
use opencl3::event::Event;
use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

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
    /// `event` is that of a launch which has ended, on a queue that profiles and counts in
    /// steps of `tick` seconds.
    pub(super) fn add(&mut self, event: &Event, tick: f64, memories: &[&Memory]) -> Result {
        let no_time = || refused(Kind::Launch, "tell how long the kernel took");
        let start = event.profiling_command_start().map_err(no_time())?;
        let end = event.profiling_command_end().map_err(no_time())?;
        self.launches += 1;
        self.seconds += end.saturating_sub(start) as f64 * tick;
        for memory in memories {
            if self.counted.insert(memory.identity) {
                self.bytes += (memory.shape.count() * memory.layout.size) as u64;
            }
        }
        Ok(())
    }
}

/// The seconds in one unit of a profiling queue's times.
///
/// OpenCL says nanoseconds, but Apple's GPUs count in ticks of about 42. So the queue's clock is held
/// against the host's, and believed unless it is several times too slow.
pub(super) fn measure_tick(queue: &CommandQueue) -> f64 {
    const NANOSECOND: f64 = 1e-9;
    let stamp = || {
        let before = Instant::now();
        // SAFETY: a marker touches no memory.
        let marker = unsafe { queue.enqueue_marker_with_wait_list(&[]) }.ok()?;
        marker.wait().ok()?;
        Some((before, marker.profiling_command_end().ok()?, Instant::now()))
    };
    let measure = || {
        let (early, first, after_first) = stamp()?;
        thread::sleep(Duration::from_millis(20));
        let (before_second, second, late) = stamp()?;
        let ticks = second.checked_sub(first).filter(|&ticks| ticks > 0)? as f64;
        Some([before_second - after_first, late - early].map(|span| span.as_secs_f64() / ticks))
    };
    match measure() {
        // Load can widen the two bounds, but cannot raise the lower one above the true length.
        Some([least, most]) if least > 4.0 * NANOSECOND => least.midpoint(most.min(1.1 * least)),
        _ => NANOSECOND,
    }
}
