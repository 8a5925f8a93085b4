//! The arithmetic of vectors, which is that of OpenCL C.

use super::{Half, Real};

/// What differs between the lanes of floats and those of integers.
pub trait Lane: Copy {
    fn lane_add(self, other: Self) -> Self;
    fn lane_sub(self, other: Self) -> Self;
    fn lane_mul(self, other: Self) -> Self;
    fn lane_div(self, other: Self) -> Self;
    fn lane_rem(self, other: Self) -> Self;
    fn lane_neg(self) -> Self;
    fn lane_abs(self) -> Self;
}

macro_rules! lanes {
    (floats: $($float:ty)*; integers: $($integer:ty)*) => {
        $(impl Lane for $float {
            lanes!(@each lane_add std::ops::Add::add, lane_sub std::ops::Sub::sub, lane_mul std::ops::Mul::mul, lane_div std::ops::Div::div, lane_rem std::ops::Rem::rem);
            fn lane_neg(self) -> Self { -self }
            fn lane_abs(self) -> Self { Real::abs(self) }
        })*
        $(impl Lane for $integer {
            lanes!(@each lane_add Self::wrapping_add, lane_sub Self::wrapping_sub, lane_mul Self::wrapping_mul, lane_div Self::wrapping_div, lane_rem Self::wrapping_rem);
            fn lane_neg(self) -> Self { self.wrapping_neg() }
            fn lane_abs(self) -> Self { self.abs_diff(0) as Self }
        })*
    };
    (@each $($name:ident $function:path),*) => {
        $(fn $name(self, other: Self) -> Self { $function(self, other) })*
    };
}

lanes!(floats: Half f32 f64; integers: i8 u8 i16 u16 i32 u32 i64 u64);

/// Each operator between a vector and a vector or a scalar, in either order, and its assigning
/// form.
macro_rules! operators {
    ($name:ident $ty:ident: $($op:ident $method:ident $assign:ident $assign_method:ident $lane:expr;)*) => {$(
        impl<Other: Into<Self>> ops::$op<Other> for $name {
            type Output = Self;
            fn $method(self, other: Other) -> Self {
                self.zip(other, $lane)
            }
        }

        impl ops::$op<$name> for $ty {
            type Output = $name;
            #[inline]
            fn $method(self, vector: $name) -> $name {
                ops::$op::$method($name::from(self), vector)
            }
        }

        impl<Other: Into<Self>> ops::$assign<Other> for $name {
            fn $assign_method(&mut self, other: Other) {
                *self = self.zip(other, $lane);
            }
        }
    )*};
}

/// All the arithmetic of the vector `$name`, whose lanes are `$ty`.
macro_rules! arithmetic {
    ($name:ident Half) => { arithmetic!(@numbers $name Half: Real); };
    ($name:ident f32) => { arithmetic!(@numbers $name f32: f32); };
    ($name:ident f64) => { arithmetic!(@numbers $name f64: f64); };
    ($name:ident $ty:ident) => {
        arithmetic!(@numbers $name $ty: Ord);
        operators! { $name $ty:
            BitAnd bitand BitAndAssign bitand_assign ops::BitAnd::bitand;
            BitOr bitor BitOrAssign bitor_assign ops::BitOr::bitor;
            BitXor bitxor BitXorAssign bitxor_assign ops::BitXor::bitxor;
            Shl shl ShlAssign shl_assign |lane, by| lane.wrapping_shl(by as u32);
            Shr shr ShrAssign shr_assign |lane, by| lane.wrapping_shr(by as u32);
        }

        impl ops::Not for $name {
            type Output = Self;
            #[inline]
            fn not(self) -> Self {
                Self(self.0.map(|lane| !lane))
            }
        }
    };
    (@numbers $name:ident $ty:ident: $order:ident) => {
        operators! { $name $ty:
            Add add AddAssign add_assign Lane::lane_add;
            Sub sub SubAssign sub_assign Lane::lane_sub;
            Mul mul MulAssign mul_assign Lane::lane_mul;
            Div div DivAssign div_assign Lane::lane_div;
            Rem rem RemAssign rem_assign Lane::lane_rem;
        }

        impl ops::Neg for $name {
            type Output = Self;
            #[inline]
            fn neg(self) -> Self {
                Self(self.0.map(Lane::lane_neg))
            }
        }

        impl std::iter::Sum for $name {
            fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
                terms.fold(Self::default(), |sum, term| sum + term)
            }
        }

        impl<'a> std::iter::Sum<&'a Self> for $name {
            fn sum<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
                terms.copied().sum()
            }
        }

        impl $name {
            fn zip(self, other: impl Into<Self>, combine: fn($ty, $ty) -> $ty) -> Self {
                let other = other.into();
                Self(std::array::from_fn(|lane| combine(self.0[lane], other.0[lane])))
            }

            /// The lesser in each lane.
            pub fn min(self, other: impl Into<Self>) -> Self {
                self.zip(other, $order::min)
            }

            /// The greater in each lane.
            pub fn max(self, other: impl Into<Self>) -> Self {
                self.zip(other, $order::max)
            }

            /// `self.max(low).min(high)`.
            pub fn clamp(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
                self.max(low).min(high)
            }

            /// The magnitude of each lane, in the same type.
            #[inline]
            pub fn abs(self) -> Self {
                Self(self.0.map(Lane::lane_abs))
            }

            /// The sum of the lanes' products.
            #[inline]
            pub fn dot(self, other: Self) -> $ty {
                (self * other).0.into_iter().fold(Default::default(), Lane::lane_add)
            }
        }
    };
}

pub(super) use {arithmetic, operators};

#[cfg(test)]
mod tests {
    use crate::data::vector::{Float2, Int2, Uchar2};

    #[test]
    fn a_scalar_stands_on_either_side() {
        let mut v = 6.0 / Float2([2.0, -3.0]) - 1.0;
        v *= -v;
        assert_eq!(v, Float2([-4.0, -9.0]));
        assert_eq!(
            [v, v].iter().sum::<Float2>().clamp(-10.0, 0.0),
            Float2([-8.0, -10.0])
        );
    }

    #[test]
    fn integers_wrap_and_shifts_are_masked() {
        assert_eq!(Uchar2([200, 1]) + 100, Uchar2([44, 101]));
        assert_eq!((Int2([1, -8]) << 33) >> 1 & !Int2::from(0), Int2([1, -8]));
        assert_eq!(Int2([-3, 4]).abs().dot(Int2([10, 1])), 34);
    }
}
