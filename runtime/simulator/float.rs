//! Floats of each width, and conversions under each rounding mode. An `f64` holds any of them.

use crate::value::Scalar;
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

impl Rounding {
    pub fn to_integer(self, x: f64) -> f64 {
        match self {
            Self::Nearest => x.round_ties_even(),
            Self::Zero => x.trunc(),
            Self::Up => x.ceil(),
            Self::Down => x.floor(),
        }
    }
}

#[inline]
pub fn decode(ty: Scalar, bits: u64) -> f64 {
    match ty.width {
        32 => f32::from_bits(bits as u32).into(),
        64 => f64::from_bits(bits),
        _ => decode_half(bits),
    }
}

/// The nearest float of this type.
#[inline]
pub fn encode(ty: Scalar, x: f64) -> u64 {
    match ty.width {
        32 => (x as f32).to_bits().into(),
        64 => x.to_bits(),
        _ => encode_half(x),
    }
}

/// The value of a scalar of any type, integers included.
#[inline]
pub fn to_number(ty: Scalar, bits: u64) -> f64 {
    if ty.is_float() {
        decode(ty, bits)
    } else {
        ty.integer(bits) as f64
    }
}

/// The inverse of [`to_number`].
#[inline]
pub fn from_number(ty: Scalar, x: f64) -> u64 {
    if ty.is_float() {
        encode(ty, x)
    } else {
        x as i64 as u64
    }
}

/// The value of the nearest float of this type.
pub fn rounded(ty: Scalar, x: f64) -> f64 {
    decode(ty, encode(ty, x))
}

pub fn sign_bit(ty: Scalar) -> u64 {
    1 << (ty.width - 1)
}

pub fn least_normal(ty: Scalar) -> f64 {
    match ty.width {
        32 => f32::MIN_POSITIVE.into(),
        64 => f64::MIN_POSITIVE,
        _ => decode_half(0x400),
    }
}

/// `a * b + c`, with one rounding if `is_fused`, and otherwise with two.
#[inline]
pub fn multiply_add(ty: Scalar, [a, b, c]: [f64; 3], is_fused: bool) -> f64 {
    match ty.width {
        _ if !is_fused => rounded(ty, a * b) + c,
        32 => (a as f32).mul_add(b as f32, c as f32).into(),
        _ => a.mul_add(b, c),
    }
}

/// The lesser, or the one that is a number. Unlike `f64::min`, it puts -0 below +0.
pub fn min(a: f64, b: f64) -> f64 {
    if a == b && a.is_sign_negative() {
        a
    } else if a == b {
        b
    } else {
        a.min(b)
    }
}

pub fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

fn decode_half(bits: u64) -> f64 {
    let fraction = (bits & 0x3ff) as f64;
    let magnitude = match (bits >> 10 & 0x1f) as i64 {
        0 => fraction * power_of_two(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * power_of_two(exponent - 25),
    };
    if bits & 0x8000 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

fn encode_half(x: f64) -> u64 {
    let sign = x.to_bits() >> 63 << 15;
    if x.is_nan() {
        return sign | 0x7e00;
    }
    let exponent = ((x.to_bits() >> 52 & 0x7ff) as i64 - 1023).clamp(-14, 16);
    let units = (x.abs() * power_of_two(10 - exponent))
        .round_ties_even()
        .min(2048.0);
    // The leading bit of `units` carries into the exponent, which is why that is one too low.
    sign | ((((exponent + 14) as u64) << 10) + units as u64).min(0x7c00)
}

/// The next float above or below a number.
pub fn neighbour(ty: Scalar, bits: u64, is_above: bool) -> u64 {
    let sign = sign_bit(ty);
    if bits & (sign - 1) == 0 {
        return if is_above { 1 } else { sign | 1 };
    }
    if (bits & sign == 0) == is_above {
        bits + 1
    } else {
        bits - 1
    }
}

/// Converts between any two types. Only `saturates` defines a result outside an integer's range.
pub fn convert(bits: u64, from: Scalar, to: Scalar, rounding: Rounding, saturates: bool) -> u64 {
    if !to.is_float() {
        let number = if from.is_float() {
            rounding.to_integer(decode(from, bits)) as i128
        } else {
            from.integer(bits)
        };
        return if saturates {
            to.saturate(number)
        } else {
            number
        } as u64;
    }
    let (nearest, error) = if from.is_float() {
        let exact = decode(from, bits);
        (encode(to, exact), rounded(to, exact).partial_cmp(&exact))
    } else {
        let exact = from.integer(bits);
        // Going through `f64` would round twice.
        let wide = if to.width == 32 {
            (exact as f32).into()
        } else {
            exact as f64
        };
        (
            encode(to, wide),
            Some((rounded(to, wide) as i128).cmp(&exact)),
        )
    };
    let is_negative = nearest & sign_bit(to) != 0;
    match (rounding, error, is_negative) {
        (Rounding::Up, Some(Ordering::Less), _) | (Rounding::Zero, Some(Ordering::Less), true) => {
            neighbour(to, nearest, true)
        }
        (Rounding::Down, Some(Ordering::Greater), _)
        | (Rounding::Zero, Some(Ordering::Greater), false) => neighbour(to, nearest, false),
        _ => nearest,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_a_round_trip() {
        for bits in (0..=0xffff).filter(|bits| bits & 0x7fff <= 0x7c00) {
            assert_eq!(encode_half(decode_half(bits)), bits);
        }
        assert_eq!(
            [65519.0, 65520.0, 1e300, 2049.0].map(encode_half),
            [0x7bff, 0x7c00, 0x7c00, 0x6800]
        );
    }

    #[test]
    fn each_mode_rounds_its_own_way() {
        let to_float = |rounding| {
            let bits = convert(
                -16_777_219i64 as u64,
                Scalar::I32,
                Scalar::F32,
                rounding,
                false,
            );
            decode(Scalar::F32, bits)
        };
        let modes = [
            Rounding::Nearest,
            Rounding::Zero,
            Rounding::Up,
            Rounding::Down,
        ];
        assert_eq!(
            modes.map(to_float),
            [-16_777_220.0, -16_777_218.0, -16_777_218.0, -16_777_220.0]
        );
        let huge = encode(Scalar::F32, 1e9);
        assert_eq!(
            convert(huge, Scalar::F32, Scalar::F16, Rounding::Zero, false),
            0x7bff
        );
    }
}
