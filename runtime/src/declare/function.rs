//! What a `function` test says: the function's operands, its bounds, and the body that gives its
//! expected results.

use super::probe::TypeProbe;
use crate::data::{Array, Domain, Element, Layout, Numeric, Tolerance, layout_of};
use std::marker::PhantomData;

/// Fills in the expected result for each row of the operands' columns.
pub type FillRows<'a> = dyn Fn(&[Array], &mut Array) + 'a;

/// A [`FillRows`] that threads can share.
pub type SharedFillRows<'a> = dyn Fn(&[Array], &mut Array) + Sync + 'a;

/// The body of a `function` test.
pub enum RowReference<'a> {
    /// Several threads may call it at once.
    Shared(Box<SharedFillRows<'a>>),
    /// The body takes a `&Device`, which stays on its thread.
    Local(Box<FillRows<'a>>),
}

/// The name, type and domain of one of a function's parameters.
pub type Operand = (&'static str, &'static Layout, Domain);

/// A test of one function.
pub struct Accuracy<'a> {
    pub function: String,
    pub operands: Vec<Operand>,
    /// The function's return type, if `stored_as` states it.
    pub returns: Option<&'static Layout>,
    /// The type of the expected results.
    pub computes: &'static Layout,
    pub tolerance: Tolerance,
    /// The operation whose bound in the specification applies.
    pub spec: Option<String>,
    pub reference: RowReference<'a>,
}

impl Accuracy<'_> {
    /// The expected result for each row of the columns.
    pub(crate) fn references(&self, columns: &[Array]) -> Array {
        let fill: &FillRows = match &self.reference {
            RowReference::Shared(fill) => fill,
            RowReference::Local(fill) => fill,
        };
        let mut expected = Array::zeroed(self.computes, columns[0].shape);
        fill(columns, &mut expected);
        expected.clear_padding();
        expected
    }
}

/// A probe for the type that a body returns. The body is not called.
pub fn returned_by<R>(_body: impl Fn(&[Array], usize) -> R) -> TypeProbe<R> {
    TypeProbe(PhantomData)
}

/// The type that `convert` gives.
pub fn layout_after<R, Stored: Element>(_convert: fn(R) -> Stored) -> &'static Layout {
    layout_of::<Stored>()
}

// Generated code calls `kt_conversion` on `&&&TypeProbe`, which finds these traits in this order.

/// A number is kept as it is, and a `bool` as 0 or 1.
pub trait ReturnsNumber<R, Stored> {
    fn kt_conversion(&self) -> fn(R) -> Stored;
}

impl<R: Numeric + Element> ReturnsNumber<R, R> for &&TypeProbe<R> {
    fn kt_conversion(&self) -> fn(R) -> R {
        |number| number
    }
}

impl ReturnsNumber<bool, u8> for &&TypeProbe<bool> {
    fn kt_conversion(&self) -> fn(bool) -> u8 {
        u8::from
    }
}

/// A wide number of the user's own is rounded to `f64`.
pub trait ReturnsReal<R> {
    fn kt_conversion(&self) -> fn(R) -> f64;
}

impl<R: Into<f64>> ReturnsReal<R> for &TypeProbe<R> {
    fn kt_conversion(&self) -> fn(R) -> f64 {
        R::into
    }
}

/// Anything else must be an element.
pub trait ReturnsElement<R> {
    fn kt_conversion(&self) -> fn(R) -> R
    where
        R: Element,
    {
        |element| element
    }
}

impl<R> ReturnsElement<R> for TypeProbe<R> {}
