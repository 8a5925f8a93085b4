//! Looking for cases that take a branch which the planned ones have left unreached.
//!
//! The simulator says how near each such branch has come to going its other way: the distance
//! between the operands of its comparison. The search starts at the case that came nearest. It puts
//! the operands into the data, and moves each size so as to close the distance.

use std::collections::BTreeMap;

use crate::backend::Frontier;
use crate::data::Number;
use crate::generate::{CaseId, Constant, Draw, Pattern, SizeRange};

/// The search tries no more cases than this for one branch.
const MOST_TRIES: usize = 32;

/// The position of a program among the test's, and the number of a branch in it.
type Branch = (usize, usize);

/// The case in which a branch has come nearest to its other way.
#[derive(Clone)]
struct Approach {
    case: CaseId,
    operands: [f64; 2],
}

impl Approach {
    fn distance(&self) -> f64 {
        (self.operands[0] - self.operands[1]).abs()
    }
}

/// What the cases so far have shown of a test's branches.
#[derive(Default)]
pub struct Steering {
    open: BTreeMap<Branch, Approach>,
    /// How many ways the branches have gone.
    ways: usize,
    /// How many cases have been tried for each branch.
    tries: BTreeMap<Branch, usize>,
    /// The branch that is being worked on, and its distance in the last case.
    watched: Option<(Branch, Option<f64>)>,
    /// The cases of the search that have reached something new.
    pub found: Vec<CaseId>,
}

/// What runs the cases of a search. `E` is a failure, which ends the search.
pub trait Searcher<E> {
    fn steering(&mut self) -> &mut Steering;
    /// Runs a case, and lets the steering [observe](Steering::observe) it if it passes. Returns
    /// whether the budget allows more.
    fn try_case(&mut self, case: &CaseId) -> Result<bool, E>;
}

impl Steering {
    pub fn has_open_branch(&self) -> bool {
        !self.open.is_empty()
    }

    /// Takes in what a case that has passed has done.
    pub fn observe(&mut self, case: &CaseId, frontiers: Vec<Frontier>) {
        let ways = frontiers.iter().map(|frontier| frontier.ways).sum();
        if ways > self.ways && self.watched.is_some() {
            self.found.push(case.clone());
        }
        self.ways = ways;
        let mut earlier = std::mem::take(&mut self.open);
        for (program, frontier) in frontiers.into_iter().enumerate() {
            for (number, operands) in frontier.open {
                let branch = (program, number);
                let new = operands.map(|operands| Approach {
                    case: case.clone(),
                    operands,
                });
                if let Some((watched, distance)) = &mut self.watched
                    && *watched == branch
                {
                    *distance = new.as_ref().map(Approach::distance);
                }
                // Of two that are equally near, the smaller is the cheaper to start from.
                let merit =
                    |approach: &Approach| (approach.distance().to_bits(), approach.case.volume());
                let approaches = earlier.remove(&branch).into_iter().chain(new);
                if let Some(best) = approaches.min_by_key(merit) {
                    self.open.insert(branch, best);
                }
            }
        }
    }
}

/// Works on each open branch in turn, those that the search opens among them, until the budget is
/// spent.
pub fn search<E>(
    searcher: &mut dyn Searcher<E>,
    ranges: &[SizeRange],
    draws: &[Draw],
) -> Result<(), E> {
    loop {
        let steering = searcher.steering();
        let Some(&branch) = steering
            .open
            .keys()
            .find(|branch| !steering.tries.contains_key(branch))
        else {
            return Ok(());
        };
        steering.tries.insert(branch, 0);
        let mut search = BranchSearch {
            searcher,
            branch,
            has_budget: true,
        };
        search.try_operands_as_data(draws)?;
        while search.move_sizes(ranges)? {}
        if !search.has_budget {
            return Ok(());
        }
    }
}

/// The search for one branch.
struct BranchSearch<'s, E> {
    searcher: &'s mut dyn Searcher<E>,
    branch: Branch,
    has_budget: bool,
}

impl<E> BranchSearch<'_, E> {
    /// The best case so far, unless the branch has been taken or given up.
    fn best(&mut self) -> Option<Approach> {
        let steering = self.searcher.steering();
        steering
            .open
            .get(&self.branch)
            .filter(|_| self.has_budget && steering.tries[&self.branch] < MOST_TRIES)
            .cloned()
    }

    /// The branch's distance in a case, if that reaches it.
    fn measure(&mut self, case: &CaseId) -> Result<Option<f64>, E> {
        if self.best().is_none() {
            return Ok(None);
        }
        let steering = self.searcher.steering();
        steering.watched = Some((self.branch, None));
        *steering.tries.entry(self.branch).or_default() += 1;
        self.has_budget = self.searcher.try_case(case)?;
        Ok(self
            .searcher
            .steering()
            .watched
            .and_then(|(_, distance)| distance))
    }

    /// Puts each operand of the branch's comparison into the data, if the data can hold it.
    fn try_operands_as_data(&mut self, draws: &[Draw]) -> Result<(), E> {
        let Some(Approach { case, operands }) = self.best() else {
            return Ok(());
        };
        let number = |value: f64| {
            if value.fract() == 0.0 {
                Number::Int(value as i128)
            } else {
                Number::Float(value)
            }
        };
        for constant in Constant::distinct(&operands.map(number)) {
            if constant.can_be_drawn(draws) {
                self.measure(&CaseId {
                    constants: vec![constant],
                    ..case.with_pattern(Pattern::Constants)
                })?;
            }
        }
        Ok(())
    }

    /// Moves each size in turn, and returns whether that has brought the branch nearer.
    fn move_sizes(&mut self, ranges: &[SizeRange]) -> Result<bool, E> {
        let Some(start) = self.best() else {
            return Ok(false);
        };
        for (axis, range) in ranges.iter().enumerate() {
            let Some(best) = self.best() else {
                return Ok(false);
            };
            let (size, step) = (best.case.sizes[axis] as f64, range.step as f64);
            for step in [step, -step] {
                let distance = self.measure_at(&best, axis, range, size + step)?;
                // A straight line through both distances says where it vanishes. A strict
                // comparison needs one step more.
                if let Some(distance) = distance.filter(|&distance| distance < best.distance()) {
                    let root =
                        size + step * (best.distance() / (best.distance() - distance)).ceil();
                    self.measure_at(&best, axis, range, root)?;
                    self.measure_at(&best, axis, range, root + step)?;
                    break;
                }
            }
        }
        Ok(self
            .best()
            .is_some_and(|best| best.distance() < start.distance()))
    }

    fn measure_at(
        &mut self,
        from: &Approach,
        axis: usize,
        range: &SizeRange,
        size: f64,
    ) -> Result<Option<f64>, E> {
        let mut case = from.case.clone();
        case.sizes[axis] = range.fit(size as u64);
        if case.sizes == from.case.sizes {
            return Ok(None);
        }
        self.measure(&case)
    }
}
