//! What one case would show of a kernel that does nothing.

use super::DeclarativeCase;
use crate::compare::Rule;
use crate::data::{Array, Flushing};
use crate::declare::Role;
use crate::diagnose::{Conditions, Output, Placement, Run};
use crate::execute::bind::Binding;
use crate::execute::idle::{Idle, Intent};
use crate::failure::Result;
use crate::source::Usage;

impl DeclarativeCase<'_, '_> {
    /// It is `None` for a test without results, which only expects a failure.
    pub(super) fn intent(&self) -> Option<Intent> {
        self.inputs
            .buffers
            .iter()
            .find(|buffer| buffer.is_result())?;
        let mut may_write_result = false;
        for launch in &self.launches {
            for (binding, usage) in launch.bindings.iter().zip(&launch.kernel.usage) {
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
    pub(super) fn note_idle(&mut self, buffer: usize, rule: &Rule, expected: &Array) {
        if self.tally.idle == Idle::Noticed || expected.len() == 0 {
            return;
        }
        let param = &self.inputs.buffers[buffer];
        if param.poisoned {
            return self.tally.note_idle(Idle::Noticed);
        }
        self.tally.note_idle(Idle::of_in_out(
            param.spec.name,
            &param.initial,
            expected,
            rule,
        ));
    }

    /// Calls a body that asserts with the results as they were before the launch.
    pub(super) fn note_idle_assertions(&mut self, placement: Placement) {
        if self.tally.idle == Idle::Noticed {
            return;
        }
        let mut idle = Idle::Empty;
        let mut outputs = Vec::new();
        for buffer in &self.inputs.buffers {
            let name = buffer.spec.name;
            if buffer.spec.role == Role::Asserted && buffer.initial.len() > 0 {
                if buffer.poisoned {
                    return self.tally.note_idle(Idle::Noticed);
                }
                idle = idle.max(Idle::AssertionsHold(name));
            }
            outputs.push(Some(Output {
                name: name.into(),
                values: (*buffer.initial).clone(),
                starts_poisoned: buffer.poisoned,
                unordered: false,
            }));
        }
        let conditions = Conditions::first(placement);
        let run = Run {
            conditions,
            outputs,
            grid: None,
            gapped: Vec::new(),
            exposure: Default::default(),
            may_read_poison: false,
            ended: Ok(()),
        };
        self.session.progress.repeating();
        if self
            .run_reference(conditions, Flushing::NONE, Some(&run))
            .is_err()
        {
            idle = Idle::Noticed;
        }
        self.tally.note_idle(idle);
    }

    pub(super) fn note_idle_without_launch(
        &mut self,
        placement: Placement,
        asserts: bool,
    ) -> Result {
        self.session.progress.repeating();
        if asserts {
            self.note_idle_assertions(placement);
            return Ok(());
        }
        let expected = self.compute_expected(placement, None)?;
        for &(buffer, ref rule) in &self.plan.rules {
            self.note_idle(buffer, rule, expected.of(buffer));
        }
        Ok(())
    }
}
