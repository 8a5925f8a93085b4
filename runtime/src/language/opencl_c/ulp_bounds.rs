//! The errors that the OpenCL C specification allows, in ULPs.

use crate::data::{Scalar, Tolerance};
use crate::language::BoundAt;
use crate::language::bounds::{self, LOGARITHM_ERROR, SINE_ERROR, absolute, ulps};
use std::f64::consts::PI;

/// Correctly rounded.
const ROUNDED: f64 = 0.5;

/// The bound for the `half_*` functions, and for most others under relaxed math.
const COARSE: f64 = 8192.0;

/// Each row has names, and then the bounds for `double`, for `float`, for `float` in the embedded
/// profile, for `half`, and for `half` in the embedded profile.
#[rustfmt::skip]
const BOUNDS: [(&str, [f64; 5]); 17] = [
    ("add subtract multiply fma ceil floor rint round trunc fract fdim ldexp", [ROUNDED; 5]),
    ("fabs fmin fmax min max minmag maxmag fmod remainder copysign logb nextafter clamp sign step", [0.0; 5]),
    ("divide recip",                        [ROUNDED, 2.5, 3.0, ROUNDED, 1.0]),
    ("sqrt",                                [ROUNDED, 3.0, 4.0, ROUNDED, 1.0]),
    ("rsqrt",                               [2.0, 2.0, 4.0, 1.0, 1.0]),
    ("cbrt",                                [2.0, 2.0, 4.0, 2.0, 2.0]),
    ("log1p",                               [2.0, 2.0, 4.0, 2.0, 3.0]),
    ("degrees radians",                     [2.0, 2.0, 2.0, 2.0, 2.0]),
    ("exp exp2 exp10 expm1 log log2 log10", [3.0, 3.0, 4.0, 2.0, 3.0]),
    ("sin cos sinpi cospi",                 [4.0, 4.0, 4.0, 2.0, 2.0]),
    ("sinh cosh asin acos asinh acosh",     [4.0, 4.0, 4.0, 2.0, 3.0]),
    ("hypot",                               [4.0, 4.0, 4.0, 2.0, 3.0]),
    ("tan tanh atan atanh",                 [5.0, 5.0, 5.0, 2.0, 3.0]),
    ("asinpi acospi atanpi",                [5.0, 5.0, 5.0, 2.0, 3.0]),
    ("atan2 atan2pi tanpi",                 [6.0, 6.0, 6.0, 2.0, 3.0]),
    ("pow pown powr rootn",                 [16.0, 16.0, 16.0, 4.0, 5.0]),
    ("erf erfc tgamma",                     [16.0, 16.0, 16.0, 4.0, 4.0]),
];

pub fn names() -> Vec<&'static str> {
    bounds::names(&BOUNDS)
}

pub fn bound(name: &str, scalar: Scalar, embedded_profile: bool) -> Option<f64> {
    if let Some(plain) = name.strip_prefix("half_") {
        bound(plain, scalar, false)?;
        return (scalar == Scalar::F32).then_some(COARSE);
    }
    let row = bounds::find(&BOUNDS, name)?;
    let column = match scalar {
        Scalar::F64 => 0,
        Scalar::F32 => 1 + usize::from(embedded_profile),
        _ => 3 + usize::from(embedded_profile),
    };
    Some(row[column])
}

/// The wider bound that `-cl-fast-relaxed-math` gives a function of `float`, if it gives one.
pub fn relaxed_bound(name: &str) -> Option<BoundAt> {
    Some(match name {
        "sin" | "cos" => |x| within(x.abs() <= PI, absolute(SINE_ERROR)),
        "sinpi" | "cospi" => |x| within(x.abs() <= 1.0, absolute(SINE_ERROR)),
        "tan" => |x| within(x.abs() <= PI && x.cos().abs() > 0.25, derived()),
        "tanpi" => |x| within(x.abs() <= 1.0 && (PI * x).cos().abs() > 0.25, derived()),
        "exp" | "exp2" => |x| ulps(3.0 + (2.0 * x).abs().floor()),
        "log" | "log2" | "log10" => |x| match x {
            0.5..=2.0 => absolute(LOGARITHM_ERROR),
            _ => ulps(3.0),
        },
        "asin" | "acos" | "atan" => |_| ulps(4096.0),
        "exp10" | "cbrt" | "cosh" | "pow" | "pown" | "powr" | "rootn" | "asinpi" | "acospi"
        | "atanpi" => |_| ulps(COARSE),
        "expm1" | "log1p" | "sinh" | "tanh" | "asinh" | "acosh" | "atanh" | "atan2" | "atan2pi" => {
            |_| derived()
        }
        _ => return None,
    })
}

/// For a function that may be computed from others by a formula that cancels near zero.
fn derived() -> Tolerance {
    Tolerance {
        ulp: Some(COARSE),
        ..absolute(SINE_ERROR)
    }
}

/// Outside its stated range, a function may give any finite value.
fn within(is_in_range: bool, bound: Tolerance) -> Tolerance {
    if is_in_range {
        bound
    } else {
        ulps(f64::INFINITY)
    }
}
