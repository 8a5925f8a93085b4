//! Comparing the values of one result, with the allowances that no correct kernel can do without.

use super::{DeclarativeCase, Pair};
use crate::compare::compare;
use crate::data::{Array, Flushing};
use crate::diagnose::Poison;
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
            if !self.is_due_to_data(pair, &comparison) {
                return Some(self.explain(pair, Symptom::Value, &comparison));
            }
            self.note_no_op(pair.buffer, pair.rule, pair.expected);
            return None;
        }
        self.note_no_op(pair.buffer, pair.rule, pair.expected);
        self.tally.note_pass(
            self.name(pair.buffer),
            pair.got,
            pair.expected,
            pair.rule,
            &comparison,
        );
        None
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
