//! The values of one scalar type that a domain holds: drawing one, and listing the awkward ones.

use crate::data::{Number, Scalar};

/// A random fraction has only as many bits as an `f64` holds, so this many of 64 are dropped.
pub const DROPPED_BITS: u32 = u64::BITS - f64::MANTISSA_DIGITS;

/// The remaining bits count fractions of one in this many steps.
pub const FRACTION_STEPS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

const F64_EXPONENT_MASK: u64 = 0x7ff << 52;

/// The values of one scalar type that can be drawn. There is at least one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values {
    /// The integers from `low` to `high`, both included.
    Integers { low: i128, high: i128 },
    /// The floats from `low` to `high`, both included, drawn evenly by value.
    Floats {
        low: f64,
        high: f64,
        /// The upper end as it was written, which may lie above `high`. Draws are scaled to it,
        /// because that keeps them on a round grid.
        end: f64,
    },
    /// Every float, drawn evenly by encoding, so that every exponent is as likely.
    Encodings {
        /// Whether NaN and the infinities are left out.
        finite: bool,
    },
}

impl Values {
    /// The encoding of a uniform value, from 64 random bits.
    pub fn draw(&self, scalar: Scalar, random: u64) -> u64 {
        let width = 8 * scalar.size() as u32;
        match *self {
            Self::Integers { low, high } => {
                let offset = (random as u128 * (high - low + 1) as u128) >> 64;
                (low + offset as i128) as u64 & (u64::MAX >> (64 - width))
            }
            Self::Floats { low, high, end } => {
                let share = (random >> DROPPED_BITS) as f64 / FRACTION_STEPS;
                let value = low * (1.0 - share) + end * share;
                scalar.encode(Number::Float(value.clamp(low, high)))
            }
            Self::Encodings { finite } => {
                let bits = random >> (64 - width);
                let (mantissa_bits, _) = scalar.float_format();
                let exponent_mask = (1 << (width - 1)) - (1 << mantissa_bits);
                // An exponent of all ones means NaN or infinity, and the one below it is finite.
                if finite && bits & exponent_mask == exponent_mask {
                    bits ^ (1 << mantissa_bits)
                } else {
                    bits
                }
            }
        }
    }

    /// The least and the greatest finite value.
    pub fn ends(&self, scalar: Scalar) -> [Number; 2] {
        match *self {
            Self::Integers { low, high } => [Number::Int(low), Number::Int(high)],
            Self::Floats { low, high, .. } => [Number::Float(low), Number::Float(high)],
            Self::Encodings { .. } => [
                Number::Float(-largest_float(scalar)),
                Number::Float(largest_float(scalar)),
            ],
        }
    }

    pub fn contains(&self, number: Number) -> bool {
        match *self {
            Self::Integers { low, high } => (low..=high).contains(&number.to_i128()),
            // A range that starts at zero is not meant to hold -0.0, although the two are equal.
            Self::Floats { low, high, .. } => {
                let value = number.to_f64();
                low <= value && value <= high && (low < 0.0 || value.is_sign_positive())
            }
            Self::Encodings { finite } => !finite || number.to_f64().is_finite(),
        }
    }

    /// The values that kernels most often get wrong.
    pub fn specials(&self, scalar: Scalar) -> Vec<Number> {
        let mut specials = self.ends(scalar).to_vec();
        match *self {
            Self::Integers { low, high } => {
                specials.extend([0, 1, -1, low + 1, high - 1].map(Number::Int))
            }
            Self::Floats { .. } => specials.extend([0.0, -0.0].map(Number::Float)),
            Self::Encodings { .. } => specials.extend(special_floats(scalar).map(Number::Float)),
        }
        specials.retain(|&special| self.contains(special));
        specials
    }

    /// A few round values, so that ties are common and sums are exact.
    pub fn round_values(&self) -> Vec<Number> {
        match *self {
            Self::Integers { low, high } => round_integers(low, high),
            Self::Floats { low, high, end } => round_floats(low, high, end),
            Self::Encodings { .. } => [-1.0, 0.0, 0.5, 2.0].map(Number::Float).to_vec(),
        }
    }
}

fn special_floats(scalar: Scalar) -> [f64; 10] {
    let (mantissa_bits, _) = scalar.float_format();
    let least_subnormal = scalar.decode(1).to_f64();
    let least_normal = scalar.decode(1 << mantissa_bits).to_f64();
    [
        f64::NAN,
        0.0,
        -0.0,
        f64::INFINITY,
        f64::NEG_INFINITY,
        1.0,
        -1.0,
        least_subnormal,
        -least_subnormal,
        least_normal,
    ]
}

/// Up to four integers in a row, which start as near to -1 as the range allows.
fn round_integers(low: i128, high: i128) -> Vec<Number> {
    const STEPS: i128 = 3;
    let first = (-1).clamp(low, (high - STEPS).max(low));
    let last = high.min(first + STEPS);
    (first..=last).map(Number::Int).collect()
}

/// The multiples of the power of two that is between an eighth and a quarter of the range.
fn round_floats(low: f64, high: f64, end: f64) -> Vec<Number> {
    const MOST_MULTIPLES: i32 = 8;
    let quarter = (end / 4.0 - low / 4.0).max(f64::MIN_POSITIVE);
    let step = f64::from_bits(quarter.to_bits() & F64_EXPONENT_MASK);
    let first = (low / step).ceil();
    let mut values = Vec::new();
    for i in 0..MOST_MULTIPLES {
        // Adding zero turns -0.0 into 0.0.
        let value = (first + f64::from(i)) * step + 0.0;
        if (low..=high).contains(&value) {
            values.push(Number::Float(value));
        }
    }
    if values.is_empty() {
        values.push(Number::Float(low));
    }
    values
}

/// The greatest finite float of this type.
pub fn largest_float(scalar: Scalar) -> f64 {
    float_below(scalar, f64::INFINITY)
}

/// The float of this type just below `value`.
pub fn float_below(scalar: Scalar, value: f64) -> f64 {
    // Encodings grow with the magnitude, so the float below either zero is the one after -0.0.
    let value = if value == 0.0 { -0.0 } else { value };
    let bits = scalar.encode(Number::Float(value));
    let below = if value > 0.0 {
        bits - 1
    } else {
        bits.wrapping_add(1)
    };
    scalar.decode(below).to_f64()
}
