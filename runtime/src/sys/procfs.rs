//! What Linux's `/proc` tells of processes and threads. On other systems it tells nothing, and
//! every list here is empty.

use std::fs;
use std::time::{Duration, Instant};

/// Linux reports processor time in hundredths of a second, whatever its timer's frequency.
const TICK: Duration = Duration::from_millis(10);

/// The ids of a process's threads.
pub fn threads(process: u32) -> Vec<u32> {
    let entries = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

/// A number that changes whenever this process gains or loses a thread. It takes one system call.
pub fn thread_count_stamp() -> u64 {
    #[cfg(target_os = "linux")]
    if let Ok(folder) = fs::metadata("/proc/self/task") {
        return std::os::unix::fs::MetadataExt::nlink(&folder);
    }
    0
}

/// The ids of a process's children.
pub fn children(process: u32) -> Vec<u32> {
    let mut children = Vec::new();
    for thread in threads(process) {
        let list = fs::read_to_string(format!("/proc/{process}/task/{thread}/children"));
        children.extend(
            list.unwrap_or_default()
                .split_whitespace()
                .flat_map(str::parse::<u32>),
        );
    }
    children
}

/// The ids of the processes below this one, each before its own children.
pub fn descendants(process: u32) -> Vec<u32> {
    let with_descendants = |child| [vec![child], descendants(child)].concat();
    children(process)
        .into_iter()
        .flat_map(with_descendants)
        .collect()
}

/// What a process and its descendants ask of the processors.
#[derive(Clone, Copy, Default)]
pub struct CpuUsage {
    /// The processor time that they have had so far.
    pub time: Duration,
    /// How many of their threads are running, or are waiting for a core.
    pub runnable: u32,
}

impl CpuUsage {
    pub fn of(process: u32) -> Option<Self> {
        let mut usage = Self::default();
        status(&process.to_string())?;
        for process in [process].into_iter().chain(descendants(process)) {
            // These four fields are its own time and that of the children that it has waited for.
            for ticks in status(&process.to_string())
                .unwrap_or_default()
                .split(' ')
                .skip(11)
                .take(4)
            {
                usage.time += TICK * ticks.parse().unwrap_or(0);
            }
            for thread in threads(process) {
                let state = status(&format!("{process}/task/{thread}"));
                usage.runnable += u32::from(state.is_some_and(|fields| fields.starts_with('R')));
            }
        }
        Some(usage)
    }
}

/// The fields of a `stat` file from the state on. The name before them may hold any character.
fn status(task: &str) -> Option<String> {
    let line = fs::read(format!("/proc/{task}/stat")).ok()?;
    Some(
        String::from_utf8_lossy(&line)
            .rsplit_once(") ")?
            .1
            .to_owned(),
    )
}

/// Measures a stretch of this process's work, so that load on the machine does not lengthen it.
#[derive(Clone, Copy)]
pub struct WorkTimer {
    started: Instant,
    cpu_before: Option<Duration>,
}

impl WorkTimer {
    /// Work that waits, as for a GPU, takes no processor time. It counts at this fraction of its
    /// length.
    const WAITING_DIVISOR: u32 = 32;

    pub fn start() -> Self {
        Self {
            started: Instant::now(),
            cpu_before: own_cpu_time(),
        }
    }

    /// Whether the work has taken `limit` both by the clock and in processor time.
    pub fn has_reached(&self, limit: Duration) -> bool {
        let elapsed = self.started.elapsed();
        if elapsed < limit {
            return false;
        }
        match self.cpu_before.zip(own_cpu_time()) {
            Some((before, now)) => {
                now.saturating_sub(before)
                    .max(elapsed / Self::WAITING_DIVISOR)
                    >= limit
            }
            None => true,
        }
    }
}

fn own_cpu_time() -> Option<Duration> {
    CpuUsage::of(std::process::id()).map(|usage| usage.time)
}

/// Whether this process may run on every processor, and not only on some that `taskset` or a
/// container has given it.
pub fn may_use_every_processor() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let allowed = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let online = fs::read_to_string("/sys/devices/system/cpu/online").unwrap_or_default();
    allowed.is_some_and(|allowed| allowed.trim() == online.trim())
}
