//! The values of one scalar type that a domain holds: drawing one, and listing the awkward ones.

use crate::data::{Number, Scalar};

/// A domain for one scalar type. Both ends belong to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values {
    Integers {
        low: i128,
        high: i128,
    },
    /// `end` is the end as written, which keeps draws on a round grid.
    Floats {
        low: f64,
        high: f64,
        end: f64,
    },
    /// Every encoding, so every binade is as likely.
    Encodings {
        finite: bool,
    },
}

pub fn largest(scalar: Scalar) -> f64 {
    below(scalar, f64::INFINITY)
}

/// The float of this type just below `value`.
pub fn below(scalar: Scalar, value: f64) -> f64 {
    let bits = scalar.encode(Number::Float(if value == 0.0 { -0.0 } else { value }));
    scalar
        .decode(if value > 0.0 {
            bits - 1
        } else {
            bits.wrapping_add(1)
        })
        .to_f64()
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
                let share = (random >> 11) as f64 / (1u64 << 53) as f64;
                scalar.encode(Number::Float(
                    (low * (1.0 - share) + end * share).clamp(low, high),
                ))
            }
            Self::Encodings { finite } => {
                let (bits, mantissa) = (random >> (64 - width), scalar.float_format().0);
                let exponent = (1 << (width - 1)) - (1 << mantissa);
                if finite && bits & exponent == exponent {
                    bits ^ (1 << mantissa)
                } else {
                    bits
                }
            }
        }
    }

    pub fn ends(&self, scalar: Scalar) -> [Number; 2] {
        match *self {
            Self::Integers { low, high } => [Number::Int(low), Number::Int(high)],
            Self::Floats { low, high, .. } => [Number::Float(low), Number::Float(high)],
            Self::Encodings { .. } => [
                Number::Float(-largest(scalar)),
                Number::Float(largest(scalar)),
            ],
        }
    }

    pub fn contains(&self, number: Number) -> bool {
        match *self {
            Self::Integers { low, high } => (low..=high).contains(&number.to_i128()),
            // A range that starts at zero is meant to hold no negative sign.
            Self::Floats { low, high, .. } => {
                let value = number.to_f64();
                (low..=high).contains(&value) && (low < 0.0 || value.is_sign_positive())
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
            Self::Encodings { .. } => {
                let tiny = scalar.decode(1).to_f64();
                let normal = scalar.decode(1 << scalar.float_format().0).to_f64();
                let floats = [
                    f64::NAN,
                    0.0,
                    -0.0,
                    f64::INFINITY,
                    f64::NEG_INFINITY,
                    1.0,
                    -1.0,
                    tiny,
                    -tiny,
                    normal,
                ];
                specials.extend(floats.map(Number::Float));
            }
        }
        specials.retain(|&special| self.contains(special));
        specials
    }

    /// A few round values, so that ties are common and sums are exact.
    pub fn round_values(&self) -> Vec<Number> {
        match *self {
            Self::Integers { low, high } => {
                let first = (-1).clamp(low, (high - 3).max(low));
                (first..=high.min(first + 3)).map(Number::Int).collect()
            }
            Self::Floats { low, high, end } => {
                // The power of two that is about a quarter of the range.
                let quarter = (end / 4.0 - low / 4.0).max(f64::MIN_POSITIVE);
                let step = f64::from_bits(quarter.to_bits() & (0x7ff << 52));
                let multiples = (0..8).map(|i| ((low / step).ceil() + f64::from(i)) * step + 0.0);
                let inside: Vec<_> = multiples
                    .filter(|value| (low..=high).contains(value))
                    .map(Number::Float)
                    .collect();
                if inside.is_empty() {
                    vec![Number::Float(low)]
                } else {
                    inside
                }
            }
            Self::Encodings { .. } => [-1.0, 0.0, 0.5, 2.0].map(Number::Float).to_vec(),
        }
    }
}
