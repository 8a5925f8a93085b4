//! The errors that the OpenCL C specification allows, in ULPs.

use crate::data::Scalar;

/// Correctly rounded.
const ROUNDED: f64 = 0.5;

/// Names, then the bound for `float`, for `double`, and for `float` in the embedded profile.
const BOUNDS: [(&str, f64, f64, f64); 11] = [
    (
        "add subtract multiply fma ceil floor rint round trunc fract fdim ldexp",
        ROUNDED,
        ROUNDED,
        ROUNDED,
    ),
    (
        "fabs fmin fmax fmod remainder copysign logb nextafter clamp sign step",
        0.0,
        0.0,
        0.0,
    ),
    ("divide recip", 2.5, ROUNDED, 3.0),
    ("sqrt", 3.0, ROUNDED, 4.0),
    ("rsqrt cbrt log1p", 2.0, 2.0, 4.0),
    ("degrees radians", 2.0, 2.0, 2.0),
    ("exp exp2 exp10 expm1 log log2 log10", 3.0, 3.0, 4.0),
    (
        "sin cos sinpi cospi sinh cosh asin acos asinh acosh hypot",
        4.0,
        4.0,
        4.0,
    ),
    ("tan tanh atan atanh asinpi acospi atanpi", 5.0, 5.0, 5.0),
    ("atan2 atan2pi tanpi", 6.0, 6.0, 6.0),
    ("pow pown powr rootn erf erfc tgamma", 16.0, 16.0, 16.0),
];

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    BOUNDS.iter().flat_map(|row| row.0.split(' '))
}

pub fn bound(name: &str, scalar: Scalar, embedded_profile: bool) -> Option<f64> {
    if let Some(plain) = name.strip_prefix("half_") {
        return bound(plain, scalar, false)
            .filter(|_| scalar == Scalar::F32)
            .map(|_| 8192.0);
    }
    let &(_, float, double, embedded) = BOUNDS
        .iter()
        .find(|row| row.0.split(' ').any(|known| known == name))?;
    match scalar {
        Scalar::F32 => Some(if embedded_profile { embedded } else { float }),
        Scalar::F64 => Some(double),
        _ => None,
    }
}
