//! Data with a shape: values that crowd together, are small, tie in a given way, or sit at a
//! constant or a power of two.
//!
//! Each function fills a plain run of one scalar type.

use super::constant::Constant;
use super::fill::draw_each;
use super::fill::{EVERY_SLOT, sprinkle};
use super::rng::{Rng, mix};
use super::values::{Values, float_below};
use crate::data::{Array, Number, Scalar};

/// A crowd has up to this many different values.
const LEVELS: i32 = 64;

/// Where a domain that is far wider has its crowd away from both ends.
const CLUSTER: f64 = 1000.0;

/// The longest run of elements whose ties are all tried.
pub const LONGEST_ORDERING: u32 = 4;

/// Where values crowd together.
#[derive(Clone, Copy)]
pub enum Crowd {
    Highest,
    Lowest,
    Cluster,
}

/// The encodings of a crowd, which is a set of distinct values that lie close together. It is empty
/// if the domain has no room for one. Each `round` is 16 times as tight.
///
/// Floats lie on a grid, so that short sums of them are exact, and only a formula that squares or
/// cancels loses anything.
pub fn crowd(at: Crowd, scalar: Scalar, values: Values, round: u32) -> Vec<u64> {
    let [low, high] = values.ends(scalar);
    let tightness = 4 * round.min(4) as i32;
    if !scalar.is_float() {
        let start = match at {
            Crowd::Highest => high.to_i128(),
            Crowd::Lowest => low.to_i128(),
            Crowd::Cluster => return Vec::new(),
        };
        let reach = i128::from(LEVELS >> tightness).max(2);
        let first = (start - reach + 1).max(low.to_i128());
        let last = (start + reach - 1).min(high.to_i128());
        return (first..=last)
            .map(|value| scalar.encode(Number::Int(value)))
            .collect();
    }
    let (low, high) = (low.to_f64(), high.to_f64());
    let (start, direction, width) = match at {
        Crowd::Highest => (high, -1.0, high / 2.0 - low / 2.0),
        Crowd::Lowest => (low, 1.0, high / 2.0 - low / 2.0),
        Crowd::Cluster if low < CLUSTER / 2.0 && high > 4.0 * CLUSTER => (CLUSTER, 1.0, CLUSTER),
        Crowd::Cluster => return Vec::new(),
    };
    let gap = start.abs() - float_below(scalar, start.abs());
    let step = (power_of_two_below(width) * 2f64.powi(-12 - tightness)).max(gap);
    let first = (start / step).round();
    let encode = |level: i32| {
        scalar.encode(Number::Float(
            (first + direction * level as f64) * step + 0.0,
        ))
    };
    let is_inside = |bits: u64| {
        let value = scalar.decode(bits);
        values.contains(value) && value.to_f64().is_finite()
    };
    let mut crowd = Vec::with_capacity(LEVELS as usize);
    for level in 0..LEVELS {
        crowd.push(encode(level));
    }
    // The levels are in order, so only those at either end can lie outside.
    while crowd.pop_if(|last| !is_inside(*last)).is_some() {}
    let outside = crowd.iter().take_while(|&&bits| !is_inside(bits)).count();
    crowd.drain(..outside);
    crowd
}

fn power_of_two_below(value: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    f64::from_bits(value.to_bits() & EXPONENT)
}

/// Every way in which `len` values can be less than, equal to and greater than each other. Each is
/// a number whose digits in base 4, after a leading 1, are the ranks of the values.
pub fn orderings(len: u32) -> Vec<u32> {
    let mut orderings = Vec::new();
    for digits in 0..1u32 << (2 * len) {
        let mut ranks = 0u32;
        for position in 0..len {
            ranks |= 1 << (digits >> (2 * position) & 3);
        }
        // The ranks must count from zero without a gap.
        if (ranks + 1).is_power_of_two() {
            orderings.push(1 << (2 * len) | digits);
        }
    }
    orderings
}

/// Repeats one of the [`orderings`] throughout, with a few round values for its ranks.
pub fn fill_ordering(array: &mut Array, scalar: Scalar, values: Values, ordering: u32, seed: u64) {
    let mut levels = values.round_values();
    Rng::new(seed).shuffle(&mut levels);
    levels.truncate(LONGEST_ORDERING as usize);
    levels.sort_by(|a, b| {
        a.to_f64()
            .total_cmp(&b.to_f64())
            .then(a.to_i128().cmp(&b.to_i128()))
    });
    let len = (ordering.max(4).ilog2() / 2) as usize;
    let mut period = vec![0; len * scalar.size()];
    for (position, slot) in period.chunks_exact_mut(scalar.size()).enumerate() {
        let rank = (ordering >> (2 * position) & 3) as usize;
        scalar.store_bits(scalar.encode(levels[rank.min(levels.len() - 1)]), slot);
    }
    array.fill(&period);
}

/// Puts the neighbours of the constants into an array: each once at its start, beginning with the
/// one that `round` picks, and then in about half of the other slots.
pub fn add_constants(
    array: &mut Array,
    scalar: Scalar,
    values: Values,
    constants: &[Constant],
    round: u32,
    seed: u64,
) {
    let mut palette = Vec::new();
    for constant in constants {
        palette.extend(constant.neighbours(scalar, values));
    }
    if palette.is_empty() {
        return;
    }
    sprinkle(array, scalar, &palette, EVERY_SLOT / 2, mix(seed));
    let first = round as usize % palette.len();
    palette.rotate_left(first);
    for (slot, bits) in array
        .bytes_mut()
        .chunks_exact_mut(scalar.size())
        .zip(palette)
    {
        scalar.store_bits(bits, slot);
    }
}

/// How many rounds of small data there are.
pub const SMALL_ROUNDS: u32 = 2;

/// The part of a domain of floats that lies near zero, unless that is none of it or all of it.
///
/// The squares of the two rounds' values lie below the usual epsilons, 1e-5 and 1e-12.
pub fn small_part(scalar: Scalar, values: Values, round: u32) -> Option<Values> {
    if !scalar.is_float() {
        return None;
    }
    let bound = 2f64
        .powi(if round == 0 { -8 } else { -20 })
        .max(4.0 * scalar.least_normal());
    let [least, greatest] = values.ends(scalar).map(Number::to_f64);
    let (low, high) = (least.max(-bound), greatest.min(bound));
    (low < high && (low, high) != (least, greatest)).then_some(Values::Floats {
        low,
        high,
        end: high,
    })
}

/// Fills an array of integers with neighbours of powers of two. Half of them lie just below one,
/// where a conversion to `float` rounds up and a carry runs furthest.
pub fn fill_powers(array: &mut Array, scalar: Scalar, values: Values, seed: u64) {
    let mut palette = encode_all(scalar, &values.ends(scalar));
    for exponent in 2..=8 * scalar.size() {
        for distance in [-1, -1, 0, 1] {
            let value = (1i128 << exponent) + distance;
            let inside = [value, -value]
                .map(Number::Int)
                .into_iter()
                .filter(|&number| values.contains(number));
            palette.extend(inside.map(|number| scalar.encode(number)));
        }
    }
    draw_each(array, scalar, seed, &|random| {
        palette[(random >> 32) as usize % palette.len()]
    });
}

/// Fills an array of integers with the number that `shared` draws, and with others that have its
/// high half or its low half. A comparison that looks at one half takes some of those for equal.
pub fn fill_halves(array: &mut Array, scalar: Scalar, values: Values, shared: u64, seed: u64) {
    let base = values.draw(scalar, shared);
    let low_half = (1u64 << (4 * scalar.size())) - 1;
    draw_each(array, scalar, seed, &|random| {
        let kept = [low_half, !low_half, low_half, !low_half, u64::MAX][mix(random) as usize % 5];
        let bits = base & kept | values.draw(scalar, random) & !kept;
        if values.contains(scalar.decode(bits)) {
            bits
        } else {
            base
        }
    });
}

pub fn encode_all(scalar: Scalar, numbers: &[Number]) -> Vec<u64> {
    numbers
        .iter()
        .map(|&number| scalar.encode(number))
        .collect()
}
