//! What the keys of `#[kernel_test(..)]` and the bounds of its results come to in one case.

use crate::compare::Rule;
use crate::data::{Array, Element, Layout, Tolerance, from_bytes};
use crate::generate::{Domain, Span};
use crate::geometry::Geometry;
use crate::opencl::Argument;
use crate::source::Recipe;

/// One entry of `args(..)`.
pub enum ArgSource {
    Param(&'static str),
    /// A part of a buffer parameter.
    View(&'static str, Span),
    Value(Argument),
}

#[derive(Default)]
pub struct Launch {
    pub kernel: String,
    pub geometry: Geometry,
    pub positional: Option<Vec<ArgSource>>,
    pub named: Vec<(&'static str, ArgSource)>,
}

#[derive(Default)]
pub struct Plan<'a> {
    pub recipe: Recipe,
    pub launches: Vec<Launch>,
    /// The launches of `against = launch(..)`.
    pub reference_launches: Vec<Launch>,
    /// Each compared result's slot, and how it is compared.
    pub rules: Vec<(usize, Rule<'a>)>,
    pub timeout: Option<f64>,
    pub accuracy: Option<Accuracy<'a>>,
}

impl<'a> Plan<'a> {
    pub fn compare(&mut self, slot: usize, tolerance: Tolerance) {
        self.rules.push((
            slot,
            Rule {
                tolerance,
                judge: None,
            },
        ));
    }

    pub fn compare_with<T: Element>(
        &mut self,
        slot: usize,
        tolerance: Tolerance,
        with: impl Fn(&T, &T) -> bool + 'a,
    ) {
        let judge =
            move |got: &[u8], expected: &[u8]| with(&from_bytes(got), &from_bytes(expected));
        self.rules.push((
            slot,
            Rule {
                tolerance,
                judge: Some(Box::new(judge)),
            },
        ));
    }
}

/// Fills in the reference for each row of the operands' columns.
pub type ExactValues<'a> = dyn Fn(&[Array], &mut [f64]) + Sync + 'a;

/// A test of one function's accuracy.
pub struct Accuracy<'a> {
    pub function: String,
    pub operands: Vec<(&'static str, &'static Layout, Domain)>,
    /// The function's return type, if it is not that of its first float operand.
    pub returns: Option<&'static Layout>,
    pub tolerance: Tolerance,
    /// The operation whose bound in the specification applies.
    pub spec: Option<String>,
    pub reference: Box<ExactValues<'a>>,
}
