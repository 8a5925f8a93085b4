//! One case of a test with a `source`: its launches, and how a run of them is judged.

mod conditioning;
mod export;
mod judge;

use super::body::Call;
use super::expected::{Computed, Expected};
use super::job::Purpose;
use super::launches::{Binding, BoundLaunch, bind_all};
use super::recording::{RecordedCase, Reference};
use super::test::TestContext;
use super::vacuity::{Intent, NoOpEffect, Tally};
use super::{body, launches};
use crate::compare::{Comparison, Evidence, Place, Rule, explain, explain_unwritten};
use crate::data::{Array, Extents, Flushing, Shape};
use crate::declare::{Body, Inputs, Plan, Role};
use crate::diagnose::{
    Conditions, Diagnosis, Judgement, Output, Placement, Poison, Repeatable, Run, Unwritten,
    blanked,
};
use crate::failure::Kind;
use crate::failure::{Error, Failure, Label, Result, Stop, Symptom};
use crate::generate::CaseId;
use crate::geometry::Grid;
use crate::language::Usage;
use crate::progress::Stage;
use crate::session::{BuiltProgram, Session};
use std::rc::Rc;

pub use export::reproducer;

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
        let mut launches = bind_all(session, program, &plan.launches, inputs)?;
        // Only the kernel under test claims to work in place.
        launches
            .iter_mut()
            .for_each(|launch| launch.share_buffers(inputs));
        let reference_launches = bind_all(session, program, &plan.reference_launches, inputs)?;
        if id.has_far_offset() {
            if !test.capabilities.is_abstract || matches!(test.job.purpose, Purpose::Export(_)) {
                return Err(Error::unsupported(
                    "only the simulator can afford an offset past 2^31",
                ));
            }
            if !launches
                .iter()
                .chain(&reference_launches)
                .all(|launch| launch.holds_far_offsets(inputs))
            {
                return Err(Error(Stop::Discarded));
            }
        }
        Ok(Self {
            test,
            session,
            id,
            inputs,
            plan,
            launches,
            reference_launches,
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
        if self
            .inputs
            .buffers
            .iter()
            .any(|buffer| buffer.spec.role == Role::Asserted)
        {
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

impl DeclarativeCase<'_, '_> {
    /// The results from the test's Python function or its files, or else from its body.
    pub(super) fn compute_on_host(&mut self, call: Call) -> Result<Computed> {
        if let Some(reference) = &self.plan.python {
            return body::call_python(self.test, reference, self.inputs, self.plan, &call);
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

    /// Says where the expected values of a result came from, unless that is the body.
    pub(super) fn with_reference_line(&self, failure: Failure, buffer: usize) -> Failure {
        if let Some(reference) = &self.plan.python {
            return failure.fact(Label::Against, reference.function.to_string());
        }
        match &self.inputs.buffers[buffer].spec.expected_file {
            Some(path) => failure.fact(Label::Against, format!("the file {}", path.display())),
            None => failure,
        }
    }
}

impl DeclarativeCase<'_, '_> {
    /// What the test shows of its intent, which is `None` for a test without results, which only
    /// expects a failure.
    pub(super) fn intent(&self) -> Option<Intent> {
        self.inputs
            .buffers
            .iter()
            .find(|buffer| buffer.is_result())?;
        let mut may_write_result = false;
        for launch in &self.launches {
            for (binding, usage) in launch.bindings.iter().zip(&launch.kernel.facts.usage) {
                if let Binding::Buffer(buffer, _) = binding {
                    may_write_result |=
                        self.inputs.buffers[*buffer].is_result() && *usage != Usage::None;
                }
            }
        }
        let function = self.test.function;
        let mut integers = Vec::new();
        for (_, value) in self.inputs.scalars() {
            if !value.layout.leaves[0].scalar.is_float() {
                integers.push(value);
            }
        }
        let is_zero = |value: &&Array| value.bytes().iter().all(|&byte| byte == 0);
        Some(Intent {
            lists_zero: function.sizes.is_empty()
                && (integers.is_empty() || integers.iter().any(is_zero)),
            is_round_trip: may_write_result && (self.launches.len() > 1 || function.empty_body),
        })
    }

    /// Notes what one computed result would show of a kernel that does nothing.
    pub(super) fn note_no_op(&mut self, buffer: usize, rule: &Rule, expected: &Array) {
        let param = &self.inputs.buffers[buffer];
        if self.tally.notices(param.spec.name) {
            return;
        }
        let scalars = self.inputs.scalars().map(|(_, value)| value);
        let given = scalars.chain(self.inputs.given_buffers().map(|(_, contents)| &**contents));
        let no_op = if expected.len() == 0 {
            NoOpEffect::Empty
        } else if self.is_own_reference() {
            NoOpEffect::SameLaunch
        } else if let Some(no_op) = NoOpEffect::of_not_finite(expected, given) {
            no_op
        } else if param.poisoned {
            NoOpEffect::Noticed
        } else {
            NoOpEffect::of_in_out(&param.initial, expected, rule)
        };
        self.tally.note_no_op(param.spec.name, no_op);
    }

    fn is_own_reference(&self) -> bool {
        self.launches.len() == self.reference_launches.len()
            && self
                .launches
                .iter()
                .zip(&self.reference_launches)
                .all(|(ours, theirs)| ours.is_same_as(theirs))
    }

    /// Notes what each asserted result would show. `right` is a run that the body has accepted, if
    /// there has been a launch.
    pub(super) fn note_no_op_assertions(&mut self, right: Option<&Run>) {
        // Beside another result, one that stays zero is a flag or a count of errors.
        let has_several_results = self
            .inputs
            .buffers
            .iter()
            .filter(|buffer| buffer.is_result())
            .count()
            > 1;
        for (position, buffer) in self.inputs.buffers.iter().enumerate() {
            let spec = &buffer.spec;
            if spec.role != Role::Asserted || self.tally.notices(spec.name) {
                continue;
            }
            let no_op = if buffer.initial.len() == 0 {
                NoOpEffect::Empty
            } else if !spec.is_used_by_body {
                NoOpEffect::Unused
            } else if (buffer.poisoned && !spec.may_be_partial)
                || !self.assertions_hold_without(position, right)
            {
                NoOpEffect::Noticed
            } else if has_several_results && buffer.initial.bytes().iter().all(|&byte| byte == 0) {
                NoOpEffect::Intended
            } else {
                NoOpEffect::AssertionsHold
            };
            self.tally.note_no_op(spec.name, no_op);
        }
    }

    /// Calls the body with the result at `position` as it was before the launch.
    fn assertions_hold_without(&mut self, position: usize, right: Option<&Run>) -> bool {
        let mut outputs = Vec::new();
        for (other, buffer) in self.inputs.buffers.iter().enumerate() {
            let written = right
                .filter(|_| other != position)
                .and_then(|run| run.outputs[other].as_ref());
            outputs.push((buffer.spec.role == Role::Asserted).then(|| {
                Output {
                    name: buffer.spec.name.into(),
                    values: written
                        .map_or(&*buffer.initial, |output| &output.values)
                        .clone(),
                    starts_poisoned: buffer.poisoned,
                    unordered: false,
                }
            }));
        }
        let conditions = Conditions::first(Placement::Aligned);
        let run = Run {
            conditions,
            outputs,
            grid: None,
            gapped: Vec::new(),
            activity: Default::default(),
            may_read_poison: false,
            ended: Ok(()),
        };
        self.session.progress.repeating();
        self.run_reference(conditions, Flushing::NONE, Some(&run))
            .is_ok()
    }

    pub(super) fn note_no_op_without_launch(
        &mut self,
        placement: Placement,
        asserts: bool,
    ) -> Result {
        self.session.progress.repeating();
        if asserts {
            self.note_no_op_assertions(None);
            // The results that the body computes may depend on the device's, which are not known.
            for &(buffer, _) in &self.plan.rules {
                self.tally
                    .note_no_op(self.name(buffer), NoOpEffect::Noticed);
            }
            return Ok(());
        }
        let mut expected = self.compute_expected(placement, None)?;
        if expected.is_in_doubt(self.inputs, self.plan) {
            let conditions = Conditions::first(placement);
            expected.confirm(self.inputs, self.plan, &mut |poison| {
                self.run_reference(conditions.with_poison(poison), Flushing::NONE, None)
            })?;
        }
        for &(buffer, ref rule) in &self.plan.rules {
            self.tally
                .note_sample(self.name(buffer), expected.of(buffer));
            self.note_no_op(buffer, rule, expected.of(buffer));
        }
        Ok(())
    }
}
