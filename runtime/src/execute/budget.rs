//! Which of a test's cases it can afford, and how much of its declared sizes it has reached.

use crate::device::Allowance;
use crate::generate::{CaseId, Effort, Pattern, PlannedCase, SizeRange, is_about_sizes};
use crate::session::Session;
use crate::sys::WorkTimer;
use std::rc::Rc;

/// Larger cases get few launches: they leave out the data sets that only refine others.
const REFINED_WORK: u64 = 512;

/// How much a slow device has run since some moment, and how much it may.
#[derive(Clone)]
pub struct Deadline {
    allowance: Allowance,
    session: Rc<Session>,
    timer: WorkTimer,
    instructions_before: u64,
}

impl Deadline {
    pub fn start(allowance: Allowance, session: Rc<Session>) -> Self {
        Self {
            allowance,
            timer: WorkTimer::start(),
            instructions_before: session.instructions.get(),
            session,
        }
    }

    fn has_passed(&self) -> bool {
        match self.allowance {
            Allowance::Time(limit) => self.timer.has_reached(limit),
            Allowance::Instructions(limit) => {
                self.session.instructions.get() - self.instructions_before >= limit
            }
        }
    }
}

/// Work is counted in elements or work-items, so that the same cases run on every machine.
pub struct Budget {
    effort: Effort,
    /// Once this has passed, only essential cases run.
    deadline: Option<Deadline>,
    spent: u64,
    /// The work of the last case that passed.
    last_work: u64,
    /// The work of the smallest case that has passed.
    least_work: u64,
    /// The pattern of the last case.
    last_pattern: Option<Pattern>,
}

impl Budget {
    pub fn new(effort: Effort, deadline: Option<Deadline>) -> Self {
        Self {
            effort,
            deadline,
            spent: 0,
            last_work: 0,
            least_work: u64::MAX,
            last_pattern: None,
        }
    }

    /// A fresh budget for the further cases, none of which is smaller than the smallest so far.
    pub fn for_further_cases(&self) -> Self {
        let last_work = if self.spent == 0 { 0 } else { self.least_work };
        Self {
            last_work,
            ..Self::new(
                self.effort,
                self.deadline
                    .clone()
                    .map(|old| Deadline::start(old.allowance, old.session)),
            )
        }
    }

    /// Whether a planned case is to run. Until one case has passed, any case does, whatever it
    /// costs.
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

    /// As [`Self::allows`], for a case that follows the planned ones. Those do not grow in order.
    pub fn allows_further(&self, case: &CaseId) -> bool {
        let guess = match case.pattern {
            _ if is_about_sizes(case) => case.volume(),
            // There are many patterns of ties, and they matter only while the data is tiny.
            Pattern::Ordering
                if self.last_pattern == Some(Pattern::Ordering)
                    && self.last_work > REFINED_WORK =>
            {
                return false;
            }
            Pattern::Ordering => case.volume(),
            _ => case.volume().max(self.last_work),
        };
        guess <= self.effort.largest_case()
            && !self.is_late()
            && self.spent.saturating_add(guess) <= self.effort.budget()
    }

    /// Whether a slow device has used up its allowance.
    pub fn is_late(&self) -> bool {
        self.deadline.as_ref().is_some_and(Deadline::has_passed)
    }

    /// Counts a case that has passed. `work` is its longest buffer or its largest launch.
    pub fn charge(&mut self, case: &CaseId, work: u64) {
        self.last_pattern = Some(case.pattern);
        self.last_work = work.max(case.volume());
        self.least_work = self.least_work.min(self.last_work);
        self.spent = self.spent.saturating_add(self.last_work);
    }
}

/// How far into the declared ranges of its sizes a test has come.
#[derive(Default)]
pub struct Reach {
    /// The sizes of each case that has passed.
    passed: Vec<Vec<u64>>,
    /// Whether the budget has kept a case at the top of a range from running.
    pub is_limited: bool,
}

impl Reach {
    pub fn note_pass(&mut self, sizes: Vec<u64>) {
        self.passed.push(sizes);
    }

    pub fn has_passed_at(&self, sizes: &[u64]) -> bool {
        self.passed.iter().any(|passed| passed == sizes)
    }

    /// What is left unreached, and how to reach it. `advice` names the flags that go further.
    pub fn describe_shortfall(
        &self,
        names: &[&str],
        ranges: &[SizeRange],
        advice: &str,
    ) -> Option<String> {
        let tops: Vec<u64> = ranges.iter().map(|range| range.high).collect();
        if !self.is_limited || self.has_passed_at(&tops) {
            return None;
        }
        let mut parts = Vec::new();
        for (axis, (name, top)) in names.iter().zip(&tops).enumerate() {
            let largest = self.passed.iter().map(|sizes| sizes[axis]).max()?;
            if largest < *top {
                parts.push(format!("{name} = {largest} of {top}"));
            }
        }
        if ranges.len() > 1 {
            // The case whose smallest size has come furthest along its range.
            let share = |sizes: &[u64]| {
                let shares = sizes
                    .iter()
                    .zip(&tops)
                    .map(|(&size, &top)| size as f64 / top.max(1) as f64);
                shares.fold(1.0, f64::min)
            };
            let together = self
                .passed
                .iter()
                .max_by(|a, b| share(a).total_cmp(&share(b)))?;
            let named: Vec<String> = names
                .iter()
                .zip(together)
                .map(|(name, size)| format!("{name} = {size}"))
                .collect();
            parts.push(format!("{} together", named.join(" and ")));
        }
        Some(format!(
            "the budget reached only {}; {advice}",
            parts.join(", and ")
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn further_cases_are_left_out_only_if_every_case_is_over_the_budget() {
        let effort = Effort {
            thorough: false,
            reduced: false,
        };
        let case = CaseId::new(&[], Pattern::NearHighest, 0);
        let mut budget = Budget::new(effort, None);
        budget.charge(&case, effort.budget() + 1);
        assert!(!budget.for_further_cases().allows_further(&case));
        budget.charge(&case, 100);
        assert!(budget.for_further_cases().allows_further(&case));
    }
}
