//! The first line of a failure.

use serde::{Deserialize, Serialize};

/// What went wrong, in one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Headline {
    /// A message that nothing needs to look into.
    Message(String),
    /// Some elements of a result are wrong.
    WrongElements {
        result: String,
        symptom: Symptom,
        wrong: usize,
        total: usize,
    },
    /// A kernel reached outside a buffer of `len` elements.
    OutOfBounds {
        buffer: String,
        len: usize,
        access: Access,
        indices: Indices,
    },
    /// A kernel changed these places of a tensor's buffer, which are none of its elements.
    WrittenBetween { tensor: String, indices: Indices },
    /// The body failed as the inner headline says, because a kernel read an output first.
    AfterReadingPoison(Box<Headline>),
    /// The case failed as the inner headline says, because a kernel used the gaps of this tensor.
    AfterUsingGaps(String, Box<Headline>),
    /// The case failed as the inner headline says, but only with its work-items in another order.
    InAnotherOrder(Box<Headline>),
}

impl<Text: Into<String>> From<Text> for Headline {
    fn from(message: Text) -> Self {
        Self::Message(message.into())
    }
}

/// The way in which elements of a result are wrong.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Symptom {
    /// Their values are outside the bounds.
    Value,
    /// The kernel never wrote them.
    Unwritten,
    /// The kernel wrote them, and the reference did not.
    Touched,
    /// Their values depend on what an output held before the launch.
    ReadFirst,
}

/// What a kernel did to memory that is not its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
    /// It touched a guard page too far out for a write to leave a trace.
    Unknown,
}

/// A set of indices, cut down to what a report lists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Indices {
    /// The first and last index of each run of neighbours that is listed.
    pub runs: Vec<(i64, i64)>,
    /// How many indices there are, listed or not.
    pub count: usize,
    /// The greatest index, listed or not.
    pub last: i64,
}

impl Indices {
    /// `indices` are distinct and ascending, and there is at least one. The first `listed` runs
    /// are kept.
    pub fn new(indices: &[i64], listed: usize) -> Self {
        let mut runs = Vec::new();
        for run in indices.chunk_by(|a, b| a + 1 == *b).take(listed.max(1)) {
            runs.push((run[0], run[run.len() - 1]));
        }
        Self {
            runs,
            count: indices.len(),
            last: indices[indices.len() - 1],
        }
    }
}
