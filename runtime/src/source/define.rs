//! Rust values spelled as OpenCL C.

use crate::data::{Array, Element, Number, Scalar};

/// A value that can be a macro's definition: a number, a vector, a `bool`, or text used as it is.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `#[define]`; use a number, a `bool` or a string"
)]
pub trait Define {
    #[doc(hidden)]
    fn spell(&self) -> String;
}

impl<T: Element> Define for T {
    fn spell(&self) -> String {
        let value = Array::from_slice(&[*self]);
        let leaves: Vec<_> = value
            .layout
            .leaves
            .iter()
            .map(|leaf| literal(leaf.scalar, value.bits(0, leaf)))
            .collect();
        match value.layout.builtin {
            Some((_, 1)) => leaves.concat(),
            Some(_) => format!("(({})({}))", value.layout.opencl_name(), leaves.join(", ")),
            None => format!("{{{}}}", leaves.join(", ")),
        }
    }
}

/// Integers get no suffix where they can do without, so that `float##WIDTH` pastes.
fn literal(scalar: Scalar, bits: u64) -> String {
    match scalar.decode(bits) {
        Number::Int(value) if value > i64::MAX.into() => format!("{value}UL"),
        Number::Int(value) if value == i64::MIN.into() => format!("({}L - 1)", value + 1),
        Number::Int(value) if scalar == Scalar::I32 && value == i32::MIN.into() => {
            format!("({} - 1)", value + 1)
        }
        Number::Int(value) => value.to_string(),
        Number::Float(value) if value.is_nan() => "NAN".to_owned(),
        Number::Float(value) if value.is_infinite() => {
            if value < 0.0 { "-INFINITY" } else { "INFINITY" }.to_owned()
        }
        Number::Float(_) => scalar.show(bits) + if scalar == Scalar::F64 { "" } else { "f" },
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
