//! Judging a run by a reference that is computed for the case: by the test's body, a Python
//! function, a file of results, or another kernel.

use super::{DeclarativeCase, Pair, wrong};
use crate::compare::{Comparison, Place, Rule};
use crate::data::{Extents, Flushing};
use crate::diagnose::{Conditions, Judgement, Placement, Poison, Run, Unwritten, blanked};
use crate::execute::body::Call;
use crate::execute::expected::{Computed, Expected};
use crate::execute::recording::Reference;
use crate::execute::{body, launches, python};
use crate::failure::{Error, Failure, Kind, Label, Result, Stop, Symptom};
use crate::progress::Stage;

impl DeclarativeCase<'_, '_> {
    pub(super) fn judge_by_computed(
        &mut self,
        run: &Run,
        unwritten: &Unwritten,
    ) -> Result<Judgement> {
        if let Some(mut expected) = self.expected.take() {
            let judgement = self.compare_results(run, unwritten, &mut expected);
            self.expected = Some(expected);
            return judgement;
        }
        // The body asserts on what the device wrote, so it is called for every run.
        match self.compute_expected(run.conditions.placement, Some(run)) {
            Ok(mut expected) => {
                self.note_no_op_assertions(Some(run));
                self.compare_results(run, unwritten, &mut expected)
            }
            Err(Error(Stop::Failed(failure))) => Ok(Judgement::Wrong {
                failure: *failure,
                output: None,
            }),
            Err(error) => Err(error),
        }
    }

    fn compare_results(
        &mut self,
        run: &Run,
        unwritten: &Unwritten,
        expected: &mut Expected,
    ) -> Result<Judgement> {
        if expected.is_in_doubt(self.inputs, self.plan) {
            self.confirm_after(run, expected)?;
        }
        for &(buffer, ref rule) in &self.plan.rules {
            let pair = Pair {
                run,
                buffer,
                rule,
                got: run.values(buffer),
                expected: expected.of(buffer),
            };
            let failure =
                self.compare_result(pair, unwritten.of(buffer), expected.left_alone(buffer));
            if let Some(failure) = failure {
                // The fault may be the reference's own.
                self.confirm_after(run, expected)?;
                return Ok(wrong(self.with_reference_line(failure, buffer), buffer));
            }
        }
        Ok(Judgement::Right)
    }

    /// The kernel must write exactly the places that the reference writes, and agree with it there.
    fn compare_result(
        &mut self,
        pair: Pair,
        unwritten: &[Place],
        left_alone: &[Place],
    ) -> Option<Failure> {
        let name = self.name(pair.buffer);
        let is_ever_written = self.tally.note_written(name, pair.got, left_alone.len());
        if unwritten.is_empty() && left_alone.is_empty() {
            return self.compare_values(pair);
        }
        if let Some(missed) = only_in(unwritten, left_alone, pair.rule) {
            return Some(self.explain(pair, Symptom::Unwritten, &missed));
        }
        if let Some(touched) = only_in(left_alone, unwritten, pair.rule) {
            let failure = self.explain(pair, Symptom::Touched, &touched);
            if is_ever_written {
                return Some(failure);
            }
            let failure = self.with_kernel_line(failure);
            self.tally
                .defer(failure.fact(Label::Case, self.inputs.describe()));
            return None;
        }
        if let Some(failure) = self.refuse_partial(pair.run, pair.buffer, unwritten) {
            return Some(failure);
        }
        self.compare_values(Pair {
            got: &blanked(pair.got, unwritten),
            ..pair
        })
    }

    pub(super) fn compute_expected(
        &mut self,
        placement: Placement,
        run: Option<&Run>,
    ) -> Result<Expected> {
        let conditions = Conditions::first(placement).with_poison(Poison::Second);
        Ok(Expected::new(self.run_reference(
            conditions,
            Flushing::NONE,
            run,
        )?))
    }

    /// Runs the reference with the other poison, as [`Expected::confirm`] says.
    pub(super) fn confirm(
        &mut self,
        expected: &mut Expected,
        conditions: Conditions,
        run: Option<&Run>,
    ) -> Result {
        expected.confirm(self.inputs, self.plan, &mut |poison| {
            self.run_reference(conditions.with_poison(poison), Flushing::NONE, run)
        })
    }

    fn confirm_after(&mut self, run: &Run, expected: &mut Expected) -> Result {
        self.session.progress.repeating();
        self.confirm(expected, run.conditions, Some(run))
    }

    /// Runs the body or the other kernel. `run` is what a body that asserts is given.
    pub(super) fn run_reference(
        &mut self,
        conditions: Conditions,
        flushing: Flushing,
        run: Option<&Run>,
    ) -> Result<Computed> {
        if let Reference::Kernel = self.test.job.reference {
            let run = launches::run(
                self.session,
                &self.reference_launches,
                self.inputs,
                conditions,
                None,
            )?;
            return Ok(run
                .outputs
                .into_iter()
                .map(|output| Some(output?.values))
                .collect());
        }

        let call = Call {
            poison: conditions.poison,
            flushing,
            asserted: run,
            ids: self.ids()?,
            ..Call::default()
        };
        let computed = self.compute_on_host(call);
        // Only a body that is given the device's results can fail because of them.
        if self.asserts() {
            return computed;
        }
        computed.map_err(|error| {
            error.amend(|failure| match failure.kind {
                Kind::Panic if self.plan.python.is_none() => failure
                    .hint(
                        "this is in the test's body, which is the reference, and not in the kernel",
                    )
                    .in_test(),
                _ => failure.in_test(),
            })
        })
    }

    /// The results from the test's Python function or its files, or else from its body.
    pub(super) fn compute_on_host(&mut self, call: Call) -> Result<Computed> {
        if let Some(reference) = &self.plan.python {
            return python::call_reference(self.test, reference, self.inputs, self.plan, &call);
        }
        self.session.progress.enter(Stage::Rust);
        let buffers = &self.inputs.buffers;
        if buffers.iter().any(|buffer| buffer.expected.is_some()) {
            return Ok(buffers
                .iter()
                .map(|buffer| buffer.expected.as_deref().cloned())
                .collect());
        }
        body::call(self.body, self.inputs, call)
    }

    /// The work-items that a body with a `GlobalId` is called for.
    pub(super) fn ids(&self) -> Result<(Extents, [usize; 3])> {
        self.launches[self.launches.len() - 1].geometry.requested()
    }

    /// Says where the expected values of a result came from, unless that is the body.
    fn with_reference_line(&self, failure: Failure, buffer: usize) -> Failure {
        if let Some(reference) = &self.plan.python {
            return failure.fact(Label::Against, reference.function.to_string());
        }
        match &self.inputs.buffers[buffer].spec.expected_file {
            Some(path) => failure.fact(Label::Against, format!("the file {}", path.display())),
            None => failure,
        }
    }
}

/// The elements with a place that is in `these` and not in `those`, if there are any. Where order
/// is free, only the number of places counts.
fn only_in(these: &[Place], those: &[Place], rule: &Rule) -> Option<Comparison> {
    if these == those || (rule.tolerance.unordered && these.len() <= those.len()) {
        return None;
    }
    let mut places = these.to_vec();
    places.retain(|place| those.binary_search(place).is_err());
    (!places.is_empty()).then(|| Comparison::of_places(places))
}
