//! The steps of the diagnosis. A case that passes costs one run, unless it shows poison, or its
//! kernels could read some.

use super::dependence;
use super::latitude::Latitudes;
use super::poison::Poison;
use super::run::{Conditions, Placement, Run, Unwritten};
use crate::backend::Latitude;
use crate::failure::{Error, Failure, Hint, Kind, Result, Stop};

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
pub(super) struct Rejected {
    pub run: Run,
    pub failure: Failure,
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

    pub latitudes: Latitudes,
    /// How many wrong elements a failure lists.
    pub listed: usize,
}

impl Diagnosis {
    /// Checks one case, whose buffers lie as `placement` says.
    pub fn check(&self, case: &mut dyn Repeatable, placement: Placement) -> Result {
        let first = case.run(Conditions::first(placement))?;
        match self.verify_run(case, first)? {
            Ok(right) => self.check_latitudes(case, &right),
            Err(rejected) => match self.blame_latitude(case, &rejected) {
                Some(verdict) => verdict,
                None if self.investigates => self.investigate(case, rejected),
                None => Err(rejected.failure.into()),
            },
        }
    }

    /// How a case that is right fails under other conditions, if it does.
    pub(super) fn failure_under(
        &self,
        conditions: Conditions,
        case: &mut dyn Repeatable,
        right: &Run,
    ) -> Result<Option<Failure>> {
        let run = match case.run(conditions) {
            Ok(run) => run,
            Err(Error(Stop::Failed(failure))) => return Ok(Some(*failure)),
            // Under another choice, a launch may run into one of the simulator's limits.
            Err(_) => return Ok(None),
        };
        // If the outputs are the same, only a body that cannot run twice could judge otherwise.
        if !right.outputs_differ(&run, None) && !run.may_have_failed_unseen() {
            return Ok(None);
        }
        Ok(self
            .verify_run(case, run)?
            .err()
            .map(|rejected| rejected.failure))
    }

    /// Fails with the best account of a wrong run. It passes if the kernel was wrong only because
    /// we gave its buffers less alignment than it may rely on.
    fn investigate(&self, case: &mut dyn Repeatable, rejected: Rejected) -> Result {
        case.before_investigation(&rejected.failure);
        if !rejected.failure.hints.contains(&Hint::ReadFirst) && self.is_racy(case, &rejected)? {
            return Err(rejected.failure.hint(Hint::LikelyRace).into());
        }
        if let Some(tensor) = used_gaps(case, &rejected)? {
            return Err(rejected.failure.caused_by_gaps(tensor).into());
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

    /// Whether identical runs give different results.
    fn is_racy(&self, case: &mut dyn Repeatable, rejected: &Rejected) -> Result<bool> {
        for _ in 0..self.race_repeats {
            let again = case.run(rejected.run.conditions)?;
            if again.differs_from(&rejected.run, rejected.output) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn is_right(
        &self,
        case: &mut dyn Repeatable,
        conditions: Conditions,
    ) -> Result<bool> {
        let run = case.run(conditions)?;
        Ok(self.verify_run(case, run)?.is_ok())
    }

    /// Judges a run with the first poison, and gives it back if it is right. If poison is left in
    /// an output, a second run tells whether that is chance.
    fn verify_run(&self, case: &mut dyn Repeatable, first: Run) -> Result<Result<Run, Rejected>> {
        let conditions = first.conditions;
        let mut second = None;
        let mut unwritten = Unwritten::default();
        if first.holds_poison() {
            let run = second.insert(case.run(conditions.with_poison(Poison::Second))?);
            unwritten = first.unwritten(run);
        }
        if let Judgement::Wrong { failure, output } = case.judge(&first, &unwritten)? {
            return Ok(Err(Rejected {
                run: first,
                failure,
                output,
            }));
        }
        if let Some(second) = second
            && let Some(rejected) = self.judge_other(case, &first, second, &unwritten)?
        {
            return Ok(Err(rejected));
        }
        if (!first.may_read_poison && first.gapped.is_empty())
            || conditions.latitude != Latitude::Usual
        {
            return Ok(Ok(first));
        }
        for &poison in self.poisons {
            let other = case.run(Conditions {
                poison,
                gaps: poison,
                ..conditions
            })?;
            if let Some(rejected) = self.judge_other(case, &first, other, &unwritten)? {
                return Ok(Err(rejected));
            }
        }
        Ok(Ok(first))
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
        let changed = first.change_with_poison(&other, None);
        if changed.is_none() && !other.may_have_failed_unseen() {
            return Ok(None);
        }
        if let Judgement::Wrong { failure, output } = case.judge(&other, unwritten)? {
            return Ok(Some(Rejected {
                run: other,
                failure,
                output,
            }));
        }
        let Some(changed) = changed else {
            return Ok(None);
        };
        // An assertion may be too weak to notice, and recorded results come from the same poison.
        let failure = dependence::check(
            &mut |conditions| case.run(conditions),
            first,
            &other,
            changed,
            self.listed,
        )?;
        Ok(failure.map(|failure| Rejected {
            run: other,
            failure,
            output: Some(changed),
        }))
    }

    /// Tries the other placements. A read before a buffer's start then hits a guard page, and a
    /// kernel that relies on the alignment that its device promises is cleared.
    fn is_right_when_aligned(&self, case: &mut dyn Repeatable, failed: Conditions) -> Result<bool> {
        if failed.placement == Placement::Front {
            return Ok(false);
        }
        let conditions = failed.with_poison(Poison::First);
        Ok(
            self.is_right(case, conditions.with_placement(Placement::Front))?
                && failed.placement == Placement::Tight
                && self.is_right(case, conditions.with_placement(Placement::Aligned))?,
        )
    }
}

/// Whether the wrong output changes with the poison, which shows that a kernel has read it.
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

/// The name of a tensor whose gaps the wrong output changes with, if there is one.
fn used_gaps(case: &mut dyn Repeatable, rejected: &Rejected) -> Result<Option<&'static str>> {
    for &(position, name) in &rejected.run.gapped {
        let other = case.run(Conditions {
            other_gap_poison: Some(position),
            ..rejected.run.conditions
        })?;
        if other.outputs_differ(&rejected.run, rejected.output) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}
