//! Filling an array from a domain.

use super::domain::Domain;
use super::fill::{draw_each, sprinkle, uniform};
use super::pattern::Pattern;
use super::rng::{Rng, mix};
use super::values::Values;
use crate::data::{Array, Extents, Layout, Number, Scalar, layout_of};

/// The array that `stream` gives. `round` counts the data sets of one pattern.
pub fn random_array(
    layout: &'static Layout,
    shape: Extents,
    domain: Domain,
    (pattern, round): (Pattern, u32),
    stream: u64,
) -> Result<Array, String> {
    let mut rng = Rng::new(stream);
    let pattern = match pattern {
        Pattern::Mixed => Pattern::CORNERS
            .get(rng.below(10) as usize)
            .copied()
            .unwrap_or(Pattern::Uniform),
        other => other,
    };
    let mut array = Array::zeroed(layout, shape);
    if let Some(scalar) = layout.flat_scalar() {
        fill(
            &mut array,
            scalar,
            domain.resolve(scalar)?,
            (pattern, round),
            rng.next_u64(),
        );
        return Ok(array);
    }
    for leaf in &layout.leaves {
        let values = match domain {
            Domain::Default if layout.builtin.is_none() && !leaf.scalar.is_float() => {
                return Err(format!(
                    "the field `{}` is an integer; add `range = a..b` or `any`",
                    &leaf.path[1..]
                ));
            }
            _ => domain.resolve(leaf.scalar)?,
        };
        let size = leaf.scalar.size();
        let mut column = Array::zeroed(layout_of::<u8>(), Extents::line(shape.count() * size));
        fill(
            &mut column,
            leaf.scalar,
            values,
            (pattern, round),
            rng.next_u64(),
        );
        for (element, value) in array
            .bytes_mut()
            .chunks_exact_mut(layout.size)
            .zip(column.bytes().chunks_exact(size))
        {
            element[leaf.offset..leaf.offset + size].copy_from_slice(value);
        }
    }
    Ok(array)
}

fn fill(
    lanes: &mut Array,
    scalar: Scalar,
    values: Values,
    (pattern, round): (Pattern, u32),
    key: u64,
) {
    let encoded = |numbers: &[Number]| {
        numbers
            .iter()
            .map(|&number| scalar.encode(number))
            .collect::<Vec<_>>()
    };
    let constant = |lanes: &mut Array, number| {
        let mut bytes = [0; 8];
        scalar.store_bits(scalar.encode(number), &mut bytes);
        lanes.fill(&bytes[..scalar.size()]);
    };
    match pattern {
        Pattern::Zeros if values.contains(Number::Int(0)) => {}
        Pattern::Lowest => constant(lanes, values.ends(scalar)[0]),
        Pattern::Highest => constant(lanes, values.ends(scalar)[1]),
        Pattern::Ties => sprinkle(lanes, scalar, &encoded(&values.round_values()), 256, key),
        Pattern::Specials => {
            let specials = encoded(&values.specials(scalar));
            if lanes.bytes().len() == scalar.size() {
                // A lone scalar meets each special in turn.
                scalar.store_bits(specials[round as usize % specials.len()], lanes.bytes_mut());
            } else {
                uniform(lanes, scalar, values, key, 24);
                sprinkle(lanes, scalar, &specials, 128, mix(key));
            }
        }
        Pattern::Negative | Pattern::Positive => {
            one_sign(lanes, scalar, values, pattern == Pattern::Negative, key)
        }
        _ => uniform(lanes, scalar, values, key, 24),
    }
}

/// Values of one sign, where the domain has both. They lie on a coarse grid: rounding errors do
/// not cancel in a sum of one sign, and this pattern is about signs, not about tolerances.
fn one_sign(lanes: &mut Array, scalar: Scalar, values: Values, negative: bool, key: u64) {
    let half = match values {
        Values::Integers { low, high } if low < 0 && high > 0 => {
            if negative {
                Values::Integers { low, high: -1 }
            } else {
                Values::Integers { low: 1, high }
            }
        }
        Values::Floats { low, high, end } if low < 0.0 && high > 0.0 => match negative {
            true => Values::Floats {
                low,
                high: low / 1024.0,
                end: 0.0,
            },
            false => Values::Floats {
                low: end / 1024.0,
                high: (end - end / 1024.0).min(high),
                end: end + end / 1024.0,
            },
        },
        Values::Encodings { .. } => {
            let sign = 1 << (8 * scalar.size() - 1);
            let finite = Values::Encodings { finite: true };
            let draw =
                |random| finite.draw(scalar, random) & !sign | if negative { sign } else { 0 };
            return draw_each(lanes, scalar, key, &draw);
        }
        one_sign_already => one_sign_already,
    };
    uniform(lanes, scalar, half, key, 10);
}
