//! The values of a type that a domain holds.

use super::values::{Values, float_below, largest_float};
use crate::data::{Domain, Leaf, Span};
use crate::data::{Layout, Number, Numeric, Scalar};
use std::ops::{Bound, RangeBounds};

impl Span {
    /// The range `..`.
    const FULL: Self = Self {
        start: None,
        end: None,
        inclusive: true,
    };

    pub fn of<N: Numeric>(range: &impl RangeBounds<N>) -> Self {
        Self {
            start: number_at(range.start_bound()),
            end: number_at(range.end_bound()),
            inclusive: !matches!(range.end_bound(), Bound::Excluded(_)),
        }
    }

    /// The values of a float type in this range, once its ends are rounded to that type.
    fn floats(self, scalar: Scalar) -> Result<Values, String> {
        let low = match self.start {
            Some(start) => scalar.round(start.to_f64()),
            None => -largest_float(scalar),
        };
        let end = match self.end {
            Some(end) => scalar.round(end.to_f64()),
            None => largest_float(scalar),
        };
        if !low.is_finite() || !end.is_finite() {
            return Err(does_not_fit(scalar));
        }
        let excludes_end = !self.inclusive && self.end.is_some();
        let high = if excludes_end {
            float_below(scalar, end)
        } else {
            end
        };
        if low > high {
            return Err(EMPTY.to_owned());
        }
        Ok(Values::Floats { low, high, end })
    }

    /// The values of an integer type in this range.
    fn integers(self, scalar: Scalar) -> Result<Values, String> {
        let (least, greatest) = scalar.integer_range();
        let low = self.start.map_or(least, ceiling);
        let high = match self.end {
            Some(end) if self.inclusive => floor(end),
            Some(end) => ceiling(end) - 1,
            None => greatest,
        };
        if low < least || high > greatest {
            return Err(does_not_fit(scalar));
        }
        if low > high {
            return Err(EMPTY.to_owned());
        }
        Ok(Values::Integers { low, high })
    }
}

impl Domain {
    /// The values of one type in this domain, or the reason that none can be drawn.
    pub fn resolve(self, scalar: Scalar) -> Result<Values, String> {
        if scalar.is_float() {
            match self {
                Self::Default => Span::of(&(-1.0..1.0)).floats(scalar),
                Self::Range(span) => span.floats(scalar),
                Self::Finite => Ok(Values::Encodings { finite: true }),
                Self::Any => Ok(Values::Encodings { finite: false }),
            }
        } else {
            match self {
                Self::Default => Err(NO_DEFAULT.to_owned()),
                Self::Range(span) => span.integers(scalar),
                Self::Finite | Self::Any => Span::FULL.integers(scalar),
            }
        }
    }
}

const EMPTY: &str = "the range is empty";
const NO_DEFAULT: &str = "integers have no default; add `range = a..b` or `any`";

fn does_not_fit(scalar: Scalar) -> String {
    format!("the range does not fit in `{}`", scalar.rust_name())
}

fn number_at<N: Numeric>(bound: Bound<&N>) -> Option<Number> {
    match bound {
        Bound::Included(value) | Bound::Excluded(value) => Some(value.to_number()),
        Bound::Unbounded => None,
    }
}

fn floor(number: Number) -> i128 {
    match number {
        Number::Int(value) => value,
        Number::Float(value) => value.floor() as i128,
    }
}

fn ceiling(number: Number) -> i128 {
    match number {
        Number::Int(value) => value,
        Number::Float(value) => value.ceil() as i128,
    }
}

/// What one `#[random]` parameter has drawn.
#[derive(Clone, Copy)]
pub struct Draw {
    pub layout: &'static Layout,
    pub domain: Domain,
    /// Whether `any` means `finite`, because of the build options.
    pub finite_only: bool,
    /// The number of elements.
    pub len: usize,
}

impl Draw {
    /// What one scalar of its elements is drawn from.
    pub(super) fn domain_of(&self, leaf: &Leaf) -> Domain {
        match leaf.domain.unwrap_or(self.domain) {
            Domain::Any if self.finite_only => Domain::Finite,
            domain => domain,
        }
    }

    /// Whether any scalar of its elements can be both negative and positive.
    pub(super) fn has_both_signs(&self) -> bool {
        self.layout.leaves.iter().any(|leaf| {
            self.domain_of(leaf)
                .resolve(leaf.scalar)
                .is_ok_and(|values| {
                    let [least, greatest] = values.ends(leaf.scalar);
                    least.to_f64() < 0.0 && greatest.to_f64() > 0.0
                })
        })
    }
}
