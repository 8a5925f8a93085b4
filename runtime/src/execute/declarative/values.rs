//! Comparing the values of one result, with the allowances that no correct kernel can do without.

use super::{DeclarativeCase, Pair};
use crate::compare::compare_flushed;
use crate::data::Array;
use crate::diagnose::Poison;
use crate::execute::recording::Reference;
use crate::failure::{Failure, Symptom};

impl DeclarativeCase<'_, '_> {
    pub(super) fn compare_values(&mut self, pair: Pair) -> Option<Failure> {
        let (comparison, admitted) =
            compare_flushed(pair.got, pair.expected, pair.rule, self.flushing, || {
                Vec::from_iter(self.flushed_reference(pair))
            });
        let pair = Pair {
            expected: admitted.as_ref().unwrap_or(pair.expected),
            ..pair
        };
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

    /// What the body gives when its subnormal inputs are zero, if it can tell.
    fn flushed_reference(&mut self, pair: Pair) -> Option<Array> {
        if !matches!(self.test.job.reference, Reference::Body) {
            return None;
        }
        self.session.progress.repeating();
        let conditions = pair.run.conditions.with_poison(Poison::Second);
        // Zeros may be outside what the body accepts, and then there is nothing to admit.
        self.run_reference(conditions, self.flushing, Some(pair.run))
            .ok()?
            .swap_remove(pair.buffer)
    }
}
