//! The steps of the diagnosis. A case that passes costs one run, unless it shows poison.

use super::conditions::{Conditions, Placement};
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
}

impl Diagnosis {
    /// Checks one case, whose buffers lie as `placement` says.
    pub fn check(&self, case: &mut dyn Repeatable, placement: Placement) -> Result {
        match verify(case, Conditions::first(placement))? {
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
        if self.has_guard_pages && is_right_when_aligned(case, rejected.run.conditions)? {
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
}

/// Runs and judges a case. If poison is left in an output, a second run tells whether that is
/// chance.
fn verify(case: &mut dyn Repeatable, conditions: Conditions) -> Result<Option<Rejected>> {
    let first = case.run(conditions)?;
    if !first.holds_poison() {
        return judge(case, first, &Unwritten::default());
    }
    let second = case.run(conditions.with_poison(Poison::Second))?;
    let unwritten = first.unwritten(&second);
    match judge(case, first, &unwritten)? {
        None => judge(case, second, &unwritten),
        rejected => Ok(rejected),
    }
}

fn judge(case: &mut dyn Repeatable, run: Run, unwritten: &Unwritten) -> Result<Option<Rejected>> {
    Ok(match case.judge(&run, unwritten)? {
        Judgement::Right => None,
        Judgement::Wrong { failure, output } => Some(Rejected {
            run,
            failure,
            output,
        }),
    })
}

fn reads_poison(case: &mut dyn Repeatable, rejected: &Rejected) -> Result<bool> {
    let conditions = rejected.run.conditions;
    for poison in [Poison::First, Poison::Second, Poison::Zeros] {
        if poison == conditions.poison {
            continue;
        }
        let other = case.run(conditions.with_poison(poison))?;
        if rejected.run.changes_with_poison(&other, rejected.output) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Tries the other placements. A read before a buffer's start fails here by name, and a kernel
/// that relies on the alignment that OpenCL promises is cleared.
fn is_right_when_aligned(case: &mut dyn Repeatable, failed: Conditions) -> Result<bool> {
    if failed.placement == Placement::Front {
        return Ok(false);
    }
    let conditions = failed.with_poison(Poison::First);
    let is_right_at_front = verify(case, conditions.with_placement(Placement::Front))?.is_none();
    Ok(is_right_at_front
        && failed.placement == Placement::Tight
        && verify(case, conditions.with_placement(Placement::Aligned))?.is_none())
}
