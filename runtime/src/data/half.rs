//! The 16-bit float.

use half::f16;
use std::{cmp, fmt, iter, ops};

const SIGN_BIT: u16 = 0x8000;

/// OpenCL's `half`. Arithmetic is done in `f32` and rounded back.
///
/// ```
/// use kernel_test::Half;
///
/// let sum = Half::from_f32(2048.0) + Half::from_f32(1.0);
/// assert_eq!(sum.to_f32(), 2048.0);
/// ```
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Half(u16);

impl Half {
    /// The nearest `Half`.
    pub fn from_f32(value: f32) -> Self {
        Self(f16::from_f32(value).to_bits())
    }

    /// The nearest `Half`.
    pub fn from_f64(value: f64) -> Self {
        // Rounding to the nearest `f32` could land exactly between two halves, and then round the
        // wrong way. So an inexact value is cut towards zero, and its last bit is set.
        let narrow = value as f32;
        let inexact = narrow.is_finite() && f64::from(narrow) != value;
        let rounded_away = inexact && f64::from(narrow).abs() > value.abs();
        let towards_zero = narrow.to_bits() - u32::from(rounded_away);
        Self::from_f32(f32::from_bits(towards_zero | u32::from(inexact)))
    }

    /// The same value, exactly.
    pub fn to_f32(self) -> f32 {
        f16::from_bits(self.0).to_f32()
    }

    /// The same value, exactly.
    pub fn to_f64(self) -> f64 {
        self.to_f32().into()
    }

    /// The value with this IEEE 754 encoding.
    pub const fn from_bits(bits: u16) -> Self {
        Self(bits)
    }

    /// The IEEE 754 encoding.
    pub const fn to_bits(self) -> u16 {
        self.0
    }
}

impl From<Half> for f32 {
    fn from(value: Half) -> Self {
        value.to_f32()
    }
}

impl From<Half> for f64 {
    fn from(value: Half) -> Self {
        value.to_f64()
    }
}

impl PartialEq for Half {
    fn eq(&self, other: &Self) -> bool {
        self.to_f32() == other.to_f32()
    }
}

impl PartialOrd for Half {
    fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
        self.to_f32().partial_cmp(&other.to_f32())
    }
}

impl fmt::Debug for Half {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_f32(), f)
    }
}

impl fmt::Display for Half {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.to_f32(), f)
    }
}

macro_rules! arithmetic {
    ($($op:ident $method:ident $assign:ident $assign_method:ident,)*) => {$(
        impl ops::$op for Half {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self::from_f32(self.to_f32().$method(other.to_f32()))
            }
        }
        impl ops::$assign for Half {
            fn $assign_method(&mut self, other: Self) {
                *self = ops::$op::$method(*self, other);
            }
        }
    )*};
}
arithmetic! {
    Add add AddAssign add_assign,
    Sub sub SubAssign sub_assign,
    Mul mul MulAssign mul_assign,
    Div div DivAssign div_assign,
    Rem rem RemAssign rem_assign,
}

impl ops::Neg for Half {
    type Output = Self;
    fn neg(self) -> Self {
        Self(self.0 ^ SIGN_BIT)
    }
}

impl iter::Sum for Half {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self(0), ops::Add::add)
    }
}

impl<'a> iter::Sum<&'a Half> for Half {
    fn sum<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
        terms.copied().sum()
    }
}
