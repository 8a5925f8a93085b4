//! One case of a test that takes a `&Device` or a `&Platform`, and so makes its own launches.
//!
//! To run its launches again is to call its body again, and its outputs are whatever it reads.

use super::body::{self, Call};

use crate::api::{Attempt, Platform};
use crate::compare::explain_unwritten;
use crate::declare::{Body, Inputs};
use crate::diagnose::{Conditions, Diagnosis, Judgement, Placement, Repeatable, Run, Unwritten};
use crate::failure::{Error, Failure, Kind, Result, Stop};
use crate::session::Session;
use std::rc::Rc;

pub fn check(
    diagnosis: &Diagnosis,
    session: &Rc<Session>,
    inputs: &Inputs,
    body: &mut Body,
    placement: Placement,
) -> Result {
    let mut case = ImperativeCase {
        session,
        inputs,
        body,
        has_run: false,
    };
    diagnosis.check(&mut case, placement)
}

struct ImperativeCase<'a, 'body> {
    session: &'a Rc<Session>,
    inputs: &'a Inputs,
    body: &'a mut Body<'body>,
    has_run: bool,
}

impl Repeatable for ImperativeCase<'_, '_> {
    fn run(&mut self, conditions: Conditions) -> Result<Run> {
        if self.has_run {
            self.session.progress.repeating();
        }
        self.has_run = true;
        let attempt = Attempt::new(self.session.clone(), conditions);
        let call = Call {
            platform: Some(Platform::of(&attempt)),
            ..Call::default()
        };
        let returned = body::call(self.body, self.inputs, call).map(drop);
        // This also keeps a finding from being charged to the next test.
        let checked = attempt.finish();
        // What a launch has done wrong explains a failed assertion, but not a check that fired
        // before.
        let ended = match returned {
            Err(error) if !matches!(error.kind(), Kind::Mismatch | Kind::Panic) => Err(error),
            returned => checked.and(returned),
        };
        match ended {
            // What a guard has found needs no other explanation.
            Err(error) if matches!(error.kind(), Kind::OutOfBounds | Kind::Crash) => Err(error),
            ended => Ok(Run {
                conditions,
                outputs: attempt.take_reads(),
                grid: None,
                gapped: Vec::new(),
                activity: self.session.activity.take(),
                may_read_poison: attempt.may_have_read_poison(),
                ended,
            }),
        }
    }

    fn judge(&mut self, run: &Run, unwritten: &Unwritten) -> Result<Judgement> {
        let failure = match &run.ended {
            Err(Error(Stop::Failed(failure))) => Some(&**failure),
            _ => None,
        };
        for (position, output) in run.outputs.iter().enumerate() {
            let places = unwritten.of(position);
            if let Some(output) = output.as_ref().filter(|_| !places.is_empty()) {
                let listed = self.session.policy.listed;
                let mut explained =
                    explain_unwritten(&output.name, &output.values, places, None, listed).hint(
                        "if only a part is meant to be written, give the buffer initial contents",
                    );
                explained.panicked = failure.is_some_and(|failure| failure.panicked);
                return Ok(Judgement::Wrong {
                    failure: explained,
                    output: Some(position),
                });
            }
        }
        match failure {
            Some(failure) if self.is_about_results(failure, run) => Ok(Judgement::Wrong {
                failure: failure.clone(),
                output: None,
            }),
            _ => run.ended.clone().map(|()| Judgement::Right),
        }
    }

    fn before_investigation(&mut self, failure: &Failure) {
        self.session.progress.suspected(failure.clone());
    }
}

impl ImperativeCase<'_, '_> {
    /// Whether the body may have failed because of what a kernel computed.
    fn is_about_results(&self, failure: &Failure, run: &Run) -> bool {
        let is_assertion = failure.kind == Kind::Mismatch
            || (failure.kind == Kind::Panic && !run.outputs.is_empty());
        is_assertion && self.session.has_used_a_kernel()
    }
}
