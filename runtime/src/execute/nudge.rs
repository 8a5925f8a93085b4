//! Moving a case's inputs by the least step, to measure how far the reference moves with them.

use crate::data::{Array, Number};
use crate::declare::BufferParam;
use crate::generate::Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// One way to move every value of a case's buffers up or down.
#[derive(Clone, Copy)]
pub struct Nudge {
    /// The source of each value's direction. With the seeds 0 and 1, all move towards zero.
    pub seed: u64,
    /// Whether each value moves the other way.
    pub is_mirrored: bool,
    /// Whether integers move by 1, as floats do by one ULP.
    pub moves_integers: bool,
}

impl Nudge {
    pub fn mirrored(self) -> Self {
        Self {
            is_mirrored: !self.is_mirrored,
            ..self
        }
    }

    /// The contents of `buffer` with its values moved. A float that is zero or not finite stays.
    pub fn applied_to(self, buffer: &BufferParam) -> Array {
        let array = &*buffer.initial;
        let mut copy = array.clone();
        // Each buffer has directions of its own, or the difference of two would never move.
        let mut rng = Rng::new(xxh3_64_with_seed(buffer.spec.name.as_bytes(), self.seed));
        for leaf in array
            .layout
            .leaves
            .iter()
            .filter(|leaf| leaf.scalar.is_float() || self.moves_integers)
        {
            let (least, greatest) = leaf.scalar.integer_range();
            for index in 0..array.len() {
                let is_down = (self.seed < 2 || rng.chance(0.5)) != self.is_mirrored;
                let step = if is_down { -1 } else { 1 };
                let bits = match array.number(index, leaf) {
                    Number::Int(value) => leaf.scalar.encode(Number::Int(
                        (value + i128::from(step)).clamp(least, greatest),
                    )),
                    Number::Float(value) if value.is_normal() => {
                        array.bits(index, leaf).wrapping_add_signed(step)
                    }
                    Number::Float(_) => continue,
                };
                copy.set_bits(index, leaf, bits);
            }
        }
        copy
    }
}
