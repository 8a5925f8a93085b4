//! One case of a declarative test, which names a kernel and has no host code: its launches, and how
//! a run of them is judged.
//!
//! The expected results are either `computed` for the case, or recorded earlier: in a snapshot, or
//! on the other devices. `judge` compares values with both kinds.

mod computed;
mod conditioning;
mod export;
mod judge;
mod magnitudes;
mod no_op;

use super::binding::{BoundLaunch, bind_all};
use super::expected::Expected;
use super::job::Purpose;
use super::launches;
use super::recording::{RecordedCase, Reference};
use super::test::TestContext;
use super::vacuity::Tally;
use crate::compare::{Comparison, Evidence, Place, Rule, explain, explain_unwritten};
use crate::data::{Array, Flushing, Shape};
use crate::declare::{Body, Inputs, Plan, Role};
use crate::diagnose::{Conditions, Diagnosis, Judgement, Placement, Repeatable, Run, Unwritten};
use crate::failure::{Error, Failure, Label, Result, Stop, Symptom};
use crate::generate::CaseId;
use crate::geometry::Grid;
use crate::session::{BuiltProgram, Session};
use std::rc::Rc;

pub use export::reproducer;

/// A case whose parameters are bound to its kernels', ready to be run any number of times.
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

    /// Runs the case and judges it. Under [`Purpose::ComputeOnly`], only its reference runs.
    pub fn check(&mut self, diagnosis: &Diagnosis, placement: Placement) -> Result {
        let asserts = self.asserts();
        self.tally.asserts = asserts;
        if self.tally.intent.is_none() {
            self.tally.intent = self.intent();
        }
        if let Purpose::ComputeOnly = self.test.job.purpose {
            return self.note_no_op_without_launch(placement);
        }
        // The reference goes first where it can, so that `assume!` keeps a case from the kernel.
        if !asserts && self.test.job.reference.is_computed() {
            self.expected = Some(self.compute_expected(placement, None)?);
        }
        diagnosis
            .check(self, placement)
            .map_err(|error| error.amend(|failure| self.with_kernel_line(failure)))
    }

    /// Whether some kernel may rely on more alignment than that of its buffers' elements.
    pub fn may_need_alignment(&self) -> bool {
        self.launches
            .iter()
            .chain(&self.reference_launches)
            .any(|launch| launch.kernel.may_need_alignment())
    }

    /// Whether the body asserts on a result of the device, and so can only run after the launches.
    fn asserts(&self) -> bool {
        let mut buffers = self.inputs.buffers.iter();
        buffers.any(|buffer| buffer.spec.role == Role::Asserted)
    }

    fn name(&self, buffer: usize) -> &'static str {
        self.inputs.buffers[buffer].spec.name
    }

    /// The first unwritten result that must be whole. A computed reference has more to say of its
    /// own results, so those are left to [`Self::judge_by_computed`].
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

    /// Describes a wrong result, and keeps the first such result for the report.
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
