//! One exact representation for a value of any scalar type.

use super::half::Half;

/// A number of any type. It holds every 64-bit integer and every float without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The value without its fraction.
    pub fn to_i128(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }
}

/// A Rust number of any type, as ranges and tolerances accept. It cannot be implemented elsewhere.
///
/// ```
/// use kernel_test::{Element, Numeric, Rng};
///
/// fn pair<T: Element + Numeric>(rng: &mut Rng, low: T, high: T) -> [T; 2] {
///     [rng.range(low..high), rng.range(low..high)]
/// }
///
/// assert_eq!(pair(&mut Rng::new(1), 4u8, 5), [4, 4]);
/// ```
#[diagnostic::on_unimplemented(message = "expected a number, found `{Self}`")]
pub trait Numeric: Copy {
    #[doc(hidden)]
    fn to_number(self) -> Number;
    #[doc(hidden)]
    fn from_number(number: Number) -> Self;
}

macro_rules! numeric {
    ($variant:ident $convert:ident: $($ty:ty)*) => {$(
        impl Numeric for $ty {
            fn to_number(self) -> Number {
                Number::$variant(self as _)
            }
            fn from_number(number: Number) -> Self {
                number.$convert() as Self
            }
        }
    )*};
}
numeric!(Int to_i128: i8 u8 i16 u16 i32 u32 i64 u64 isize usize i128);
numeric!(Float to_f64: f32 f64);

impl Numeric for Half {
    fn to_number(self) -> Number {
        Number::Float(self.to_f64())
    }
    fn from_number(number: Number) -> Self {
        Self::from_f64(number.to_f64())
    }
}
