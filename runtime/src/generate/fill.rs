//! The loops that write random values into an array.
//!
//! Users build this crate unoptimised, so the loops that run per element are `while` loops over
//! slices, which need no calls. A value never depends on the length, so a shorter array is a
//! prefix of a longer one, and a failure can survive shrinking.
//!
//! Each function sees its array as a plain run of slots, which each hold one scalar.

use super::rng::{STRIDE, mix};
use super::values::Values;
use crate::data::{Array, Scalar};
use std::thread;

/// [`sprinkle`] takes its share out of this many, which is the range of the byte that decides.
pub const EVERY_SLOT: u64 = 256;

/// With fewer slots than this, starting threads would cost more than it saves.
const PARALLEL_SLOTS: usize = 1 << 19;

const MOST_THREADS: usize = 8;

/// Fills an array with uniform values. `f32_bits` is how many random bits an `f32` from a range
/// gets.
pub fn uniform(array: &mut Array, scalar: Scalar, values: Values, seed: u64, f32_bits: u32) {
    match values {
        Values::Floats { low, high, end } if scalar == Scalar::F32 => {
            uniform_f32(array.as_mut_slice(), low, high, end, seed, f32_bits);
        }
        _ => draw_each(array, scalar, seed, &|random| values.draw(scalar, random)),
    }
}

/// This is the commonest data by far, so it has a loop of its own that needs no call to draw.
fn uniform_f32(slots: &mut [f32], low: f64, high: f64, end: f64, seed: u64, bits: u32) {
    let step = (end - low) / f64::from(1 << bits);
    in_parallel(slots, |first, slots| {
        let dropped_bits = u64::BITS - bits;
        let mut state = seed.wrapping_add(STRIDE.wrapping_mul(first as u64 / 2));
        macro_rules! value {
            ($random:expr) => {{
                let value = low + ($random >> dropped_bits) as i32 as f64 * step;
                (if value < high { value } else { high }) as f32
            }};
        }
        // One draw serves two slots.
        let mut rest = slots;
        while let [even, odd, later @ ..] = rest {
            state = state.wrapping_add(STRIDE);
            let random = mix(state);
            *even = value!(random);
            *odd = value!(random << 32);
            rest = later;
        }
        if let [last] = rest {
            *last = value!(mix(state.wrapping_add(STRIDE)));
        }
    });
}

/// Runs `$body` with the array `$slots` rebound to a slice of unsigned integers, each of the
/// scalar's size.
macro_rules! by_size {
    ($slots:ident, $scalar:ident, $body:expr) => {
        by_size!($slots, $scalar, $body, 1 u8 2 u16 4 u32 8 u64)
    };
    ($slots:ident, $scalar:ident, $body:expr, $($size:literal $ty:ident)*) => {
        match $scalar.size() {
            $($size => {
                let $slots = $slots.as_mut_slice::<$ty>();
                $body
            })*
            _ => unreachable!("scalars have 1, 2, 4 or 8 bytes"),
        }
    };
}

/// Fills each slot with the encoding that `draw` makes of 64 random bits.
pub fn draw_each(slots: &mut Array, scalar: Scalar, seed: u64, draw: &(dyn Fn(u64) -> u64 + Sync)) {
    by_size!(slots, scalar, {
        in_parallel(slots, |first, slots| {
            let len = slots.len();
            let mut state = seed.wrapping_add(STRIDE.wrapping_mul(first as u64));
            let mut i = 0;
            while i < len {
                state = state.wrapping_add(STRIDE);
                slots[i] = draw(mix(state)) as _;
                i += 1;
            }
        })
    })
}

/// Replaces about `share` in [`EVERY_SLOT`] of the values with encodings from `palette`.
pub fn sprinkle(slots: &mut Array, scalar: Scalar, palette: &[u64], share: u64, seed: u64) {
    // This fixed-point factor turns a byte below `share` into a position in the palette.
    const FRACTION_BITS: u32 = 16;
    let scale = ((palette.len() as u64) << FRACTION_BITS) / share;
    macro_rules! replace {
        ($($slot:ident by $random:expr),*) => {$(
            let byte = $random as u8 as u64;
            if byte < share {
                *$slot = palette[((byte * scale) >> FRACTION_BITS) as usize] as _;
            }
        )*};
    }
    by_size!(slots, scalar, {
        let mut state = seed.wrapping_add(STRIDE);
        // One draw serves eight slots, with a byte for each.
        let mut rest = slots;
        while let [a, b, c, d, e, f, g, h, later @ ..] = rest {
            let bits = mix(state);
            replace!(a by bits, b by bits >> 8, c by bits >> 16, d by bits >> 24);
            replace!(e by bits >> 32, f by bits >> 40, g by bits >> 48, h by bits >> 56);
            state = state.wrapping_add(STRIDE);
            rest = later;
        }
        let mut bits = mix(state);
        while let [slot, later @ ..] = rest {
            replace!(slot by bits);
            bits >>= 8;
            rest = later;
        }
    })
}

/// Splits the slots between threads, and calls `work` with the index of each part's first slot and
/// with the part. That index is even, so two slots that share a draw are never parted.
fn in_parallel<T: Send>(slots: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) {
    if slots.len() < PARALLEL_SLOTS {
        return work(0, slots);
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.min(MOST_THREADS);
    let part_len = slots.len().div_ceil(threads).next_multiple_of(2);
    thread::scope(|scope| {
        for (index, part) in slots.chunks_mut(part_len).enumerate() {
            let work = &work;
            scope.spawn(move || work(index * part_len, part));
        }
    });
}
