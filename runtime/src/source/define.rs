//! Rust values spelled in a kernel's language.

use crate::data::{Array, Element, Number, Scalar};
use crate::device::LanguageKind;

/// A value that can be the definition of a macro, or of a constant in WGSL.
///
/// | Rust | OpenCL C |
/// |---|---|
/// | a number: `4`, `1.5f32` | `4`, `1.5f` |
/// | a vector: `Int2([1, -2])` | `((int2)(1, -2))` |
/// | an array, or a struct that derives [`Element`] | its scalars in braces: `{1, 2, 3}` |
/// | a `bool` | `1` or `0` |
/// | a `&str` or a `String` | the text as it is, without quotes |
///
/// That vector is `(int2{1, -2})` in CUDA, and `vec2<i32>(1, -2)` in WGSL, where the array is
/// `array(1, 2, 3)`.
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
    fn spell(&self, language: LanguageKind) -> String;
}

/// Users cannot name this, so their types get [`Define`] only by deriving [`Element`].
pub trait Sealed {}

impl<T: Element> Sealed for T {}
impl Sealed for bool {}
impl Sealed for &str {}
impl Sealed for String {}

impl<T: Element> Define for T {
    fn spell(&self, language: LanguageKind) -> String {
        let value = Array::from_slice(&[*self]);
        let layout = value.layout;
        let list = |spell: fn(Scalar, u64) -> String| {
            let leaves = layout.leaves.iter();
            Vec::from_iter(leaves.map(|leaf| spell(leaf.scalar, value.bits(0, leaf)))).join(", ")
        };
        match (layout.builtin, language) {
            (Some((_, 1)), _) => list(literal),
            (Some(_), LanguageKind::OpenCl) => {
                format!("(({})({}))", layout.opencl_name(), list(literal))
            }
            (Some(_), LanguageKind::Cuda) => {
                format!("({}{{{}}})", layout.cuda_name(), list(literal))
            }
            // A number without a suffix takes the type of the lanes, which may be `f16`.
            (Some(_), LanguageKind::Wgsl) => {
                format!("{}({})", layout.wgsl_name(), list(Scalar::show))
            }
            (None, LanguageKind::Wgsl) => format!("array({})", list(literal)),
            (None, _) => format!("{{{}}}", list(literal)),
        }
    }
}

impl Define for bool {
    fn spell(&self, _: LanguageKind) -> String {
        u8::from(*self).to_string()
    }
}

impl Define for &str {
    fn spell(&self, _: LanguageKind) -> String {
        (*self).to_owned()
    }
}

impl Define for String {
    fn spell(&self, _: LanguageKind) -> String {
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
