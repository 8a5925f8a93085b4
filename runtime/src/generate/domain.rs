//! The set that `#[random]` draws from, and its awkward members.

use crate::data::{Number, Numeric, Scalar};
use std::ops::{Bound, RangeBounds};

/// A range as the user wrote it. A missing end is the type's own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: Option<Number>,
    pub end: Option<Number>,
    pub inclusive: bool,
}

impl Span {
    pub fn of<N: Numeric>(range: &impl RangeBounds<N>) -> Self {
        let number = |bound: Bound<&N>| match bound {
            Bound::Included(value) | Bound::Excluded(value) => Some(value.to_number()),
            Bound::Unbounded => None,
        };
        let inclusive = !matches!(range.end_bound(), Bound::Excluded(_));
        Self {
            start: number(range.start_bound()),
            end: number(range.end_bound()),
            inclusive,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    /// -1..1 for floats; integers have no default.
    Default,
    Range(Span),
    Finite,
    Any,
}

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

impl Domain {
    pub fn resolve(self, scalar: Scalar) -> Result<Values, String> {
        let span = match (self, scalar.is_float()) {
            (Self::Range(span), _) => span,
            (Self::Default, true) => Span::of(&(-1.0..1.0)),
            (Self::Default, false) => {
                return Err("integers have no default; add `range = a..b` or `any`".to_owned());
            }
            (_, true) => {
                return Ok(Values::Encodings {
                    finite: self == Self::Finite,
                });
            }
            (_, false) => Span {
                start: None,
                end: None,
                inclusive: true,
            },
        };
        let open = !span.inclusive && span.end.is_some();
        let (values, empty, fits) = if scalar.is_float() {
            let end =
                |end: Option<Number>, default| scalar.round(end.map_or(default, Number::to_f64));
            let (low, end) = (
                end(span.start, -largest(scalar)),
                end(span.end, largest(scalar)),
            );
            let high = if open { below(scalar, end) } else { end };
            (
                Values::Floats { low, high, end },
                low > high,
                low.is_finite() && end.is_finite(),
            )
        } else {
            let (least, greatest) = scalar.integer_range();
            let ceiling = |number| match number {
                Number::Int(value) => value,
                Number::Float(value) => value.ceil() as i128,
            };
            let low = span.start.map_or(least, ceiling);
            let high = span.end.map_or(greatest, |end| {
                if open {
                    ceiling(end) - 1
                } else {
                    end.to_i128()
                }
            });
            (
                Values::Integers { low, high },
                low > high,
                least <= low && high <= greatest,
            )
        };
        match (fits, empty) {
            (false, _) => Err(format!(
                "the range does not fit in `{}`",
                scalar.rust_name()
            )),
            (_, true) => Err("the range is empty".to_owned()),
            _ => Ok(values),
        }
    }
}

fn largest(scalar: Scalar) -> f64 {
    below(scalar, f64::INFINITY)
}

/// The float of this type just below `value`.
fn below(scalar: Scalar, value: f64) -> f64 {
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
