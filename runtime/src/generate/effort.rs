//! How much work a test may do.

const USUAL_BUDGET: u64 = 1 << 23;
const REDUCED_BUDGET: u64 = 1 << 17;

/// A thorough run multiplies either budget by this.
const THOROUGH_FACTOR: u64 = 16;

const LARGEST_REDUCED_CASE: u64 = 1 << 16;
const LARGEST_REDUCED_THOROUGH_CASE: u64 = 1 << 19;

/// How widely a test is explored. Work is counted in elements or work-items, not in seconds, so
/// that the same cases run on every machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    /// Whether the run was given `--thorough`.
    pub thorough: bool,
    /// Whether the test must do less, because it runs on a simulator or because its results are
    /// kept, for a snapshot or for a comparison between devices.
    pub reduced: bool,
}

impl Effort {
    /// Once a test has done this much work, only its essential cases still run.
    pub fn budget(self) -> u64 {
        let budget = if self.reduced {
            REDUCED_BUDGET
        } else {
            USUAL_BUDGET
        };
        if self.thorough {
            budget * THOROUGH_FACTOR
        } else {
            budget
        }
    }

    /// Cases with more work than this are left out, unless a test has no smaller one.
    pub fn largest_case(self) -> u64 {
        if !self.reduced {
            u64::MAX
        } else if self.thorough {
            LARGEST_REDUCED_THOROUGH_CASE
        } else {
            LARGEST_REDUCED_CASE
        }
    }
}
