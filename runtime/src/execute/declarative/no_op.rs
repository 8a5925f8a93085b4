//! What one case would show of a kernel that does nothing. The tally collects this, so that a test
//! which such a kernel would pass fails as `vacuous`.

use super::DeclarativeCase;
use crate::compare::Rule;
use crate::data::{Array, Flushing};
use crate::declare::Role;
use crate::diagnose::{Conditions, Output, Placement, Run};
use crate::execute::binding::Binding;
use crate::execute::vacuity::{Intent, NoOpEffect};
use crate::failure::Result;
use crate::language::Usage;

impl DeclarativeCase<'_, '_> {
    /// The signs that the test means its kernels to change nothing. A test without results only
    /// expects a failure, and has none.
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

    /// Notes what each result would show from the reference alone, without the kernel under test.
    pub(super) fn note_no_op_without_launch(&mut self, placement: Placement) -> Result {
        self.session.progress.repeating();
        if self.asserts() {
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
            self.confirm(&mut expected, Conditions::first(placement), None)?;
        }
        for &(buffer, ref rule) in &self.plan.rules {
            self.tally
                .note_sample(self.name(buffer), expected.of(buffer));
            self.note_no_op(buffer, rule, expected.of(buffer));
        }
        Ok(())
    }
}
