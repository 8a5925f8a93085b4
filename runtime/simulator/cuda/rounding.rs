//! The formats of floats that CUDA has, and exact rounding to each in every mode.

use crate::float::{self, Rounding};
use crate::value::Scalar;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Half,
    Brain,
    /// The ten bits of fraction that tensor cores keep of an `f32`.
    Tensor,
    Single,
    Double,
}

/// A real number, as the nearest `f64` and something with the sign of what that lacks.
#[derive(Clone, Copy)]
pub struct Exact {
    pub nearest: f64,
    pub error: f64,
}

impl From<f64> for Exact {
    fn from(nearest: f64) -> Self {
        Self {
            nearest,
            error: 0.0,
        }
    }
}

impl Exact {
    /// An infinity that has come of finite operands stands for a finite number.
    fn new(nearest: f64, error: f64, operands: &[f64]) -> Self {
        let has_overflowed =
            nearest.is_infinite() && operands.iter().all(|operand| operand.is_finite());
        Self {
            nearest,
            error: if has_overflowed {
                -nearest
            } else if error.is_nan() {
                0.0
            } else {
                error
            },
        }
    }

    pub fn sum(a: f64, b: f64) -> Self {
        let sum = a + b;
        let (larger, smaller) = if a.abs() < b.abs() { (b, a) } else { (a, b) };
        Self::new(sum, smaller - (sum - larger), &[a, b])
    }

    pub fn product(a: f64, b: f64) -> Self {
        let product = a * b;
        let has_underflowed = product == 0.0 && a != 0.0 && b != 0.0;
        Self::new(
            product,
            if has_underflowed {
                product.signum()
            } else {
                a.mul_add(b, -product)
            },
            &[a, b],
        )
    }

    pub fn multiply_add(a: f64, b: f64, c: f64) -> Self {
        let (fused, product) = (a.mul_add(b, c), Self::product(a, b));
        let sum = Self::sum(product.nearest, c);
        Self::new(
            fused,
            (sum.nearest - fused) + sum.error + product.error,
            &[a, b, c],
        )
    }

    pub fn quotient(a: f64, b: f64) -> Self {
        let quotient = a / b;
        Self::new(
            quotient,
            (-quotient).mul_add(b, a) * b.signum(),
            &[a, 1.0 / b],
        )
    }

    pub fn root(a: f64) -> Self {
        let root = a.sqrt();
        Self::new(root, (-root).mul_add(root, a), &[a])
    }
}

impl Format {
    /// The format that a modifier names, and how many of it one register holds.
    pub fn named(word: &str) -> Option<(Self, usize)> {
        let (name, lanes) = word.strip_suffix("x2").map_or((word, 1), |name| (name, 2));
        let format = match name {
            "f16" => Self::Half,
            "bf16" => Self::Brain,
            "tf32" => Self::Tensor,
            "f32" => Self::Single,
            "f64" => Self::Double,
            _ => return None,
        };
        Some((format, lanes))
    }

    pub fn width(self) -> u8 {
        match self {
            Self::Half | Self::Brain => 16,
            Self::Tensor | Self::Single => 32,
            Self::Double => 64,
        }
    }

    /// The bits of its fraction, and its greatest exponent.
    fn precision(self) -> (i32, i32) {
        match self {
            Self::Half => (10, 15),
            Self::Brain => (7, 127),
            Self::Tensor => (10, 127),
            Self::Single => (23, 127),
            Self::Double => (52, 1023),
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Brain => float::decode(Scalar::F32, bits << 16),
            Self::Tensor => float::decode(Scalar::F32, bits & !0x1fff),
            _ => float::decode(
                Scalar::float(self.width()),
                bits & u64::MAX >> (64 - self.width()),
            ),
        }
    }

    /// Zero with the same sign, in place of a subnormal number.
    pub fn flushed(self, x: f64) -> f64 {
        if x.abs() < 2f64.powi(1 - self.precision().1) {
            0f64.copysign(x)
        } else {
            x
        }
    }

    /// The encoding of a number that the format holds exactly. A NaN gets the one that a GPU gives
    /// it.
    pub fn encode(self, x: f64) -> u64 {
        match self {
            Self::Double => x.to_bits(),
            _ if x.is_nan() => u64::MAX >> (65 - self.width()),
            Self::Brain => float::encode(Scalar::F32, x) >> 16,
            _ => float::encode(Scalar::float(self.width()), x),
        }
    }

    pub fn round(self, Exact { nearest, error }: Exact, rounding: Rounding) -> f64 {
        let beside = if error > 0.0 {
            nearest.next_up()
        } else {
            nearest.next_down()
        };
        if self == Self::Double {
            let is_beside = match rounding {
                Rounding::Nearest => false,
                Rounding::Up => error > 0.0,
                Rounding::Down => error < 0.0,
                Rounding::Zero => error != 0.0 && beside.abs() < nearest.abs() && nearest != 0.0,
            };
            return if is_beside { beside } else { nearest };
        }
        // Rounding to the odd neighbour first makes the second rounding exact.
        let x = if error != 0.0 && nearest.to_bits() & 1 == 0 {
            beside
        } else {
            nearest
        };
        if !x.is_finite() {
            return x;
        }
        let (fraction, greatest) = self.precision();
        let exponent = (x.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        let unit = 2f64.powi(exponent.max(1 - greatest) - fraction);
        let rounded = rounding.to_integer(x / unit) * unit;
        let largest = (2.0 - 2f64.powi(-fraction)) * 2f64.powi(greatest);
        if rounded.abs() <= largest {
            return rounded;
        }
        let is_towards_zero = rounding == Rounding::Zero
            || rounding
                == if x > 0.0 {
                    Rounding::Down
                } else {
                    Rounding::Up
                };
        if is_towards_zero {
            largest
        } else {
            f64::INFINITY
        }
        .copysign(x)
    }
}
