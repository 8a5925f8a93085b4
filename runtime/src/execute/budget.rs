//! Which of a test's planned cases it can afford.

use crate::generate::{Effort, PlannedCase};
use std::time::Instant;

/// Larger cases get few launches: they leave out the data sets that only refine others.
const REFINED_WORK: u64 = 512;

/// Work is counted in elements or work-items, so that the same cases run on every machine.
pub struct Budget {
    effort: Effort,
    /// After this, only essential cases run.
    deadline: Option<Instant>,
    spent: u64,
    /// The work of the last case that passed.
    last_work: u64,
}

impl Budget {
    pub fn new(effort: Effort, deadline: Option<Instant>) -> Self {
        Self {
            effort,
            deadline,
            spent: 0,
            last_work: 0,
        }
    }

    /// Until one case has passed, any case runs, whatever it costs.
    pub fn allows(&self, case: &PlannedCase) -> bool {
        let volume = case.id.volume();
        // Cases grow, so the last one is a fair guess at the next.
        let guess = volume.max(self.last_work);
        if guess > REFINED_WORK && case.id.pattern.is_refinement() && !self.effort.thorough {
            return false;
        }
        if self.spent == 0 {
            return true;
        }
        if volume > self.effort.largest_case() {
            return false;
        }

        case.essential
            || (!self.is_late() && self.spent.saturating_add(guess) <= self.effort.budget())
    }

    pub fn is_late(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() > deadline)
    }

    /// Counts a case that has passed. `work` is its longest buffer or its largest launch.
    pub fn charge(&mut self, case: &PlannedCase, work: u64) {
        self.last_work = work.max(case.id.volume());
        self.spent = self.spent.saturating_add(self.last_work);
    }
}
