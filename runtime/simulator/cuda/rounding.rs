//! The formats of floats that CUDA has, and exact rounding to each in every mode.

use crate::float::{self, Rounding};
use crate::value::Scalar;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Half,
    Bf16,
    /// An `f32` of which tensor cores use only ten bits of fraction.
    Tf32,
    Single,
    Double,
}

/// A real number, known well enough to round it in any mode.
#[derive(Clone, Copy)]
pub struct Exact {
    /// The nearest `f64`.
    pub nearest: f64,
    /// A number with the sign of the true value less `nearest`. Its size means nothing.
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
    /// `residual` is three products whose sum has the sign of the error. An infinity that has come
    /// of finite operands stands for a finite number.
    fn new(nearest: f64, residual: [[f64; 2]; 3], operands: &[f64]) -> Self {
        let error = match nearest.is_finite() {
            _ if !operands.iter().all(|operand| operand.is_finite()) || nearest.is_nan() => 0.0,
            true => sign_of_sum(residual),
            false => -nearest,
        };
        Self { nearest, error }
    }

    pub fn sum(a: f64, b: f64) -> Self {
        Self::multiply_add(a, 1.0, b)
    }

    pub fn product(a: f64, b: f64) -> Self {
        Self::multiply_add(a, b, -0.0)
    }

    pub fn multiply_add(a: f64, b: f64, c: f64) -> Self {
        let fused = a.mul_add(b, c);
        Self::new(fused, [[a, b], [c, 1.0], [fused, -1.0]], &[a, b, c])
    }

    pub fn quotient(a: f64, b: f64) -> Self {
        let quotient = a / b;
        if b == 0.0 {
            return quotient.into();
        }
        Self::new(
            quotient,
            [[a, b.signum()], [-quotient, b.abs()], [0.0; 2]],
            &[a, b],
        )
    }

    pub fn root(a: f64) -> Self {
        let root = a.sqrt();
        Self::new(root, [[a, 1.0], [-root, root], [0.0; 2]], &[a])
    }
}

/// The sign of a sum of products of finite numbers. It is computed in integers, because a residual
/// can be too small for an `f64`.
fn sign_of_sum(products: [[f64; 2]; 3]) -> f64 {
    let split = |x: f64| {
        let (biased, fraction) = (
            (x.to_bits() >> 52 & 0x7ff) as u32,
            i128::from(x.to_bits() & ((1 << 52) - 1)),
        );
        (
            biased.max(1),
            (fraction | i128::from(biased > 0) << 52) * x.signum() as i128,
        )
    };
    let mut terms = products
        .map(|factors| factors.map(split))
        .map(|[a, b]| (a.0 + b.0, a.1 * b.1));
    terms.sort_unstable();
    // The sum so far is rounded down to a multiple of each term's unit, and what that drops is
    // never negative.
    let (mut sum, mut unit, mut has_dropped) = (0i128, 0, false);
    for (exponent, significand) in terms {
        let shift = (exponent - unit).min(127);
        has_dropped |= sum >> shift << shift != sum;
        (sum, unit) = ((sum >> shift) + significand, exponent);
    }
    if sum == 0 {
        has_dropped.into()
    } else {
        sum.signum() as f64
    }
}

impl Format {
    /// The format that a modifier names, and how many of it one register holds.
    pub fn named(word: &str) -> Option<(Self, usize)> {
        let (name, lanes) = word.strip_suffix("x2").map_or((word, 1), |name| (name, 2));
        let format = match name {
            "f16" => Self::Half,
            "bf16" => Self::Bf16,
            "tf32" => Self::Tf32,
            "f32" => Self::Single,
            "f64" => Self::Double,
            _ => return None,
        };
        Some((format, lanes))
    }

    pub fn width(self) -> u8 {
        match self {
            Self::Half | Self::Bf16 => 16,
            Self::Tf32 | Self::Single => 32,
            Self::Double => 64,
        }
    }

    /// The type of a register that holds this many of it.
    pub fn register(self, lanes: usize) -> Scalar {
        Scalar::unsigned((usize::from(self.width()) * lanes).min(64) as u8)
    }

    /// The bits of its fraction, and its greatest exponent.
    fn precision(self) -> (i32, i32) {
        match self {
            Self::Half => (10, 15),
            Self::Bf16 => (7, 127),
            Self::Tf32 => (10, 127),
            Self::Single => (23, 127),
            Self::Double => (52, 1023),
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Bf16 => float::decode(Scalar::F32, bits << 16),
            Self::Tf32 => float::decode(Scalar::F32, bits & !0x1fff),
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
            Self::Bf16 => float::encode(Scalar::F32, x) >> 16,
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
        let overflowed = match rounding {
            Rounding::Zero => largest,
            Rounding::Down if x > 0.0 => largest,
            Rounding::Up if x < 0.0 => largest,
            _ => f64::INFINITY,
        };
        overflowed.copysign(x)
    }
}
