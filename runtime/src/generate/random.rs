//! Filling an array from a domain.
//!
//! Users build this crate unoptimised, so the loops that run per element are `while` loops over
//! slices, which need no calls. Element `i` never depends on the length, so data shrinks by prefix.

use super::domain::{Domain, Values};
use super::rng::{Rng, STRIDE, mix};
use crate::data::{Array, Extents, Layout, Number, Scalar, layout_of};
use serde::{Deserialize, Serialize};

/// Which corner of its domain a data set comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Pattern {
    Uniform,
    Zeros,
    Specials,
    Highest,
    Lowest,
    Negative,
    Positive,
    Ties,
    /// Each parameter takes a pattern of its own.
    Mixed,
}

impl Pattern {
    pub const CORNERS: [Self; 7] = [
        Self::Zeros,
        Self::Specials,
        Self::Highest,
        Self::Lowest,
        Self::Negative,
        Self::Positive,
        Self::Ties,
    ];

    /// The two ends of a domain are each of one sign and all ties too, only with less variety.
    pub fn is_refinement(self) -> bool {
        matches!(self, Self::Negative | Self::Positive | Self::Ties)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform data",
            Self::Zeros => "all zeros",
            Self::Specials => "special values",
            Self::Highest => "the top of each range",
            Self::Lowest => "the bottom of each range",
            Self::Negative => "negative data",
            Self::Positive => "positive data",
            Self::Ties => "a few round values",
            Self::Mixed => "mixed corners",
        }
    }
}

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

/// `resolution` is how many random bits an `f32` from a range gets.
fn uniform(lanes: &mut Array, scalar: Scalar, values: Values, key: u64, resolution: u32) {
    match values {
        Values::Floats { low, high, end } if scalar == Scalar::F32 => {
            let step = (end - low) / f64::from(1 << resolution);
            in_parallel(lanes.as_mut_slice::<f32>(), |first, lanes| {
                let mut state = key.wrapping_add(STRIDE.wrapping_mul(first as u64 / 2));
                let (mut random, mut i, len, unused) = (0, 0, lanes.len(), 64 - resolution);
                while i < len {
                    // One word serves two lanes.
                    if i & 1 == 0 {
                        state = state.wrapping_add(STRIDE);
                        random = mix(state);
                    }
                    let value = low + (random >> unused) as i32 as f64 * step;
                    lanes[i] = if value < high { value } else { high } as f32;
                    random <<= 32;
                    i += 1;
                }
            });
        }
        _ => draw_each(lanes, scalar, key, &|random| values.draw(scalar, random)),
    }
}

/// Runs `$body` with `$lanes` as a slice of the unsigned integers of the scalar's size.
macro_rules! by_size {
    ($lanes:ident, $scalar:ident, $body:expr) => {
        by_size!($lanes, $scalar, $body, 1 u8 2 u16 4 u32 8 u64)
    };
    ($lanes:ident, $scalar:ident, $body:expr, $($size:literal $ty:ident)*) => {
        match $scalar.size() {
            $($size => {
                let $lanes = $lanes.as_mut_slice::<$ty>();
                $body
            })*
            _ => unreachable!("scalars have 1, 2, 4 or 8 bytes"),
        }
    };
}

fn draw_each(lanes: &mut Array, scalar: Scalar, key: u64, draw: &(dyn Fn(u64) -> u64 + Sync)) {
    by_size!(lanes, scalar, {
        in_parallel(lanes, |first, lanes| {
            let (mut state, mut i, len) = (
                key.wrapping_add(STRIDE.wrapping_mul(first as u64)),
                0,
                lanes.len(),
            );
            while i < len {
                state = state.wrapping_add(STRIDE);
                lanes[i] = draw(mix(state)) as _;
                i += 1;
            }
        })
    })
}

/// Replaces about `share` of every 256 lanes with members of `palette`.
fn sprinkle(lanes: &mut Array, scalar: Scalar, palette: &[u64], share: u64, key: u64) {
    by_size!(lanes, scalar, {
        let (mut state, mut random, mut i, len) = (key, 0, 0, lanes.len());
        let scale = ((palette.len() as u64) << 16) / share;
        while i < len {
            if i & 7 == 0 {
                state = state.wrapping_add(STRIDE);
                random = mix(state);
            }
            if random & 0xff < share {
                lanes[i] = palette[(((random & 0xff) * scale) >> 16) as usize] as _;
            }
            random >>= 8;
            i += 1;
        }
    })
}

/// Calls `work` with the index of each part's first lane, which is even, and the part.
fn in_parallel<T: Send>(lanes: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) {
    if lanes.len() < 1 << 19 {
        return work(0, lanes);
    }
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(8);
    let part = lanes.len().div_ceil(threads).next_multiple_of(2);
    std::thread::scope(|scope| {
        for (index, lanes) in lanes.chunks_mut(part).enumerate() {
            let work = &work;
            scope.spawn(move || work(index * part, lanes));
        }
    });
}
