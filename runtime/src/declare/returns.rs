//! How the value that the body of a `function` test returns becomes an element.

use super::adapt::TypeProbe;
use crate::data::{Array, Element, Layout, Numeric, layout_of};
use std::marker::PhantomData;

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
