//! A number that a kernel's text holds, and the values at and beside it.

use super::domain::Draw;
use super::values::{Values, float_below};
use crate::data::Leaf;
use crate::data::{Number, Scalar};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fmt;

/// The most values that one constant gives: itself, its two neighbours, and their negatives.
pub const NEIGHBOURS: usize = 6;

/// The magnitude of a number in a kernel's text. Both signs are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Constant {
    Whole(u64),
    /// The encoding of a finite `f64`.
    Real(u64),
}

impl Constant {
    /// The magnitude of a number, unless it is one that any data set has: 0, or the integer 1.
    fn of(number: Number) -> Option<Self> {
        match number {
            Number::Int(value) => u64::try_from(value.unsigned_abs())
                .ok()
                .filter(|&value| value > 1)
                .map(Self::Whole),
            Number::Float(value) => {
                (value.is_finite() && value != 0.0).then(|| Self::Real(value.abs().to_bits()))
            }
        }
    }

    /// The constants among these numbers, each once and in their order.
    pub fn distinct(numbers: &[Number]) -> Vec<Self> {
        let mut seen = HashSet::new();
        numbers
            .iter()
            .filter_map(|&number| Self::of(number))
            .filter(|&constant| seen.insert(constant))
            .collect()
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        match text.parse() {
            Ok(whole) => Some(Self::Whole(whole)),
            Err(_) => Self::of(Number::Float(text.parse().ok()?)),
        }
    }

    fn number(self) -> Number {
        match self {
            Self::Whole(value) => Number::Int(value.into()),
            Self::Real(bits) => Number::Float(f64::from_bits(bits)),
        }
    }

    /// Whether it or a neighbour lies in the domain of one of these draws.
    pub fn can_be_drawn(self, draws: &[Draw]) -> bool {
        let fits = |draw: &Draw, leaf: &Leaf| {
            let scalar = leaf.scalar;
            draw.domain_of(leaf)
                .resolve(scalar)
                .is_ok_and(|values| !self.neighbours(scalar, values).is_empty())
        };
        draws
            .iter()
            .any(|draw| draw.len > 1 && draw.layout.leaves.iter().any(|leaf| fits(draw, leaf)))
    }

    /// The encodings of those of its neighbours that lie among `values`.
    pub fn neighbours(self, scalar: Scalar, values: Values) -> Vec<u64> {
        let mut numbers = Vec::with_capacity(NEIGHBOURS);
        for sign in [1, -1] {
            if scalar.is_float() {
                let at = scalar.round(self.number().to_f64() * f64::from(sign));
                if at.is_finite() && at != 0.0 {
                    numbers.extend(
                        [at, -float_below(scalar, -at), float_below(scalar, at)].map(Number::Float),
                    );
                }
            } else {
                let at = self.number().to_i128().min(u64::MAX.into()) * i128::from(sign);
                numbers.extend([at, at + 1, at - 1].map(Number::Int));
                // A kernel may spell a negative number by its bits, as in `0xfffffff0`.
                if sign == 1 && scalar.is_signed() && at >> (8 * scalar.size() - 1) == 1 {
                    numbers = [at, at + 1, at - 1]
                        .map(|bits| scalar.decode(bits as u64))
                        .to_vec();
                }
            }
        }
        let mut encodings = Vec::new();
        for number in numbers {
            if values.contains(number) {
                encodings.push(scalar.encode(number));
            }
        }
        encodings
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.number() {
            Number::Int(value) => write!(f, "{value}"),
            Number::Float(value) => write!(f, "{value:?}"),
        }
    }
}
