//! Conversions of pairs of eight-bit floats.

use super::{Opcode, pure};
use crate::builtins::Action;
use crate::float;
use crate::value::Scalar;

const SIGN: u64 = 0x80;

/// The one NaN that a conversion gives.
const NAN: u64 = 0x7f;

#[derive(Clone, Copy)]
struct Format {
    fraction_bits: i32,
    bias: i32,
    /// The bits of the largest finite number, and those of infinity if there is one.
    largest: u64,
    infinity: Option<u64>,
}

impl Format {
    fn named(word: &str) -> Option<Self> {
        let (fraction_bits, bias, largest, infinity) = match word {
            "e4m3x2" => (3, 7, 0x7e, None),
            "e5m2x2" => (2, 15, 0x7b, Some(0x7c)),
            _ => return None,
        };
        Some(Self {
            fraction_bits,
            bias,
            largest,
            infinity,
        })
    }

    fn decode(self, byte: u64) -> f64 {
        let magnitude = match byte % SIGN {
            bits if Some(bits) == self.infinity => f64::INFINITY,
            bits if bits > self.largest => return f64::NAN,
            bits => {
                let exponent = (bits as i32 >> self.fraction_bits).max(1);
                let significand = bits as i32 - ((exponent - 1) << self.fraction_bits);
                f64::from(significand) * 2f64.powi(exponent - self.bias - self.fraction_bits)
            }
        };
        if byte & SIGN == 0 {
            magnitude
        } else {
            -magnitude
        }
    }

    /// Rounds to the nearest finite number.
    fn encode(self, x: f64) -> u64 {
        if x.is_nan() {
            return NAN;
        }
        let magnitude = x.abs().min(self.decode(self.largest));
        let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023 + self.bias).max(1);
        let significand = magnitude / 2f64.powi(exponent - self.bias - self.fraction_bits);
        let bits =
            (((exponent - 1) as u64) << self.fraction_bits) + significand.round_ties_even() as u64;
        if x.is_sign_negative() {
            SIGN | bits
        } else {
            bits
        }
    }
}

pub fn is_conversion(opcode: &Opcode) -> bool {
    opcode.name == "cvt"
        && opcode
            .modifiers
            .iter()
            .any(|word| Format::named(word).is_some())
}

pub fn find(opcode: &Opcode) -> Option<Action> {
    let &["rn", .., to, from] = opcode.modifiers else {
        return None;
    };
    let is_rectified = opcode.has("relu");
    let rectified = move |x: f64| if is_rectified && x <= 0.0 { 0.0 } else { x };
    let packed = move |format: Format, ty: Scalar, pair: [u64; 2]| {
        let [high, low] = pair.map(|bits| format.encode(rectified(float::decode(ty, bits))));
        high << 8 | low
    };
    match (Format::named(to), from) {
        (Some(format), "f32") => pure(vec![Scalar::F32; 2], move |bits| {
            packed(format, Scalar::F32, [bits[0], bits[1]])
        }),
        (Some(format), "f16x2") => pure(vec![Scalar::U32], move |bits| {
            packed(format, Scalar::F16, [bits[0] >> 16, bits[0] & 0xffff])
        }),
        _ => {
            let format = Format::named(from).filter(|_| to == "f16x2")?;
            let half = move |byte| match rectified(format.decode(byte)) {
                x if x.is_nan() => 0x7fff,
                x => float::encode(Scalar::F16, x),
            };
            pure(vec![Scalar::unsigned(16)], move |bits| {
                half(bits[0] >> 8) << 16 | half(bits[0] & 0xff)
            })
        }
    }
}
