//! OpenCL's vector types, with the size and alignment that they have on a device.
//!
//! A vector converts to and from an array and dereferences to one, so `v[0]` is its first lane.
//! It has the arithmetic of OpenCL C, lane by lane, with another vector or with a scalar on either
//! side, and `min`, `max`, `clamp`, `abs` and `dot`. Integers wrap, and a shift takes its amount
//! modulo the width. A 3-vector takes the room of four, and its fourth lane is never compared.
//!
//! ```
//! use kernel_test::vector::Float4;
//!
//! let v = 1.0 - Float4([1.0, 2.0, 3.0, 4.0]) * 2.0;
//! assert_eq!(v[3], -7.0);
//! assert_eq!(v.abs().min(5.0).dot(Float4::from(1.0)), 14.0);
//! ```

use super::Real;
use super::element::{Element, layout_of};
use super::half::Half;
use super::lanewise::{Lane, arithmetic, operators};
use super::layout::Layout;
use std::{fmt, ops};

/// The layout of a vector of `width` lanes of `T`. A vector is aligned to its own size.
fn describe<T: Element>(name: &str, width: usize, size: usize) -> Layout {
    let lane = T::describe();
    let mut vector = Layout::composite(name, size, size);
    vector.builtin = lane.builtin.map(|(scalar, _)| (scalar, width));
    for i in 0..width {
        vector = vector.field(&lane_path(i, width), i * lane.size, lane.clone());
    }
    vector
}

/// How OpenCL C names a lane: by letter in a short vector, and by number in a long one.
fn lane_path(lane: usize, width: usize) -> String {
    const LETTERS: [&str; 4] = [".x", ".y", ".z", ".w"];
    if width <= LETTERS.len() {
        LETTERS[lane].to_owned()
    } else {
        format!(".s{lane:x}")
    }
}

macro_rules! vectors {
    ($($ty:ident: $($name:ident $width:literal $size:literal),*;)*) => {
        $($(
            #[doc = concat!("An OpenCL vector of ", $width, " `", stringify!($ty), "`.")]
            #[derive(Clone, Copy, Default, PartialEq)]
            #[repr(C, align($size))]
            pub struct $name(pub [$ty; $width]);

            // SAFETY: an array of numbers, padded to the size that the description gives.
            unsafe impl Element for $name {
                fn describe() -> Layout {
                    describe::<$ty>(stringify!($name), $width, size_of::<Self>())
                }
            }

            impl From<[$ty; $width]> for $name {
                #[inline]
                fn from(lanes: [$ty; $width]) -> Self {
                    Self(lanes)
                }
            }

            impl From<$ty> for $name {
                #[inline]
                fn from(every_lane: $ty) -> Self {
                    Self([every_lane; $width])
                }
            }

            impl From<$name> for [$ty; $width] {
                #[inline]
                fn from(vector: $name) -> Self {
                    vector.0
                }
            }

            impl ops::Deref for $name {
                type Target = [$ty; $width];
                #[inline]
                fn deref(&self) -> &Self::Target {
                    &self.0
                }
            }

            impl ops::DerefMut for $name {
                #[inline]
                fn deref_mut(&mut self) -> &mut Self::Target {
                    &mut self.0
                }
            }

            impl fmt::Debug for $name {
                #[inline]
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    self.0.fmt(f)
                }
            }

            arithmetic!($name $ty);
        )*)*

        /// Calls a macro with the name of every vector type.
        macro_rules! with_every_vector {
            ($callback:ident) => { $callback!($($($crate::data::vector::$name)*)*); };
        }
        pub(crate) use with_every_vector;
    };
}

// Each vector has a name, a number of lanes and a size in bytes.
vectors! {
    i8: Char2 2 2, Char3 3 4, Char4 4 4, Char8 8 8, Char16 16 16;
    u8: Uchar2 2 2, Uchar3 3 4, Uchar4 4 4, Uchar8 8 8, Uchar16 16 16;
    i16: Short2 2 4, Short3 3 8, Short4 4 8, Short8 8 16, Short16 16 32;
    u16: Ushort2 2 4, Ushort3 3 8, Ushort4 4 8, Ushort8 8 16, Ushort16 16 32;
    i32: Int2 2 8, Int3 3 16, Int4 4 16, Int8 8 32, Int16 16 64;
    u32: Uint2 2 8, Uint3 3 16, Uint4 4 16, Uint8 8 32, Uint16 16 64;
    i64: Long2 2 16, Long3 3 32, Long4 4 32, Long8 8 64, Long16 16 128;
    u64: Ulong2 2 16, Ulong3 3 32, Ulong4 4 32, Ulong8 8 64, Ulong16 16 128;
    Half: Half2 2 4, Half3 3 8, Half4 4 8, Half8 8 16, Half16 16 32;
    f32: Float2 2 8, Float3 3 16, Float4 4 16, Float8 8 32, Float16 16 64;
    f64: Double2 2 16, Double3 3 32, Double4 4 32, Double8 8 64, Double16 16 128;
}

/// The layout of every scalar and vector type.
pub(crate) fn builtin_layouts() -> Vec<&'static Layout> {
    macro_rules! layouts {
        ($($ty:ty)*) => { return vec![$(layout_of::<$ty>()),*] };
    }
    macro_rules! with_scalars {
        ($($vector:ty)*) => { layouts!(i8 u8 i16 u16 i32 u32 i64 u64 Half super::half::Bf16 f32 f64 $($vector)*) };
    }
    with_every_vector!(with_scalars);
}
