//! Results kept from one run to be the reference of another: a snapshot, or another device's.

use super::kernel::KernelCase;
use crate::compare::compare;
use crate::data::Array;
use crate::declare::{Inputs, Role};
use crate::failure::{Error, Failure, Result};
use crate::generate::CaseId;
use crate::opencl::Argument;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    pub cases: Vec<RecordedCase>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedCase {
    pub point: CaseId,
    /// A hash of the inputs, which shows when a test has changed since.
    pub inputs: u64,
    pub results: Vec<RecordedResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedResult {
    pub name: String,
    /// The element's scalar types, as OpenCL names them.
    pub element: String,
    /// Little-endian.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// Between the host's byte order and little-endian, either way.
fn reorder(mut array: Array) -> Array {
    if cfg!(target_endian = "big") {
        let layout = array.layout;
        for element in array.bytes_mut().chunks_exact_mut(layout.size) {
            layout
                .leaves
                .iter()
                .for_each(|leaf| element[leaf.offset..][..leaf.scalar.size()].reverse());
        }
    }
    array
}

fn fingerprint(inputs: &Inputs) -> u64 {
    let values =
        inputs
            .values
            .iter()
            .filter_map(|(_, argument)| match argument.as_ref()?.inner() {
                Argument::Value(value) => Some(&**value),
                _ => None,
            });
    let given = inputs
        .slots
        .iter()
        .filter(|slot| !slot.poisoned)
        .map(|slot| &*slot.initial);
    // A sum, so that reordering the parameters changes nothing.
    let hash = |array: &Array| match array.layout.pointer_sized && array.len() == 1 {
        true => xxh3_64_with_seed(
            &array
                .number(0, &array.layout.leaves[0])
                .to_i128()
                .to_le_bytes(),
            0,
        ),
        false => xxh3_64_with_seed(reorder(array.clone()).bytes(), 0),
    };
    values.chain(given).map(hash).fold(0, u64::wrapping_add)
}

fn element_name(array: &Array) -> String {
    match array.layout.builtin {
        Some(_) => array.layout.opencl_name(),
        None => array
            .layout
            .leaves
            .iter()
            .map(|leaf| leaf.scalar.opencl_name())
            .collect::<Vec<_>>()
            .join(" "),
    }
}

impl KernelCase<'_, '_> {
    pub fn record(&mut self, point: &CaseId) -> Result<RecordedCase> {
        let got = self.launch_complete(Role::Result)?;
        let result = |&(slot, _): &(usize, _)| RecordedResult {
            name: self.inputs.slots[slot].spec.name.to_owned(),
            element: element_name(got.of(slot)),
            bytes: reorder(got.of(slot).clone()).bytes().to_vec(),
        };
        Ok(RecordedCase {
            point: point.clone(),
            inputs: fingerprint(self.inputs),
            results: self.plan.rules.iter().map(result).collect(),
        })
    }

    /// Passes if this device is with the majority of itself and `others`.
    pub fn check_against(
        &mut self,
        point: &CaseId,
        others: &[(String, Recording)],
        is_snapshot: bool,
    ) -> Result {
        let got = self.launch_complete(Role::Result)?;
        let inputs = fingerprint(self.inputs);
        for &(slot, ref rule) in &self.plan.rules {
            let (name, ours) = (self.inputs.slots[slot].spec.name, got.of(slot));
            let restore = |(origin, recording): &(String, Recording)| {
                let case = recording
                    .cases
                    .iter()
                    .find(|case| case.point == *point && case.inputs == inputs)?;
                let fits = |result: &&RecordedResult| {
                    result.name == name
                        && result.element == element_name(ours)
                        && result.bytes.len() == ours.bytes().len()
                };
                Some((
                    origin.clone(),
                    reorder(Array::from_bytes(
                        ours.layout,
                        ours.shape,
                        &case.results.iter().find(fits)?.bytes,
                    )),
                ))
            };
            let theirs: Vec<(String, Array)> = others.iter().filter_map(restore).collect();
            if theirs.is_empty() && is_snapshot {
                return Err(Failure::setup(format!(
                    "the snapshot does not hold `{name}` for these inputs, so the test has changed since it was stored"
                ))
                .hint("check the kernel, then store it again with `--bless`")
                .into());
            } else if theirs.is_empty() {
                return Err(Error::unsupported(
                    "no other device ran the same cases".to_owned(),
                ));
            }
            let flushes = self.flushes();
            let agree = |a: &Array, b: &Array| compare(a, b, rule, flushes).wrong.is_empty();
            let (allies, mut opponents): (Vec<_>, Vec<_>) = theirs
                .into_iter()
                .partition(|(_, expected)| agree(ours, expected));
            if allies.len() + 1 > opponents.len() {
                self.tally.note_pass(
                    name,
                    ours,
                    &allies[0].1,
                    rule,
                    &compare(ours, &allies[0].1, rule, flushes),
                );
                continue;
            }
            let names = opponents
                .iter()
                .map(|(origin, _)| origin.as_str())
                .collect::<Vec<_>>()
                .join(", ");
            let alone = allies.is_empty()
                && opponents.len() > 1
                && opponents
                    .iter()
                    .all(|(_, other)| agree(other, &opponents[0].1));
            let expected = opponents.swap_remove(0).1;
            let failure = self
                .report_values(
                    slot,
                    rule,
                    compare(ours, &expected, rule, flushes),
                    &got,
                    expected,
                )
                .fact(crate::failure::Label::Against, &names);
            let label = &self.context.queues[0].info.label;
            return Err(match (is_snapshot, alone) {
                (true, _) => failure.hint("if the new result is right, store it with `--bless`"),
                (_, true) => failure.hint(format!(
                    "{label} is the odd one out: {names} agree with each other"
                )),
                (_, false) => failure.hint(format!(
                    "{label} disagrees with {names}, and no majority says which is right"
                )),
            }
            .into());
        }
        Ok(())
    }
}
