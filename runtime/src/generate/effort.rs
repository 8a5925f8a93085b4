//! How much work a test may do.

/// How widely a test is explored. Work is counted in elements or work-items, not in seconds, so
/// that the same cases run on every machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    pub thorough: bool,
    /// For a simulator, and for results that are kept: snapshots and those of other devices.
    pub reduced: bool,
}

impl Effort {
    /// Once a test has done this much work, only its essential cases still run.
    pub fn budget(self) -> u64 {
        1 << (if self.reduced { 17 } else { 23 } + if self.thorough { 4 } else { 0 })
    }

    /// Cases above this are left out, unless a test has no smaller one.
    pub fn largest_case(self) -> u64 {
        match (self.reduced, self.thorough) {
            (true, false) => 1 << 16,
            (true, true) => 1 << 19,
            (false, _) => u64::MAX,
        }
    }
}
