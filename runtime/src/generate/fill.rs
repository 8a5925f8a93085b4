//! The loops that write random values into an array.
//!
//! Users build this crate unoptimised, so the loops that run per element are `while` loops over
//! slices, which need no calls. Element `i` never depends on the length, so data shrinks by prefix.

use super::rng::{STRIDE, mix};
use super::values::Values;
use crate::data::{Array, Scalar};

/// `resolution` is how many random bits an `f32` from a range gets.
pub fn uniform(lanes: &mut Array, scalar: Scalar, values: Values, key: u64, resolution: u32) {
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

pub fn draw_each(lanes: &mut Array, scalar: Scalar, key: u64, draw: &(dyn Fn(u64) -> u64 + Sync)) {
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
pub fn sprinkle(lanes: &mut Array, scalar: Scalar, palette: &[u64], share: u64, key: u64) {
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
