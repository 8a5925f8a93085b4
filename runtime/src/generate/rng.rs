//! The random number generator, SplitMix64. It is quick without optimisation, and its `n`th value
//! can be computed without those before it.

use super::values::{DROPPED_BITS, FRACTION_STEPS};
use crate::data::{Domain, Span};
use crate::data::{Element, Numeric, layout_of};
use std::ops::RangeBounds;

/// What the state gains with each draw.
pub const STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

/// Scrambles a state into 64 random bits.
#[inline(always)]
pub fn mix(state: u64) -> u64 {
    let z = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// The seeded generator that `#[init(..)]` knows as `rng`.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// fn permutation(rng: &mut Rng, n: usize) -> Vec<u32> {
///     let mut order: Vec<u32> = (0..n as u32).collect();
///     rng.shuffle(&mut order);
///     order
/// }
///
/// #[kernel_test(source = "kernels/invert.cl", global = n)]
/// fn invert(
///     #[sizes(1..=4096)] n: usize,
///     #[init(permutation(&mut rng, n))] order: &[u32],
///     #[result(len = n)] inverse: &mut [u32],
/// ) {
///     for i in 0..n {
///         inverse[order[i] as usize] = i as u32;
///     }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Rng(u64);

impl Rng {
    /// A generator whose values depend on `seed` alone, in every release.
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// 64 random bits.
    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(STRIDE);
        mix(self.0)
    }

    /// 32 random bits.
    pub fn next_u32(&mut self) -> u32 {
        (self.next_u64() >> 32) as u32
    }

    /// A uniform integer or float from `range`.
    ///
    /// # Panics
    /// If the range is empty.
    #[track_caller]
    pub fn range<T: Element + Numeric>(&mut self, range: impl RangeBounds<T>) -> T {
        let scalar = layout_of::<T>().leaves[0].scalar;
        let values = match Domain::Range(Span::of(&range)).resolve(scalar) {
            Ok(values) => values,
            Err(problem) => panic!("rng.range: {problem}"),
        };
        T::from_number(scalar.decode(values.draw(scalar, self.next_u64())))
    }

    /// True with the given probability.
    pub fn chance(&mut self, probability: f64) -> bool {
        let steps = (self.next_u64() >> DROPPED_BITS) as f64;
        steps < probability * FRACTION_STEPS
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u64 + 1) as usize);
        }
    }

    /// A uniform integer that is less than `bound`, or zero if `bound` is zero.
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.next_u64()) * u128::from(bound)) >> 64) as u64
    }
}
