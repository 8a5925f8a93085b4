//! The set that `#[random]` draws from, as the user wrote it.

use super::values::{Values, below, largest};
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
