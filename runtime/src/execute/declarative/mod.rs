//! One case of a test with a `source`: its launches, and how a run of them is judged.

mod conditioning;
mod export;
mod kept;
mod no_op_kernel;
mod reference;
mod values;

use super::bind::{BoundLaunch, bind_all};
use super::body::Call;
use super::expected::{Computed, Expected};
use super::job::Purpose;
use super::launches;
use super::recording::{RecordedCase, Reference};
use super::tally::Tally;
use super::test::TestContext;
use crate::compare::{Comparison, Evidence, Place, Rule, explain, explain_unwritten};
use crate::data::{Array, Extents, Flushing, Shape};
use crate::declare::{Body, Inputs, Plan, Role};
use crate::diagnose::{
    Conditions, Diagnosis, Judgement, Placement, Poison, Repeatable, Run, Unwritten, blanked,
};
use crate::failure::{Error, Failure, Label, Result, Stop, Symptom};
use crate::generate::CaseId;
use crate::geometry::Grid;
use crate::session::{BuiltProgram, Session};

use crate::source::BuildVariant;
use std::rc::Rc;

pub struct DeclarativeCase<'a, 'body> {
    test: &'a TestContext<'a>,
    session: &'a Session,
    id: &'a CaseId,
    inputs: &'a Inputs,
    plan: &'a Plan<'a>,
    launches: Vec<BoundLaunch<'a>>,
    /// The launches of the reference, if that is another kernel.
    reference_launches: Vec<BoundLaunch<'a>>,
    body: &'a mut Body<'body>,
    tally: &'a mut Tally,
    flushing: Flushing,
    /// The reference's results, once they are computed, unless they depend on the device's.
    expected: Option<Expected>,
    /// The grid of the last launch, once there has been one.
    grid: Option<Grid>,
    /// The results, if the job is to record them.
    pub recorded: Option<RecordedCase>,
    /// The shape of the first wrong result, and the index of its first wrong element.
    pub first_wrong: Option<(Shape, usize)>,
    /// The expected and actual contents of the first wrong result, for the report.
    pub wrong_result: Vec<(String, Rc<Array>)>,
}

/// One result of a run, beside what it should be.
#[derive(Clone, Copy)]
struct Pair<'a> {
    run: &'a Run,
    /// The position of the result among the buffer parameters.
    buffer: usize,
    rule: &'a Rule<'a>,
    got: &'a Array,
    expected: &'a Array,
}

impl<'a, 'body> DeclarativeCase<'a, 'body> {
    /// Matches the case's parameters to those of its kernels.
    pub fn bind(
        test: &'a TestContext<'a>,
        id: &'a CaseId,
        program: &Rc<BuiltProgram>,
        inputs: &'a Inputs,
        plan: &'a Plan<'a>,
        body: &'a mut Body<'body>,
        tally: &'a mut Tally,
    ) -> Result<Self> {
        let session = test
            .session
            .as_deref()
            .expect("a test with a source has a device");
        Ok(Self {
            test,
            session,
            id,
            inputs,
            plan,
            launches: bind_all(session, program, &plan.launches, inputs)?,
            reference_launches: bind_all(session, program, &plan.reference_launches, inputs)?,
            body,
            tally,
            flushing: program.flushing,
            expected: None,
            grid: None,
            recorded: None,
            first_wrong: None,
            wrong_result: Vec::new(),
        })
    }

    pub fn check(&mut self, diagnosis: &Diagnosis, placement: Placement) -> Result {
        let asserts = self
            .inputs
            .buffers
            .iter()
            .any(|buffer| buffer.spec.role == Role::Asserted);
        self.tally.asserts = asserts;
        if self.tally.intent.is_none() {
            self.tally.intent = self.intent();
        }
        if let Purpose::ComputeOnly = self.test.job.purpose {
            return self.note_no_op_without_launch(placement, asserts);
        }
        // The reference goes first where it can, so that `assume!` keeps a case from the kernel.
        if !asserts && self.test.job.reference.is_computed() {
            self.expected = Some(self.compute_expected(placement, None)?);
        }
        diagnosis
            .check(self, placement)
            .map_err(|error| error.amend(|failure| self.with_kernel_line(failure)))
    }

    pub fn may_need_alignment(&self) -> bool {
        self.launches
            .iter()
            .chain(&self.reference_launches)
            .any(|launch| launch.kernel.may_need_alignment())
    }

    fn name(&self, buffer: usize) -> &'static str {
        self.inputs.buffers[buffer].spec.name
    }

    /// The work-items that a body with a `GlobalId` is called for.
    fn ids(&self) -> Result<(Extents, [usize; 3])> {
        self.launches[self.launches.len() - 1].geometry.requested()
    }

    /// Runs the body or the other kernel. `run` is what a body that asserts is given.
    fn run_reference(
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
                conditions.with_build_variant(BuildVariant::AsWritten),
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
        if self
            .inputs
            .buffers
            .iter()
            .any(|buffer| buffer.spec.role == Role::Asserted)
        {
            return computed;
        }
        computed.map_err(|error| error.amend(Failure::in_test))
    }

    fn compute_expected(&mut self, placement: Placement, run: Option<&Run>) -> Result<Expected> {
        let conditions = Conditions::first(placement).with_poison(Poison::Second);
        Ok(Expected::new(self.run_reference(
            conditions,
            Flushing::NONE,
            run,
        )?))
    }

    fn confirm(&mut self, expected: &mut Expected, run: &Run) -> Result {
        self.session.progress.repeating();
        expected.confirm(self.inputs, self.plan, &mut |poison| {
            self.run_reference(
                run.conditions.with_poison(poison),
                Flushing::NONE,
                Some(run),
            )
        })
    }

    /// The first unwritten result that must be whole. A computed reference has more to say of its
    /// own results, so those are left to [`Self::compare_result`].
    fn find_unwritten(&mut self, run: &Run, unwritten: &Unwritten) -> Option<Judgement> {
        let is_computed = self.test.job.reference.is_computed();
        for (position, buffer) in self.inputs.buffers.iter().enumerate() {
            if !buffer.is_result() || (is_computed && buffer.spec.role == Role::Result) {
                continue;
            }
            let places = unwritten.of(position);
            if let Some(failure) = self.refuse_partial(run, position, places) {
                return Some(wrong(failure, position));
            }
            self.tally
                .note_written(buffer.spec.name, run.values(position), places.len());
        }
        None
    }

    /// The failure of a result that must be whole, if any of its `places` is unwritten.
    fn refuse_partial(&self, run: &Run, buffer: usize, places: &[Place]) -> Option<Failure> {
        let spec = &self.inputs.buffers[buffer].spec;
        if places.is_empty() || spec.may_be_partial {
            return None;
        }
        let listed = self.session.policy.listed;
        let failure = explain_unwritten(spec.name, run.values(buffer), places, run.grid, listed);
        Some(failure.hint(format!(
            "if only a part of `{}` is meant to be written, add `partial` to its `#[result(..)]`",
            spec.name
        )))
    }

    fn judge_by_computed(&mut self, run: &Run, unwritten: &Unwritten) -> Result<Judgement> {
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
            self.confirm(expected, run)?;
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
                self.confirm(expected, run)?;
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

    fn explain(&mut self, pair: Pair, symptom: Symptom, comparison: &Comparison) -> Failure {
        let name = self.name(pair.buffer);
        if self.wrong_result.is_empty() {
            self.first_wrong = comparison
                .wrong
                .first()
                .map(|place| (pair.got.shape, place.index));
            self.wrong_result = vec![
                (format!("{name}.expected"), Rc::new(pair.expected.clone())),
                (format!("{name}.actual"), Rc::new(pair.got.clone())),
            ];
        }
        let inputs: Vec<(&str, &Array)> = self
            .inputs
            .given_buffers()
            .map(|(name, contents)| (name, &**contents))
            .collect();
        explain(&Evidence {
            name,
            got: pair.got,
            expected: Some(pair.expected),
            rule: pair.rule,
            comparison,
            symptom,
            grid: pair.run.grid,
            inputs: &inputs,
            listed: self.session.policy.listed,
        })
    }

    fn with_kernel_line(&self, failure: Failure) -> Failure {
        let (last, earlier) = self
            .launches
            .split_last()
            .expect("a test with a source has a launch");
        let mut line = String::new();
        for launch in earlier {
            line += &format!("{}, then ", launch.kernel.signature.name);
        }
        failure.fact(Label::Kernel, line + &last.kernel.describe(self.grid))
    }
}

impl Repeatable for DeclarativeCase<'_, '_> {
    fn run(&mut self, conditions: Conditions) -> Result<Run> {
        if self.grid.is_some() {
            self.session.progress.repeating();
        }

        let mut run = launches::run(self.session, &self.launches, self.inputs, conditions, None)?;
        self.grid = run.grid;
        for (buffer, rule) in &self.plan.rules {
            if let Some(output) = &mut run.outputs[*buffer] {
                output.unordered = rule.tolerance.unordered;
            }
        }
        Ok(run)
    }

    fn judge(&mut self, run: &Run, unwritten: &Unwritten) -> Result<Judgement> {
        if let Some(judgement) = self.find_unwritten(run, unwritten) {
            return Ok(judgement);
        }
        match &self.test.job.reference {
            Reference::Body | Reference::Kernel => self.judge_by_computed(run, unwritten),
            Reference::Snapshot(path, snapshot) => {
                self.judge_by_snapshot(run, unwritten, path, snapshot)
            }
            Reference::Devices(others) => self.judge_by_devices(run, unwritten, others),
            Reference::Unrecorded => {
                self.record(run);
                Ok(Judgement::Right)
            }
        }
    }

    fn before_investigation(&mut self, failure: &Failure) {
        let failure = self.with_kernel_line(failure.clone());
        self.session
            .progress
            .suspected(failure.fact(Label::Case, self.inputs.describe()));
    }
}

fn wrong(failure: Failure, buffer: usize) -> Judgement {
    Judgement::Wrong {
        failure,
        output: Some(buffer),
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
