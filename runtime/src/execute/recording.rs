//! What a test's results are compared with, and results that are kept to serve as that.

use crate::data::Array;
use crate::declare::Inputs;
use crate::generate::CaseId;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Where the expected results come from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Reference {
    /// The test's body or its stand-in on the host computes them, or the body asserts on the
    /// device's.
    #[default]
    Body,
    /// The launch of `against = launch(..)` computes them.
    Kernel,
    /// The results were read from this file.
    Snapshot(PathBuf, Recording),
    /// The other devices, with these labels, gave them.
    Devices(Vec<(String, Recording)>),
    /// There are none yet, because this run is to give them.
    Unrecorded,
}

impl Reference {
    /// Whether it can give results for any case, and not only for those that were planned.
    pub fn is_computed(&self) -> bool {
        matches!(self, Self::Body | Self::Kernel)
    }
}

/// The results of every case of one test on one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    pub cases: Vec<RecordedCase>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedCase {
    pub id: CaseId,
    /// A hash of the inputs, which shows when a test has changed since.
    pub inputs: u64,
    pub results: Vec<RecordedResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedResult {
    pub name: String,
    /// The element's scalar types, under OpenCL's names whatever the kernel's language.
    pub element: String,
    /// The elements, little-endian.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl RecordedResult {
    pub(super) fn new(name: &str, values: &Array) -> Self {
        Self {
            name: name.to_owned(),
            element: element_name(values),
            bytes: values.bytes().to_vec(),
        }
    }
}

impl RecordedCase {
    /// Whether this is the case `id`. The rest of an id is not stored, and shows in the hash of the
    /// inputs.
    fn is(&self, id: &CaseId) -> bool {
        (&self.id.sizes, self.id.pattern, self.id.round) == (&id.sizes, id.pattern, id.round)
    }
}

impl Recording {
    pub(super) fn holds(&self, id: &CaseId) -> bool {
        self.cases.iter().any(|case| case.is(id))
    }

    /// The result with this name in this case, if it has the type and size of `like`.
    pub(super) fn find(&self, id: &CaseId, inputs: u64, name: &str, like: &Array) -> Option<Array> {
        let case = self
            .cases
            .iter()
            .find(|case| case.is(id) && case.inputs == inputs)?;
        let result = case.results.iter().find(|result| result.name == name)?;
        if result.element != element_name(like) || result.bytes.len() != like.bytes().len() {
            return None;
        }
        Some(Array::from_bytes(like.layout, like.shape, &result.bytes))
    }
}

/// The hash of a case's inputs that snapshots store. It is a sum, so that reordering the parameters
/// changes nothing.
pub(super) fn fingerprint(inputs: &Inputs) -> u64 {
    let mut sum = 0u64;
    for (name, value) in inputs.scalars() {
        if !inputs.decided_by_device.contains(&name) {
            sum = sum.wrapping_add(hash(value));
        }
    }
    for (_, contents) in inputs.given_buffers() {
        sum = sum.wrapping_add(hash(contents));
    }
    sum
}

fn hash(array: &Array) -> u64 {
    // A `usize` must give the same hash whatever its width on the host.
    if array.layout.pointer_sized && array.len() == 1 {
        let value = array.number(0, &array.layout.leaves[0]).to_i128();
        return xxh3_64_with_seed(&value.to_le_bytes(), 0);
    }
    xxh3_64_with_seed(array.bytes(), 0)
}

fn element_name(array: &Array) -> String {
    if array.layout.builtin.is_some() {
        return array.layout.opencl_name();
    }
    let names: Vec<&str> = array
        .layout
        .leaves
        .iter()
        .map(|leaf| leaf.scalar.opencl_name())
        .collect();
    names.join(" ")
}
