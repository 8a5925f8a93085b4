//! Judging the values of one result: by a computed reference, by a snapshot, or by a vote of the
//! other devices.

use super::{DeclarativeCase, Pair, wrong};
use crate::compare::{compare, compare_flushed};
use crate::data::Array;
use crate::diagnose::{Judgement, Poison, Run, Unwritten};
use crate::execute::recording::{RecordedCase, RecordedResult, Recording, Reference, fingerprint};
use crate::failure::{Error, Failure, Label, Result, Symptom};
use std::borrow::Cow;
use std::path::Path;

impl DeclarativeCase<'_, '_> {
    /// The failure of a result whose values are wrong. A right one is added to the tally.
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

impl DeclarativeCase<'_, '_> {
    pub(super) fn judge_by_snapshot(
        &mut self,
        run: &Run,
        unwritten: &Unwritten,
        path: &Path,
        snapshot: &Recording,
    ) -> Result<Judgement> {
        let inputs = fingerprint(self.inputs);
        for &(buffer, ref rule) in &self.plan.rules {
            let name = self.name(buffer);
            let got = &*as_recorded(run, unwritten, buffer);
            let Some(expected) = &snapshot.find(self.id, inputs, name, got) else {
                return Err(Failure::setup(format!(
                    "the snapshot does not hold `{name}` for these inputs, so the test has \
                     changed since it was stored"
                ))
                .hint("check the kernel, then store it again with `--bless`")
                .into());
            };
            if let Some(failure) = self.compare_values(Pair {
                run,
                buffer,
                rule,
                got,
                expected,
            }) {
                let failure = failure
                    .fact(Label::Against, format!("the snapshot {}", path.display()))
                    .hint("if the new result is right, store it with `--bless`");
                return Ok(wrong(failure, buffer));
            }
        }
        Ok(Judgement::Right)
    }

    /// A run is right if this device is with the majority of itself and `others`.
    pub(super) fn judge_by_devices(
        &mut self,
        run: &Run,
        unwritten: &Unwritten,
        others: &[(String, Recording)],
    ) -> Result<Judgement> {
        let inputs = fingerprint(self.inputs);
        let flushing = self.flushing;
        for &(buffer, ref rule) in &self.plan.rules {
            let got = &*as_recorded(run, unwritten, buffer);
            let mut theirs = Vec::new();
            for (label, recording) in others {
                if let Some(result) = recording.find(self.id, inputs, self.name(buffer), got) {
                    theirs.push((label.clone(), result));
                }
            }
            if theirs.is_empty() {
                return Err(Error::unsupported("no other device ran the same cases"));
            }
            let standing = vote(got, theirs, &|a, b| {
                compare(a, b, rule, flushing).wrong.is_empty()
            });
            let (Standing::Majority(expected) | Standing::Minority { expected, .. }) = &standing;
            let failure = self.compare_values(Pair {
                run,
                buffer,
                rule,
                got,
                expected,
            });
            if let (
                Some(failure),
                Standing::Minority {
                    opponents,
                    is_odd_one_out,
                    ..
                },
            ) = (failure, &standing)
            {
                let ours = &self.session.device().info.label;
                let theirs = opponents.join(", ");
                let hint = if *is_odd_one_out {
                    format!("{ours} is the odd one out: {theirs} agree with each other")
                } else {
                    format!("{ours} disagrees with {theirs}, and no majority says which is right")
                };
                return Ok(wrong(
                    failure.fact(Label::Against, theirs).hint(hint),
                    buffer,
                ));
            }
        }
        Ok(Judgement::Right)
    }

    /// Keeps the results of the case's first run, to serve as the reference of other runs.
    pub(super) fn record(&mut self, run: &Run) {
        let mut results = Vec::new();
        for &(buffer, _) in &self.plan.rules {
            self.tally
                .note_sample(self.name(buffer), run.values(buffer));
            results.push(RecordedResult::new(self.name(buffer), run.values(buffer)));
        }
        let inputs = fingerprint(self.inputs);
        self.recorded.get_or_insert(RecordedCase {
            id: self.id.clone(),
            inputs,
            results,
        });
    }
}

/// A result as it would have been recorded. Recordings come from a run with the first poison, so
/// that is what their unwritten places hold.
fn as_recorded<'r>(run: &'r Run, unwritten: &Unwritten, buffer: usize) -> Cow<'r, Array> {
    match unwritten.of(buffer) {
        [] => Cow::Borrowed(run.values(buffer)),
        places => Cow::Owned(Poison::First.put_in(run.values(buffer), places)),
    }
}

/// Where one device stands among the others.
pub enum Standing {
    /// The device is with the majority, and agrees with this result.
    Majority(Array),
    /// The device is not, and `expected` is what the first of its opponents gave.
    Minority {
        expected: Array,
        /// The labels of the devices that it disagrees with.
        opponents: Vec<String>,
        /// Whether it stands alone against several devices that agree with each other.
        is_odd_one_out: bool,
    },
}

/// `theirs` holds the label and the result of at least one other device.
pub fn vote(
    ours: &Array,
    theirs: Vec<(String, Array)>,
    agree: &dyn Fn(&Array, &Array) -> bool,
) -> Standing {
    let mut allies = Vec::new();
    let mut opponents = Vec::new();
    let mut dissenting = Vec::new();
    for (label, result) in theirs {
        if agree(ours, &result) {
            allies.push(result);
        } else {
            opponents.push(label);
            dissenting.push(result);
        }
    }
    if allies.len() + 1 > opponents.len() {
        return Standing::Majority(allies.swap_remove(0));
    }
    let is_odd_one_out = allies.is_empty()
        && opponents.len() > 1
        && dissenting.iter().all(|other| agree(other, &dissenting[0]));
    Standing::Minority {
        expected: dissenting.swap_remove(0),
        opponents,
        is_odd_one_out,
    }
}
