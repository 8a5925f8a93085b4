//! The array that a domain, a pattern and a seed give.

use super::Draw;
use super::cases::CaseId;
use super::fill::{EVERY_SLOT, draw_each, sprinkle, uniform};
use super::pattern::Pattern;
use super::rng::{Rng, mix};
use super::shaped::encode_all;
use super::shaped::{Crowd, add_constants, crowd, fill_ordering};
use super::shaped::{fill_halves, fill_powers, small_part};
use super::values::Values;
use crate::data::Domain;
use crate::data::{Array, Layout, Leaf, Number, Scalar, Shape, layout_of};

/// `Mixed` picks one of this many choices: a corner, or uniform data for those that are left over.
const MIXED_CHOICES: u64 = 10;

/// The random bits of an `f32` from a range, which are as many as its mantissa holds.
const FINE_BITS: u32 = f32::MANTISSA_DIGITS;

/// The random bits of such an `f32` in data of one sign. Rounding errors do not cancel in a sum of
/// one sign, so these values lie on a coarse grid, and test signs rather than tolerances.
const COARSE_BITS: u32 = 10;
const COARSE_STEPS: f64 = (1 << COARSE_BITS) as f64;

/// The array that `stream` gives in a case.
pub fn random_array(
    draw: &Draw,
    shape: Shape,
    case: &CaseId,
    stream: u64,
) -> Result<Array, String> {
    let layout = draw.layout;
    let mut rng = Rng::new(stream);
    let pattern = if case.pattern == Pattern::Mixed {
        pick_pattern(&mut rng)
    } else {
        case.pattern
    };
    let mut array = Array::zeroed(layout, shape);
    if let Some(scalar) = layout.flat_scalar() {
        let values = draw.domain_of(&layout.leaves[0]).resolve(scalar)?;
        fill(&mut array, scalar, values, pattern, case, rng.next_u64());
        return Ok(array);
    }

    // Leaves can differ in type, so each is drawn as a column of its own.
    for leaf in &layout.leaves {
        let values = leaf_values(layout, leaf, draw.domain_of(leaf))?;
        let column_bytes = Shape::line(shape.count() * leaf.scalar.size());
        let mut column = Array::zeroed(layout_of::<u8>(), column_bytes);
        fill(
            &mut column,
            leaf.scalar,
            values,
            pattern,
            case,
            rng.next_u64(),
        );
        copy_column(&column, &mut array, leaf);
    }
    Ok(array)
}

/// The pattern that one parameter takes in mixed data.
fn pick_pattern(rng: &mut Rng) -> Pattern {
    let choice = rng.below(MIXED_CHOICES) as usize;
    match Pattern::CORNERS.get(choice) {
        Some(&corner) => corner,
        None => Pattern::Uniform,
    }
}

/// Resolves the domain for one leaf, with an error that names the field if it lacks a range.
fn leaf_values(layout: &Layout, leaf: &Leaf, domain: Domain) -> Result<Values, String> {
    if domain == Domain::Default && layout.builtin.is_none() && !leaf.scalar.is_float() {
        let field = leaf.path.trim_start_matches('.');
        return Err(format!(
            "the field `{field}` is an integer; add `range = a..b` or `any`, here or in a `#[random(..)]` on the field"
        ));
    }
    domain.resolve(leaf.scalar)
}

/// Copies each scalar of `column` into `leaf` of the element at the same index.
fn copy_column(column: &Array, array: &mut Array, leaf: &Leaf) {
    let size = leaf.scalar.size();
    let element_size = array.layout.size;
    let elements = array.bytes_mut().chunks_exact_mut(element_size);
    for (element, value) in elements.zip(column.bytes().chunks_exact(size)) {
        element[leaf.offset..leaf.offset + size].copy_from_slice(value);
    }
}

/// Fills a zeroed array, whose bytes are a plain run of one scalar type.
pub(super) fn fill(
    array: &mut Array,
    scalar: Scalar,
    values: Values,
    pattern: Pattern,
    case: &CaseId,
    seed: u64,
) {
    let round = case.round;
    match pattern {
        Pattern::Zeros if values.contains(Number::Int(0)) => {}
        Pattern::Zeros | Pattern::Uniform | Pattern::Mixed => {
            uniform(array, scalar, values, seed, FINE_BITS);
        }
        Pattern::Specials => fill_specials(array, scalar, values, round, seed),
        Pattern::Lowest => fill_constant(array, scalar, values.ends(scalar)[0]),
        Pattern::Highest => fill_constant(array, scalar, values.ends(scalar)[1]),
        Pattern::Negative => fill_one_sign(array, scalar, values, Sign::Negative, seed),
        Pattern::Positive => fill_one_sign(array, scalar, values, Sign::Positive, seed),
        Pattern::Ties => {
            let palette = encode_all(scalar, &values.round_values());
            sprinkle(array, scalar, &palette, EVERY_SLOT, seed);
        }
        Pattern::NearHighest => fill_crowd(array, scalar, values, Crowd::Highest, round, seed),
        Pattern::NearLowest => fill_crowd(array, scalar, values, Crowd::Lowest, round, seed),
        Pattern::Cluster => fill_crowd(array, scalar, values, Crowd::Cluster, round, seed),
        Pattern::Ordering => fill_ordering(array, scalar, values, round, seed),
        Pattern::Small => uniform(
            array,
            scalar,
            small_part(scalar, values, round).unwrap_or(values),
            seed,
            FINE_BITS,
        ),
        Pattern::Powers | Pattern::Halves if scalar.is_float() => {
            uniform(array, scalar, values, seed, FINE_BITS)
        }
        Pattern::Powers => fill_powers(array, scalar, values, seed),
        // The number comes from the case and not from the parameter, so that all parameters share
        // it.
        Pattern::Halves => fill_halves(
            array,
            scalar,
            values,
            mix(case.stream.unwrap_or_default() ^ u64::from(round)),
            seed,
        ),
        Pattern::Constants | Pattern::Equal => {
            uniform(array, scalar, values, seed, FINE_BITS);
            add_constants(array, scalar, values, &case.constants, round, seed);
        }
    }
}

fn fill_crowd(array: &mut Array, scalar: Scalar, values: Values, at: Crowd, round: u32, seed: u64) {
    let palette = crowd(at, scalar, values, round);
    if palette.is_empty() {
        return uniform(array, scalar, values, seed, FINE_BITS);
    }
    sprinkle(array, scalar, &palette, EVERY_SLOT, seed);
}

fn fill_constant(array: &mut Array, scalar: Scalar, number: Number) {
    let mut bytes = [0; size_of::<u64>()];
    scalar.store_bits(scalar.encode(number), &mut bytes);
    array.fill(&bytes[..scalar.size()]);
}

fn fill_specials(array: &mut Array, scalar: Scalar, values: Values, round: u32, seed: u64) {
    let specials = encode_all(scalar, &values.specials(scalar));
    if array.bytes().len() == scalar.size() {
        // A lone scalar takes the next special value in each round, so that it misses none.
        let special = specials[round as usize % specials.len()];
        scalar.store_bits(special, array.bytes_mut());
        return;
    }
    uniform(array, scalar, values, seed, FINE_BITS);
    sprinkle(array, scalar, &specials, EVERY_SLOT / 2, mix(seed));
}

#[derive(Clone, Copy)]
enum Sign {
    Negative,
    Positive,
}

fn fill_one_sign(array: &mut Array, scalar: Scalar, values: Values, sign: Sign, seed: u64) {
    if !matches!(values, Values::Encodings { .. }) {
        uniform(
            array,
            scalar,
            part_with_sign(values, sign),
            seed,
            COARSE_BITS,
        );
        return;
    }
    let sign_bit = 1 << (8 * scalar.size() - 1);
    let wanted = match sign {
        Sign::Negative => sign_bit,
        Sign::Positive => 0,
    };
    let finite = Values::Encodings { finite: true };
    let draw = |random| (finite.draw(scalar, random) & !sign_bit) | wanted;
    draw_each(array, scalar, seed, &draw);
}

/// The part of a range on one side of zero, or all of a range that does not have both signs.
/// Floats keep one step of the coarse grid away from zero.
fn part_with_sign(values: Values, sign: Sign) -> Values {
    match values {
        Values::Integers { low, high } if low < 0 && high > 0 => match sign {
            Sign::Negative => Values::Integers { low, high: -1 },
            Sign::Positive => Values::Integers { low: 1, high },
        },
        Values::Floats { low, high, end } if low < 0.0 && high > 0.0 => match sign {
            Sign::Negative => Values::Floats {
                low,
                high: low / COARSE_STEPS,
                end: 0.0,
            },
            Sign::Positive => {
                let step = end / COARSE_STEPS;
                Values::Floats {
                    low: step,
                    high: (end - step).min(high),
                    end: end + step,
                }
            }
        },
        _ => values,
    }
}
