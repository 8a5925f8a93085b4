//! What comparing two arrays finds.

use crate::data::{Array, Number};
use crate::text::{counted, short};
use std::fmt;

/// One scalar of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The index of the element.
    pub index: usize,
    /// The position of the scalar among the element's leaves.
    pub leaf: usize,
}

impl Place {
    pub fn number(self, array: &Array) -> Number {
        array.number(self.index, &array.layout.leaves[self.leaf])
    }
}

/// An error beside the one that was allowed there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Margin {
    /// The index of the expected element.
    pub index: usize,
    pub error: f64,
    pub allowed: f64,
}

impl Margin {
    /// Whether this uses more of its allowance than `other` does.
    pub fn is_worse_than(&self, other: &Self) -> bool {
        (self.error / self.allowed, self.error) > (other.error / other.allowed, other.error)
    }

    pub fn keep_worst(self, worst: &mut Option<Self>) {
        if worst.is_none_or(|worst| self.is_worse_than(&worst)) {
            *worst = Some(self);
        }
    }
}

/// How two arrays differ.
#[derive(Debug, Default)]
pub struct Comparison {
    /// The first wrong scalar of each wrong element, in order.
    pub wrong: Vec<Place>,
    /// The error that uses most of its allowance, whether or not it is within it.
    pub worst: Option<Margin>,
    /// For `unordered`: the indices of the expected elements that nothing matched.
    pub missing: Vec<usize>,
    /// The bound on the whole array that is missed, if one is.
    pub overall: Option<Overall>,
}

impl Comparison {
    /// The comparison in which the elements with these ascending places are wrong.
    pub fn of_places(mut wrong: Vec<Place>) -> Self {
        wrong.dedup_by_key(|place| place.index);
        Self {
            wrong,
            ..Self::default()
        }
    }
}

/// A bound on a whole array that it has missed.
#[derive(Clone, Copy, Debug)]
pub enum Overall {
    /// More elements are wrong than this many.
    Outliers { allowed: usize },
    /// The wrong elements would be few enough, but are not finite.
    NotFinite,
    /// The elements that count as wrong are those that are off by more than `typical`.
    Nmse {
        found: f64,
        allowed: f64,
        typical: f64,
        /// The root mean square of the errors.
        rms_error: f64,
    },
}

impl fmt::Display for Overall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Outliers { allowed } => write!(
                f,
                "`outliers` excuses {} at this size",
                counted(allowed, "element")
            ),
            Self::NotFinite => f.write_str(
                "`outliers` excuses no NaN or infinity where a finite number is expected",
            ),
            Self::Nmse {
                found,
                allowed,
                typical,
                ..
            } => write!(
                f,
                "the NMSE is {}, and `nmse` allows {}; the elements that count as wrong are off \
                 by more than their even share of that, {}",
                short(found),
                short(allowed),
                short(typical)
            ),
        }
    }
}
