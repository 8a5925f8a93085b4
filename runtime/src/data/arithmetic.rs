//! What the body of a test over `types(..)` may do with its `T`.

use super::element::Element;
use super::half::{Bf16, Half};
use super::scalar::{Number, Numeric};
use std::fmt::{Debug, Display};
use std::iter::Sum;
use std::ops::*;

/// What floats and integers share. Users cannot name it, which seals [`Real`] and [`Integer`].
pub trait Arithmetic:
    Element
    + Numeric
    + Default
    + Debug
    + Display
    + PartialOrd
    + Sum
    + for<'a> Sum<&'a Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
{
}

macro_rules! conversions {
    ($($from:ident $to:ident $ty:ident,)*) => {$(
        #[doc = concat!("Converts from `", stringify!($ty), "`, rounding or wrapping to fit.")]
        fn $from(value: $ty) -> Self {
            Self::from_number(value.to_number())
        }
        #[doc = concat!("Converts to `", stringify!($ty), "`, rounding or wrapping to fit.")]
        fn $to(self) -> $ty {
            $ty::from_number(self.to_number())
        }
    )*};
}

macro_rules! through_f64 {
    ($($name:ident($($other:ident),*))*) => {$(
        #[doc = concat!("[`f64::", stringify!($name), "`], rounded to this type.")]
        fn $name(self $(, $other: Self)*) -> Self {
            Self::from_f64(self.to_f64().$name($($other.to_f64()),*))
        }
    )*};
}

/// `f32`, `f64`, [`Half`] and [`Bf16`]. Sealed.
///
/// ```
/// use kernel_test::Real;
///
/// fn norm<T: Real>(x: &[T]) -> T {
///     x.iter().map(|&x| x * x).sum::<T>().sqrt()
/// }
///
/// assert_eq!(norm(&[3.0f32, 4.0]), 5.0);
/// ```
pub trait Real: Arithmetic + Neg<Output = Self> + Into<f64> {
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The gap between 1 and the next value, for tolerances that follow the type.
    const EPSILON: Self;

    conversions! {
        from_f64 to_f64 f64,
        from_f32 to_f32 f32,
        from_usize to_usize usize,
    }
    through_f64! {
        abs() sqrt() exp() ln() sin() cos() tanh() floor() ceil()
        min(other) max(other) powf(power) mul_add(factor, term)
    }

    /// Whether this is NaN.
    fn is_nan(self) -> bool {
        self.to_f64().is_nan()
    }
}

const HALF_ONE: Half = Half::from_bits(0x3c00);
const HALF_EPSILON: Half = Half::from_bits(0x1400);

macro_rules! real {
    ($($ty:ident: $zero:expr, $one:expr, $epsilon:expr;)*) => {$(
        impl Arithmetic for $ty {}
        impl Real for $ty {
            const ZERO: Self = $zero;
            const ONE: Self = $one;
            const EPSILON: Self = $epsilon;
        }
    )*};
}
real! {
    f32: 0.0, 1.0, f32::EPSILON;
    f64: 0.0, 1.0, f64::EPSILON;
    Half: Half::from_bits(0), HALF_ONE, HALF_EPSILON;
    Bf16: Bf16::from_bits(0), Bf16::from_bits(0x3f80), Bf16::from_bits(0x3c00);
}

macro_rules! wrapping {
    ($($name:ident)*) => {$(
        #[doc = concat!("As [`i32::", stringify!($name), "`].")]
        fn $name(self, other: Self) -> Self {
            let wide = self.to_number().to_i128().$name(other.to_number().to_i128());
            Self::from_number(Number::Int(wide))
        }
    )*};
}

/// The integers of 8 to 64 bits. Sealed.
///
/// ```
/// use kernel_test::Integer;
///
/// fn checksum<T: Integer>(x: &[T]) -> T {
///     x.iter().fold(T::ZERO, |sum, &x| sum.wrapping_add(x))
/// }
///
/// assert_eq!(checksum(&[200u8, 100]), 44);
/// ```
pub trait Integer:
    Arithmetic
    + Ord
    + std::hash::Hash
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The least value.
    const MIN: Self;
    /// The greatest value.
    const MAX: Self;
    /// The width in bits.
    const BITS: u32 = 8 * size_of::<Self>() as u32;

    conversions! {
        from_i64 to_i64 i64,
        from_u64 to_u64 u64,
        from_usize to_usize usize,
        from_f64 to_f64 f64,
    }
    wrapping! { wrapping_add wrapping_sub wrapping_mul }
}

macro_rules! integer {
    ($($ty:ident)*) => {$(
        impl Arithmetic for $ty {}
        impl Integer for $ty {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const MIN: Self = $ty::MIN;
            const MAX: Self = $ty::MAX;
        }
    )*};
}
integer!(i8 u8 i16 u16 i32 u32 i64 u64);
