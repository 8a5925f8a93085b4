//! Why the code of a case returned early.

use super::description::Failure;

/// What an [`Error`](super::Error) holds.
#[derive(Clone, Debug)]
pub enum Stop {
    Failed(Box<Failure>),
    /// `assume` rejected the case.
    Discarded,
    /// This device cannot run the case, for the given reason.
    Unsupported(String),
    /// The runner has no use for the case: it only wanted the ranges, has run the case before, or
    /// cannot afford it.
    Unwanted,
}
