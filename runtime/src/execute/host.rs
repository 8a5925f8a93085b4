//! One case of a test without a `source`: its function runs as written.
//!
//! The function runs once, unless it read poison or failed after a launch. Then it runs again under
//! other conditions, to tell an unwritten output, a read of one, and a race from a plain mismatch.

use super::sides::{Call, run_body};
use crate::api::{Platform, Reads};
use crate::declare::{Body, Inputs};
use crate::failure::Hint;
use crate::failure::{Failure, Kind, Result, Stop};
use crate::generate::Poison;
use crate::opencl::{Conditions, Context, Placement};
use crate::progress::{self, Step};

pub fn check(
    context: Option<&'static Context>,
    inputs: &Inputs,
    body: &mut Body,
    placement: Placement,
    diagnose: bool,
) -> Result {
    let Some(context) = context else {
        return run_body(body, inputs, Call::default()).map(drop);
    };
    let mut attempt = |reads: &mut Reads, poison, placement| {
        context.conditions.set(Conditions { poison, placement });
        let call = Call {
            platform: Some(Platform::of(context)),
            ..Call::default()
        };
        reads
            .during(|| run_body(body, inputs, call))
            .and_then(|_| context.finish())
    };
    let mut reads = Reads::default();
    let first = attempt(&mut reads, Poison::First, placement);
    let mut repeat = |reads: &mut Reads, poison, placement| {
        progress::announce(Step::Repeating);
        attempt(reads, poison, placement)
    };
    if reads.suspects.iter().any(|places| !places.is_empty()) {
        match repeat(&mut reads, Poison::Second, placement) {
            Err(error) if error.kind() == Kind::Unwritten || first.is_ok() => return Err(error),
            _ => {}
        }
    }
    let failure = match first {
        Err(crate::failure::Error(Stop::Failed(failure))) => *failure,
        other => return other,
    };
    let about_results =
        failure.kind == Kind::Mismatch || (failure.kind == Kind::Panic && reads.count > 0);
    if !diagnose || !about_results || context.launched.borrow().is_empty() {
        return Err(failure.into());
    }

    progress::announce(Step::Found(Box::new(failure.clone())));
    let mut repeat = |poison, placement| {
        repeat(&mut Reads::default(), poison, placement).map_err(|error| error.into_failure())
    };
    let same = |again: Result<(), Failure>| {
        again.is_err_and(|again| {
            (&again.headline, &again.details) == (&failure.headline, &failure.details)
        })
    };
    if !(0..2).all(|_| same(repeat(Poison::First, placement))) {
        return Err(failure.hint(Hint::LikelyRace).into());
    }
    if reads.count > 0 && repeat(Poison::Zeros, placement).is_ok() {
        return Err(failure.caused_by_poison().into());
    }
    match repeat(Poison::First, Placement::Front) {
        Err(front) if front.kind == Kind::OutOfBounds => Err(front.into()),
        // The kernel relies on the alignment that OpenCL promises, as it may.
        Ok(())
            if placement == Placement::Tight
                && repeat(Poison::First, Placement::Aligned).is_ok() =>
        {
            Ok(())
        }
        _ => Err(failure.into()),
    }
}
