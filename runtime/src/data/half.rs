//! The 16-bit floats.

use half::{bf16, f16};
use std::{cmp, fmt, iter, ops};

const SIGN_BIT: u16 = 0x8000;

macro_rules! arithmetic {
    ($name:ident: $($op:ident $method:ident $assign:ident $assign_method:ident,)*) => {$(
        impl ops::$op for $name {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self::from_f32(self.to_f32().$method(other.to_f32()))
            }
        }
        impl ops::$assign for $name {
            fn $assign_method(&mut self, other: Self) {
                *self = ops::$op::$method(*self, other);
            }
        }
    )*};
}

macro_rules! narrow_float {
    ($(#[$doc:meta])* $name:ident: $stored:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name(u16);

        impl $name {
            /// The nearest value.
            pub fn from_f32(value: f32) -> Self {
                Self($stored::from_f32(value).to_bits())
            }

            /// The nearest value.
            pub fn from_f64(value: f64) -> Self {
                // Rounding to the nearest `f32` could land exactly between two values, and then
                // round the wrong way. So an inexact value is cut towards zero, and its last bit is
                // set.
                let narrow = value as f32;
                let inexact = narrow.is_finite() && f64::from(narrow) != value;
                let rounded_away = inexact && f64::from(narrow).abs() > value.abs();
                let towards_zero = narrow.to_bits() - u32::from(rounded_away);
                Self::from_f32(f32::from_bits(towards_zero | u32::from(inexact)))
            }

            /// The same value, exactly.
            pub fn to_f32(self) -> f32 {
                $stored::from_bits(self.0).to_f32()
            }

            /// The same value, exactly.
            pub fn to_f64(self) -> f64 {
                self.to_f32().into()
            }

            /// The value with this encoding.
            pub const fn from_bits(bits: u16) -> Self {
                Self(bits)
            }

            /// The encoding.
            pub const fn to_bits(self) -> u16 {
                self.0
            }
        }

        impl From<$name> for f32 {
            fn from(value: $name) -> Self {
                value.to_f32()
            }
        }

        impl From<$name> for f64 {
            fn from(value: $name) -> Self {
                value.to_f64()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), f)
            }
        }

        arithmetic! { $name: Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign, }
        arithmetic! { $name: Div div DivAssign div_assign, Rem rem RemAssign rem_assign, }

        impl ops::Neg for $name {
            type Output = Self;
            fn neg(self) -> Self {
                Self(self.0 ^ SIGN_BIT)
            }
        }

        impl iter::Sum for $name {
            fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
                terms.fold(Self(0), ops::Add::add)
            }
        }

        impl<'a> iter::Sum<&'a $name> for $name {
            fn sum<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
                terms.copied().sum()
            }
        }
    };
}

narrow_float! {
    /// OpenCL's `half`, and CUDA's `__half`. Arithmetic is done in `f32` and rounded back.
    ///
    /// ```
    /// use kernel_test::Half;
    ///
    /// let sum = Half::from_f32(2048.0) + Half::from_f32(1.0);
    /// assert_eq!(sum.to_f32(), 2048.0);
    /// ```
    Half: f16
}

narrow_float! {
    /// CUDA's `__nv_bfloat16`, which has the range of an `f32` and eight bits of precision.
    /// Arithmetic is as for [`Half`].
    ///
    /// ```
    /// use kernel_test::Bf16;
    ///
    /// assert_eq!(Bf16::from_f32(257.0).to_f32(), 256.0);
    /// ```
    Bf16: bf16
}
