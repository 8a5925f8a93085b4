//! The values that cross between host and device: their types, their layout and arrays of them.
//!
//! Everything downstream works on [`Array`] and [`Layout`], so none of it is compiled again for
//! each element type in the user's crate.

mod arithmetic;
mod array;
#[cfg(feature = "complex")]
mod complex;
mod domain;
mod element;
mod extents;
mod half;
mod image;
mod lanewise;
mod layout;
mod scalar;
mod tensor;
pub mod vector;

pub use self::half::{Bf16, Half};
pub use arithmetic::{Integer, Real};
pub use array::{Array, Flushing};
#[cfg(feature = "complex")]
pub use complex::Complex;
pub use domain::{Domain, Span};
pub use element::{Element, from_bytes, layout_of};
pub use extents::{Dims, Extents, Shape, Whole};
pub use image::{Addressing, Image, Image1dBuffer, Image2d, Image3d, Sampler};
pub use layout::{Judge, Layout, Leaf, Tolerance};
pub use scalar::{Number, Numeric, Scalar};
pub use tensor::{Coordinates, Strides, Tensor};
