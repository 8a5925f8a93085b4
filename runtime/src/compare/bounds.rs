//! Whether one value is close enough to another. Every comparison of numbers ends here.

use crate::data::{Flushing, Judge, Number, Scalar, Tolerance};
use crate::failure::{Result, bail};

/// Everything that one `#[result(..)]` says about comparing.
#[derive(Default)]
pub struct Rule<'a> {
    pub tolerance: Tolerance,
    /// The test's own `with = f`.
    pub judge: Option<Box<Judge<'a>>>,
    /// Each of these sets one bound for the element with an index.
    pub varying: Vec<Box<VaryingBound<'a>>>,
}

pub type VaryingBound<'a> = dyn Fn(usize, &mut Tolerance) + 'a;

impl Rule<'_> {
    /// The bounds of the element with this index.
    pub fn tolerance_at(&self, index: usize) -> Tolerance {
        let mut tolerance = self.tolerance;
        self.varying
            .iter()
            .for_each(|set| set(index, &mut tolerance));
        tolerance
    }
}

impl Tolerance {
    fn bounds(&self) -> [(&'static str, Option<f64>); 6] {
        [
            ("abs", self.abs),
            ("rel", self.rel),
            ("rel_to_max", self.rel_to_max),
            ("ulp", self.ulp),
            ("nmse", self.nmse),
            ("outliers", self.outliers),
        ]
    }

    /// The bounds that are set, each with the key that sets it.
    pub fn named_bounds(&self) -> Vec<(String, f64)> {
        let mut named = Vec::new();
        for (name, bound) in self.bounds() {
            if let Some(bound) = bound {
                named.push((name.to_owned(), bound));
            }
        }
        named
    }

    pub fn is_exact(&self) -> bool {
        self.abs.is_none()
            && self.rel.is_none()
            && self.rel_to_max.is_none()
            && self.ulp.is_none()
            && self.nmse.is_none()
    }

    /// The bounds that each element is held to. With only `nmse`, any finite value passes those.
    pub fn of_elements(self, has_judge: bool) -> Self {
        let own = Self {
            nmse: None,
            outliers: None,
            ..self
        };
        if self.nmse.is_some() && own.is_exact() && !has_judge {
            return Self {
                abs: Some(f64::INFINITY),
                ..own
            };
        }
        own
    }

    /// How many of `len` elements may miss their bounds.
    pub fn outliers_among(&self, len: usize) -> usize {
        // 0.29 of 100 is 29, although the product of the floats is a little less.
        (self.outliers.unwrap_or(0.0) * len as f64 * (1.0 + 4.0 * f64::EPSILON)) as usize
    }

    /// Refuses a bound that is negative or NaN. `result` names what the bounds are on.
    pub fn validate(&self, result: &str) -> Result {
        for (name, bound) in self.bounds() {
            if let Some(bound) = bound
                && (bound.is_nan() || bound < 0.0)
            {
                bail!("`{result}` has `{name} = {bound}`; a bound is zero or more");
            }
        }
        if let Some(share) = self.outliers.filter(|&share| share >= 1.0) {
            bail!(
                "`{result}` has `outliers = {share}`; that is a share of the elements, such as \
                 0.01"
            );
        }
        Ok(())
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
    if exponent < -1022 {
        f64::from_bits(1 << (exponent + 1074))
    } else {
        f64::from_bits(((exponent + 1023) as u64) << 52)
    }
}

/// The comparison of one scalar of a result.
#[derive(Clone)]
pub struct Bounds {
    pub tolerance: Tolerance,
    /// The type on the device, which ULPs are counted in.
    pub stored: Scalar,
    /// Whether the reference was computed in another type than `stored`.
    pub wide: bool,
    /// The largest finite expected magnitude, for `rel_to_max`.
    pub largest: f64,
    pub flushing: Flushing,
}

/// How near two values are.
pub enum Closeness {
    Same,
    /// Both are finite. `within` is decided exactly, and the two figures are for reports.
    Apart {
        error: f64,
        allowed: f64,
        within: bool,
    },
    /// No bound can bridge them.
    Different,
}

impl Bounds {
    #[inline]
    pub fn measure(&self, got: Number, expected: Number) -> Closeness {
        match (got, expected) {
            (Number::Int(got), Number::Int(expected)) => self.measure_integers(got, expected),
            _ => self.measure_floats(got.to_f64(), expected.to_f64()),
        }
    }

    /// As [`Self::measure`] for the first of each pair, which is one part of a complex number. The
    /// second is the other part, and the bounds apply to the moduli.
    pub fn measure_complex(&self, got: [f64; 2], expected: [f64; 2]) -> Closeness {
        let alone = self.measure_floats(got[0], expected[0]);
        let Closeness::Apart { error, .. } = alone else {
            return alone;
        };
        let other_error = match self.measure_floats(got[1], expected[1]) {
            Closeness::Apart { error, .. } => error,
            Closeness::Same if expected[1].is_finite() => 0.0,
            _ => return alone,
        };
        let error = error.hypot(other_error);
        let modulus = expected[0].hypot(expected[1]);
        let allowed = self.allowed(modulus, ulp_size(self.stored, modulus));
        Closeness::Apart {
            error,
            allowed,
            within: error <= allowed || self.is_nearest(got[0], expected[0]),
        }
    }

    fn measure_integers(&self, got: i128, expected: i128) -> Closeness {
        let error = got.abs_diff(expected);
        if error == 0 {
            return Closeness::Same;
        }
        let allowed = self.allowed(expected as f64, 1.0);
        Closeness::Apart {
            error: error as f64,
            allowed,
            within: error <= allowed as u128,
        }
    }

    #[inline]
    fn measure_floats(&self, got: f64, expected: f64) -> Closeness {
        if got == expected || (got.is_nan() && expected.is_nan()) || self.is_flushed(got, expected)
        {
            return Closeness::Same;
        }
        if self.flushing.non_finite
            && self.stored.is_float()
            && !self.stored.round(expected).is_finite()
        {
            return Closeness::Same;
        }
        if (got.is_infinite() || self.tolerance.is_exact()) && self.is_nearest(got, expected) {
            return Closeness::Same;
        }
        if !got.is_finite() || !expected.is_finite() {
            return Closeness::Different;
        }
        let error = (got - expected).abs();
        let allowed = self.allowed(expected, self.ulp(got, expected));
        Closeness::Apart {
            error,
            allowed,
            within: error <= allowed || self.is_nearest(got, expected),
        }
    }

    fn is_flushed(&self, got: f64, expected: f64) -> bool {
        got == 0.0 && self.flushing.may_flush(self.stored, expected)
    }

    /// Whether `got` is a wider reference rounded to the stored type, which no kernel can beat.
    fn is_nearest(&self, got: f64, expected: f64) -> bool {
        self.wide && self.stored.is_float() && got == self.stored.round(expected)
    }

    /// The size of one ULP on the way from `expected` to `got`.
    #[inline]
    fn ulp(&self, got: f64, expected: f64) -> f64 {
        if !self.stored.is_float() {
            return 1.0;
        }
        // Between two floats of one type, a neighbour is one ULP away on either side.
        if !self.wide && got.abs() > expected.abs() {
            return ulp_size(self.stored, expected.abs().next_up());
        }
        ulp_size(self.stored, expected)
    }

    #[inline]
    fn allowed(&self, expected: f64, ulp_size: f64) -> f64 {
        let Tolerance {
            abs,
            rel,
            rel_to_max,
            ulp,
            ..
        } = self.tolerance;
        // An infinite `rel` times zero is NaN, which `max` discards.
        let mixed = abs.unwrap_or(0.0) + (rel.unwrap_or(0.0) * expected.abs()).max(0.0);
        mixed
            .max(rel_to_max.unwrap_or(0.0) * self.largest)
            .max(ulp.unwrap_or(0.0) * ulp_size)
    }
}
