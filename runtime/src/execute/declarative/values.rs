//! Comparing the values of one result, with the allowances that no correct kernel can do without.

use super::{DeclarativeCase, Pair};
use crate::compare::Comparison;
use crate::compare::compare;
use crate::data::{Array, Flushing};
use crate::diagnose::Poison;
use crate::execute::body::Call;
use crate::execute::expected::{admit_flushing, result};
use crate::execute::recording::Reference;
use crate::failure::{Failure, Symptom};

impl DeclarativeCase<'_, '_> {
    pub(super) fn compare_values(&mut self, pair: Pair) -> Option<Failure> {
        let flushing = self.flushing;
        let mut comparison = compare(pair.got, pair.expected, pair.rule, flushing);
        let mut admitted = None;
        if !comparison.wrong.is_empty() && flushing != Flushing::NONE {
            admitted = self.expected_with_flushing(pair);
        }
        let pair = Pair {
            expected: admitted.as_ref().unwrap_or(pair.expected),
            ..pair
        };
        if admitted.is_some() {
            comparison = compare(pair.got, pair.expected, pair.rule, flushing);
        }
        if !comparison.wrong.is_empty() {
            if self.id.pattern.is_crowded() && self.is_due_to_data(pair, &comparison) == Some(true)
            {
                return None;
            }
            return Some(self.explain(pair, Symptom::Value, &comparison));
        }
        self.note_idle(pair.buffer, pair.rule, pair.expected);
        self.tally.note_pass(
            self.name(pair.buffer),
            pair.got,
            pair.expected,
            pair.rule,
            &comparison,
        );
        None
    }

    /// Whether the errors are no more than rounding must cause in this data, which the test's
    /// bounds were not chosen for. That is so if the reference itself moves about as far when its
    /// inputs are one ULP off. A formula that cancels, such as a variance in one pass, is far
    /// worse.
    fn is_due_to_data(&mut self, pair: Pair, comparison: &Comparison) -> Option<bool> {
        /// A sound kernel rounds many times, and may divide less exactly than the host.
        const ROUNDINGS: f64 = 16.0;
        const NUDGES: u64 = 3;
        if !matches!(self.test.job.reference, Reference::Body) || self.tally.asserts {
            return None;
        }
        self.session.progress.repeating();
        let mut movement = 0.0f64;
        for seed in 0..NUDGES {
            let call = Call {
                poison: Poison::Second,
                nudge: Some(seed),
                ids: self.ids().ok()?,
                ..Call::default()
            };
            let computed = self.compute_on_host(call).ok()?;
            for wrong in &comparison.wrong {
                let moved = wrong.number(result(&computed, pair.buffer)).to_f64()
                    - wrong.number(pair.expected).to_f64();
                movement = movement.max(moved.abs());
            }
        }
        Some(comparison.wrong.iter().all(|wrong| {
            let leaf = &pair.got.layout.leaves[wrong.leaf];
            let is_bounded =
                leaf.scalar.is_float() && !leaf.tolerance.unwrap_or(pair.rule.tolerance).is_exact();
            let error = wrong.number(pair.got).to_f64() - wrong.number(pair.expected).to_f64();
            is_bounded && error.abs() <= ROUNDINGS * movement
        }))
    }

    /// What may be expected of a device that flushes subnormal inputs, if the body can tell.
    fn expected_with_flushing(&mut self, pair: Pair) -> Option<Array> {
        if !matches!(self.test.job.reference, Reference::Body) || pair.rule.tolerance.unordered {
            return None;
        }
        self.session.progress.repeating();
        let conditions = pair.run.conditions.with_poison(Poison::Second);
        // Zeros may be outside what the body accepts, and then there is nothing to admit.
        let flushed = self
            .run_reference(conditions, self.flushing, Some(pair.run))
            .ok()?;
        Some(admit_flushing(
            pair.got,
            pair.expected,
            result(&flushed, pair.buffer),
            pair.rule,
            self.flushing,
        ))
    }
}
