//! What a device can detect and what it can afford.
//!
//! Code outside a back end asks these questions, and never which driver it is dealing with.

use crate::failure::Kind;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// What sets one kind of device apart, for planning and judging tests.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Capabilities {
    /// Whether it reports races, divergence and the other undefined behaviour that hardware hides.
    pub finds_undefined_behaviour: bool,
    /// Whether it stands for any device that the language allows. It can then run a case under each
    /// [`Latitude`](crate::backend::Latitude), and neither its rounding nor its compiler is the
    /// user's concern.
    pub is_abstract: bool,
    /// Whether it counts how often each line runs.
    pub counts_lines: bool,
    /// Whether it takes some pixels for uninitialised, and then all that is computed from them.
    pub misjudges_pixels: bool,
    /// Whether a kernel that hangs or writes wildly harms nothing but its worker.
    pub contains_wild_kernels: bool,
    /// Whether it checks every access, so that a crash can only be its own fault.
    pub checks_every_access: bool,

    /// Its limits, if it is too slow for the usual number of cases.
    pub slow: Option<Slow>,
    /// How many identical launches it takes to tell a race from a plain mistake.
    pub race_repeats: usize,
    /// How many workers may use it at once.
    pub workers: usize,
    /// How many tests make one more worker worth its start.
    pub tests_per_worker: usize,
    /// How long a run must have lasted before all its workers start, however few its tests.
    pub all_workers_after: Duration,
}

/// The limits of a device that is far slower than hardware.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slow {
    /// The most elements or work-items that it runs, even in a test's smallest case.
    pub largest_case: u64,
    /// After this much it runs only a test's essential cases. Work is counted in elements, which
    /// misjudges a kernel with long loops.
    pub allowance: Allowance,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Allowance {
    Time(Duration),
    Instructions(u64),
}

impl Default for Capabilities {
    fn default() -> Self {
        Self::GPU
    }
}

impl Capabilities {
    /// For tests that have no device.
    pub const HOST: Self = Self {
        workers: usize::MAX,
        ..Self::CPU
    };

    pub const CPU: Self = Self {
        finds_undefined_behaviour: false,
        counts_lines: false,
        is_abstract: false,
        misjudges_pixels: false,
        contains_wild_kernels: true,
        checks_every_access: false,
        slow: None,
        race_repeats: 4,
        // Each launch uses every core anyway.
        workers: 8,
        tests_per_worker: 1,
        all_workers_after: Duration::ZERO,
    };

    pub const GPU: Self = Self {
        contains_wild_kernels: false,
        workers: 4,
        // A context costs up to 0.4 s, and the device takes 0.1 ms to turn from one to another.
        tests_per_worker: 64,
        all_workers_after: Duration::from_secs(5),

        ..Self::CPU
    };

    /// Two of CUDA's contexts on one GPU are slower than one, so more workers serve only to run
    /// nvcc.
    #[cfg(all(feature = "cuda", not(doc)))]
    pub const CUDA_GPU: Self = Self {
        tests_per_worker: 4096,
        all_workers_after: Duration::from_secs(2),
        ..Self::GPU
    };

    pub const OCLGRIND: Self = Self {
        finds_undefined_behaviour: true,
        is_abstract: false,
        counts_lines: false,
        misjudges_pixels: true,
        contains_wild_kernels: true,
        checks_every_access: true,

        slow: Some(Slow {
            largest_case: 1 << 22,
            allowance: Allowance::Time(Duration::from_secs(5)),
        }),
        // Oclgrind has already looked for races.
        race_repeats: 2,
        workers: usize::MAX,
        tests_per_worker: 1,
        all_workers_after: Duration::ZERO,
    };

    #[cfg_attr(not(feature = "simulator"), allow(dead_code))]
    pub const SIMULATOR: Self = Self {
        is_abstract: true,
        counts_lines: true,
        misjudges_pixels: false,
        slow: Some(Slow {
            largest_case: 1 << 22,
            allowance: Allowance::Instructions(1 << 24),
        }),
        // Every run of a case gives the same.
        race_repeats: 0,
        ..Self::OCLGRIND
    };

    /// Whether a test can fail in this way on the device.
    pub fn can_show(&self, kind: Kind) -> bool {
        self.finds_undefined_behaviour
            || !matches!(
                kind,
                Kind::Race | Kind::Divergence | Kind::Uninitialised | Kind::Sanitizer
            )
    }
}
