//! Rust values spelled as OpenCL C.

use crate::data::{Array, Element, Number, Scalar};

/// A value that can be a macro's definition: a number, a vector, a `bool`, or text used as it is.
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
