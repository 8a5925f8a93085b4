//! Rust values spelled as OpenCL C.

use crate::data::{Array, Element, Number, Scalar};

/// A value that can be the definition of an OpenCL C macro.
///
/// | Rust | OpenCL C |
/// |---|---|
/// | a number: `4`, `1.5f32` | `4`, `1.5f` |
/// | a vector: `Int2([1, -2])` | `((int2)(1, -2))` |
/// | an array, or a struct that derives [`Element`] | its scalars in braces: `{1, 2, 3}` |
/// | a `bool` | `1` or `0` |
/// | a `&str` or a `String` | the text as it is, without quotes |
///
/// This trait is sealed. Name it to pass a value through a function of your own:
///
/// ```
/// use kernel_test::{Define, Device, Program, Result};
///
/// fn padded_with(device: &Device, fill: impl Define) -> Result<Program> {
///     device.program("kernels/pad.cl").define("FILL", fill).build()
/// }
///
/// fn both(device: &Device) -> Result<[Program; 2]> {
///     Ok([padded_with(device, 0.5f32)?, padded_with(device, "FLT_MAX")?])
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `#[define]`; use a number, a `bool` or a string"
)]
pub trait Define: Sealed {
    #[doc(hidden)]
    fn spell(&self) -> String;
}

/// Users cannot name this, so their types get [`Define`] only by deriving [`Element`].
pub trait Sealed {}

impl<T: Element> Sealed for T {}
impl Sealed for bool {}
impl Sealed for &str {}
impl Sealed for String {}

impl<T: Element> Define for T {
    fn spell(&self) -> String {
        let value = Array::from_slice(&[*self]);
        let mut leaves = Vec::new();
        for leaf in &value.layout.leaves {
            leaves.push(literal(leaf.scalar, value.bits(0, leaf)));
        }
        match value.layout.builtin {
            Some((_, 1)) => leaves.concat(),
            Some(_) => format!("(({})({}))", value.layout.opencl_name(), leaves.join(", ")),
            None => format!("{{{}}}", leaves.join(", ")),
        }
    }
}

impl Define for bool {
    fn spell(&self) -> String {
        u8::from(*self).to_string()
    }
}

impl Define for &str {
    fn spell(&self) -> String {
        (*self).to_owned()
    }
}

impl Define for String {
    fn spell(&self) -> String {
        self.clone()
    }
}

fn literal(scalar: Scalar, bits: u64) -> String {
    match scalar.decode(bits) {
        Number::Int(value) => integer_literal(scalar, value),
        Number::Float(value) if value.is_nan() => "NAN".to_owned(),
        Number::Float(f64::INFINITY) => "INFINITY".to_owned(),
        Number::Float(f64::NEG_INFINITY) => "-INFINITY".to_owned(),
        Number::Float(_) if scalar == Scalar::F64 => scalar.show(bits),
        Number::Float(_) => scalar.show(bits) + "f",
    }
}

/// An integer gets no suffix where it can do without, so that `float##WIDTH` pastes.
fn integer_literal(scalar: Scalar, value: i128) -> String {
    if value > i64::MAX.into() {
        return format!("{value}UL");
    }
    // C negates a positive literal, and that of a type's least value would not fit in the type.
    if value == i64::MIN.into() {
        return format!("({}L - 1)", value + 1);
    }
    if scalar == Scalar::I32 && value == i32::MIN.into() {
        return format!("({} - 1)", value + 1);
    }
    value.to_string()
}
