//! Where zero may take the place of a subnormal number.

use super::array::Array;
use super::scalar::Scalar;
use std::borrow::Borrow;

/// The float types in which a device may flush subnormal operands and results to zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flushing {
    pub half: bool,
    pub single: bool,
    pub double: bool,
}

impl Flushing {
    pub const NONE: Self = Self {
        half: false,
        single: false,
        double: false,
    };

    pub fn applies_to(self, scalar: Scalar) -> bool {
        match scalar {
            Scalar::F16 => self.half,
            Scalar::F32 => self.single,
            Scalar::F64 => self.double,
            _ => false,
        }
    }

    /// Whether a value of this type may become zero.
    pub fn may_flush(self, scalar: Scalar, value: f64) -> bool {
        self.applies_to(scalar) && scalar.is_subnormal(value)
    }

    /// The operands of a function as a device may see them. It may flush any subset of the columns, of
    /// which each alone and all together are given.
    pub fn operand_sets(self, columns: &[impl Borrow<Array>]) -> Vec<Vec<Array>> {
        let plain: Vec<Array> = columns
            .iter()
            .map(|column| column.borrow().clone())
            .collect();
        let flushed: Vec<Array> = plain
            .iter()
            .map(|column| self.flushed(column).unwrap_or_else(|| column.clone()))
            .collect();
        let with_one =
            |nth: usize| [&plain[..nth], &flushed[nth..=nth], &plain[nth + 1..]].concat();
        let mut sets = if plain.len() > 1 {
            (0..plain.len()).map(with_one).collect()
        } else {
            Vec::new()
        };
        sets.push(flushed);
        sets
    }

    /// A copy with every such value set to zero, if the array has any.
    pub fn flushed(self, array: &Array) -> Option<Array> {
        let mut flushed = None;
        for leaf in &array.layout.leaves {
            if !self.applies_to(leaf.scalar) {
                continue;
            }
            let sign = 1 << (8 * leaf.scalar.size() - 1);
            for index in 0..array.len() {
                if leaf.scalar.is_subnormal(array.number(index, leaf).to_f64()) {
                    let copy = flushed.get_or_insert_with(|| array.clone());
                    copy.set_bits(index, leaf, array.bits(index, leaf) & sign);
                }
            }
        }
        flushed
    }
}
