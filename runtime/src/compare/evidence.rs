//! Everything that is known about one wrong result.

use super::bounds::Rule;
use super::comparison::Comparison;
use crate::data::Array;
use crate::failure::Symptom;
use crate::geometry::Grid;

/// What an explanation and its clues are drawn from.
pub struct Evidence<'a> {
    /// The name of the result.
    pub name: &'a str,
    pub got: &'a Array,
    /// The reference's result, if there is a reference.
    pub expected: Option<&'a Array>,
    pub rule: &'a Rule<'a>,
    pub comparison: &'a Comparison,
    pub symptom: Symptom,
    /// The launch that wrote the result, if that is known.
    pub grid: Option<Grid>,
    /// The buffers that the kernel was given, with their names.
    pub inputs: &'a [(&'a str, &'a Array)],
    /// How many wrong elements to list.
    pub listed: usize,
}
