//! The steps of the diagnosis. A case that passes costs one run, unless it shows poison or its
//! kernels could read some.

use super::conditions::{Conditions, Placement};
use super::dependence;
use super::poison::Poison;
use super::run::{Run, Unwritten};
use crate::failure::{Failure, Hint, Kind, Result};

/// A case that can be run any number of times.
pub trait Repeatable {
    /// Runs every launch of the case. An error ends the diagnosis, as a guard's finding does.
    fn run(&mut self, conditions: Conditions) -> Result<Run>;

    /// Judges the outputs of one run. An error ends the diagnosis, as a fault of the test does.
    fn judge(&mut self, run: &Run, unwritten: &Unwritten) -> Result<Judgement>;

    /// Hears of a failure before the search for its cause, which may kill the process.
    fn before_investigation(&mut self, failure: &Failure);
}

pub enum Judgement {
    Right,
    Wrong {
        failure: Failure,
        /// The position of the output that is wrong, if the failure is about just one.
        output: Option<usize>,
    },
}

/// A run that was judged wrong.
struct Rejected {
    run: Run,
    failure: Failure,
    output: Option<usize>,
}

/// How the cases of one test are checked on one device.
pub struct Diagnosis {
    /// Whether the cause of a failure is worth more launches.
    pub investigates: bool,
    /// How many identical runs it takes to tell a race from a plain mistake.
    pub race_repeats: usize,
    /// Whether the placement of buffers makes a difference on this device.
    pub has_guard_pages: bool,
    /// The further poisons to try if a kernel could read one.
    pub poisons: &'static [Poison],
    /// How many wrong elements a failure lists.
    pub listed: usize,
}

impl Diagnosis {
    /// Checks one case, whose buffers lie as `placement` says.
    pub fn check(&self, case: &mut dyn Repeatable, placement: Placement) -> Result {
        match self.verify(case, Conditions::first(placement))? {
            None => Ok(()),
            Some(rejected) if self.investigates => self.investigate(case, rejected),
            Some(rejected) => Err(rejected.failure.into()),
        }
    }

    /// Fails with the best account of a wrong run, or passes if the fault was ours.
    fn investigate(&self, case: &mut dyn Repeatable, rejected: Rejected) -> Result {
        case.before_investigation(&rejected.failure);
        if self.is_racy(case, &rejected)? {
            return Err(rejected.failure.hint(Hint::LikelyRace).into());
        }
        if rejected.failure.kind == Kind::Unwritten {
            return Err(rejected.failure.into());
        }
        if reads_poison(case, &rejected)? {
            return Err(rejected.failure.caused_by_poison().into());
        }
        if self.has_guard_pages && self.is_right_when_aligned(case, rejected.run.conditions)? {
            return Ok(());
        }
        Err(rejected.failure.into())
    }

    fn is_racy(&self, case: &mut dyn Repeatable, rejected: &Rejected) -> Result<bool> {
        for _ in 0..self.race_repeats {
            let again = case.run(rejected.run.conditions)?;
            if again.differs_from(&rejected.run, rejected.output) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs and judges a case. If poison is left in an output, a second run tells whether that is
    /// chance.
    fn verify(
        &self,
        case: &mut dyn Repeatable,
        conditions: Conditions,
    ) -> Result<Option<Rejected>> {
        let first = case.run(conditions)?;
        let mut second = None;
        let mut unwritten = Unwritten::default();
        if first.holds_poison() {
            let run = second.insert(case.run(conditions.with_poison(Poison::Second))?);
            unwritten = first.unwritten(run);
        }
        if let Judgement::Wrong { failure, output } = case.judge(&first, &unwritten)? {
            return Ok(Some(Rejected {
                run: first,
                failure,
                output,
            }));
        }
        if let Some(second) = second
            && let Some(rejected) = self.judge_other(case, &first, second, &unwritten)?
        {
            return Ok(Some(rejected));
        }
        if !first.may_read_poison {
            return Ok(None);
        }
        for &poison in self.poisons {
            let other = case.run(conditions.with_poison(poison))?;
            if let Some(rejected) = self.judge_other(case, &first, other, &unwritten)? {
                return Ok(Some(rejected));
            }
        }
        Ok(None)
    }

    /// Judges a run with another poison than `first`, which was right.
    fn judge_other(
        &self,
        case: &mut dyn Repeatable,
        first: &Run,
        other: Run,
        unwritten: &Unwritten,
    ) -> Result<Option<Rejected>> {
        // If the outputs are the same, only a body that cannot run twice could judge otherwise.
        let Some(changed) = first.change_with_poison(&other, None) else {
            return Ok(None);
        };
        if let Judgement::Wrong { failure, output } = case.judge(&other, unwritten)? {
            return Ok(Some(Rejected {
                run: other,
                failure,
                output,
            }));
        }
        // An assertion may be too weak to notice, and kept results come from the same poison.
        dependence::check(
            &mut |conditions| case.run(conditions),
            first,
            &other,
            changed,
            self.listed,
        )?;
        Ok(None)
    }

    /// Tries the other placements. A read before a buffer's start fails here by name, and a kernel
    /// that relies on the alignment that OpenCL promises is cleared.
    fn is_right_when_aligned(&self, case: &mut dyn Repeatable, failed: Conditions) -> Result<bool> {
        if failed.placement == Placement::Front {
            return Ok(false);
        }
        let conditions = failed.with_poison(Poison::First);
        let front = self.verify(case, conditions.with_placement(Placement::Front))?;
        Ok(front.is_none()
            && failed.placement == Placement::Tight
            && self
                .verify(case, conditions.with_placement(Placement::Aligned))?
                .is_none())
    }
}

fn reads_poison(case: &mut dyn Repeatable, rejected: &Rejected) -> Result<bool> {
    let conditions = rejected.run.conditions;
    for poison in [Poison::First, Poison::Second, Poison::Zeros] {
        if poison == conditions.poison {
            continue;
        }
        let other = case.run(conditions.with_poison(poison))?;
        if rejected
            .run
            .change_with_poison(&other, rejected.output)
            .is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}
