//! Whether one value is close enough to another.

use crate::data::{Judge, Number, Scalar, Tolerance};
use crate::failure::{Result, refuse};

/// Everything that one `#[result(..)]` says about comparing.
#[derive(Default)]
pub struct Rule<'a> {
    pub tolerance: Tolerance,
    pub judge: Option<Box<Judge<'a>>>,
}

impl Tolerance {
    pub fn named_bounds(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let bounds = [
            ("abs", self.abs),
            ("rel", self.rel),
            ("rel_to_max", self.rel_to_max),
            ("ulp", self.ulp),
        ];
        bounds
            .into_iter()
            .filter_map(|(name, bound)| Some((name, bound?)))
    }

    pub fn is_exact(&self) -> bool {
        self.abs.is_none() && self.rel.is_none() && self.rel_to_max.is_none() && self.ulp.is_none()
    }

    pub fn validate(&self, result: &str) -> Result {
        match self
            .named_bounds()
            .find(|(_, bound)| bound.is_nan() || *bound < 0.0)
        {
            Some((name, bound)) => {
                refuse!("`{result}` has `{name} = {bound}`; a bound is zero or more")
            }
            None => Ok(()),
        }
    }
}

/// The gap between floats of this type at `value`. At a power of two it is the smaller of the two
/// gaps, as the OpenCL specification has it.
#[inline]
pub fn ulp_size(scalar: Scalar, value: f64) -> f64 {
    let (mantissa, top) = scalar.float_format();
    let bits = value.to_bits() & (u64::MAX >> 1);
    let binade = (bits.saturating_sub(1) >> 52) as i32 - 1023;
    let exponent = binade.clamp(1 - top, top) - mantissa;
    f64::from_bits(if exponent < -1022 {
        1 << (exponent + 1074)
    } else {
        ((exponent + 1023) as u64) << 52
    })
}

/// The comparison of one leaf of a result.
pub struct Bounds {
    pub tolerance: Tolerance,
    /// The type on the device, which ULPs are counted in.
    pub stored: Scalar,
    /// The reference was computed in another type than `stored`.
    pub wide: bool,
    /// The largest finite expected magnitude, for `rel_to_max`.
    pub largest: f64,
    pub flushes_subnormals: bool,
}

pub enum Closeness {
    Same,
    /// Both are finite. `within` is decided exactly; the two figures are for reports.
    Apart {
        error: f64,
        allowed: f64,
        within: bool,
    },
    /// No bound can bridge them.
    Different,
}

impl Bounds {
    pub fn measure(&self, got: Number, expected: Number) -> Closeness {
        if let (Number::Int(got), Number::Int(expected)) = (got, expected) {
            let (error, allowed) = (got.abs_diff(expected), self.allowed(expected as f64, 1.0));
            return match error {
                0 => Closeness::Same,
                _ => Closeness::Apart {
                    error: error as f64,
                    allowed,
                    within: error <= allowed as u128,
                },
            };
        }
        let (got, expected) = (got.to_f64(), expected.to_f64());
        let rounded = if self.wide && self.stored.is_float() {
            self.stored.round(expected)
        } else {
            expected
        };
        let flushed = self.flushes_subnormals
            && self.stored == Scalar::F32
            && got == 0.0
            && self.stored.is_subnormal(expected);
        if got == expected
            || flushed
            || (got.is_nan() && expected.is_nan())
            || (got == rounded && (got.is_infinite() || self.tolerance.is_exact()))
        {
            return Closeness::Same;
        }
        if !got.is_finite() || !expected.is_finite() {
            return Closeness::Different;
        }
        let unit = match (self.stored.is_float(), self.wide) {
            (false, _) => 1.0,
            // Between two floats of one type, a neighbour is one ULP away on either side.
            (true, false) if got.abs() > expected.abs() => {
                ulp_size(self.stored, expected.abs().next_up())
            }
            (true, _) => ulp_size(self.stored, expected),
        };
        let (error, allowed) = ((got - expected).abs(), self.allowed(expected, unit));
        Closeness::Apart {
            error,
            allowed,
            within: error <= allowed || got == rounded,
        }
    }

    fn allowed(&self, expected: f64, unit: f64) -> f64 {
        let Tolerance {
            abs,
            rel,
            rel_to_max,
            ulp,
            ..
        } = self.tolerance;
        let mixed = abs.unwrap_or(0.0) + (rel.unwrap_or(0.0) * expected.abs()).max(0.0);
        mixed
            .max(rel_to_max.unwrap_or(0.0) * self.largest)
            .max(ulp.unwrap_or(0.0) * unit)
    }
}
