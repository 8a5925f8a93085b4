//! One `#[sizes]` range, and its awkward sizes: those at which kernels tend to go wrong.

use super::rng::Rng;
use crate::data::Number;
use crate::data::Span;

/// Primes and round decimal numbers, which seldom fill their last work-group.
const FIXED_SIZES: [u64; 9] = [13, 37, 97, 100, 251, 1000, 1009, 10_007, 100_003];

// How many multiples of each work-group size are tried.
const GROUP_MULTIPLES: u64 = 3;
const THOROUGH_GROUP_MULTIPLES: u64 = 16;

// How many sizes are drawn at random.
const RANDOM_SIZES: usize = 4;
const THOROUGH_RANDOM_SIZES: usize = 150;

/// A thorough run tries every size up to this many steps above the lowest.
const THOROUGH_STEPS: u64 = 130;

// The work-group size that is assumed where a test fixes none. The small one is for a range that
// cannot hold two of the usual one.
const ASSUMED_GROUP: u64 = 64;
const SMALL_ASSUMED_GROUP: u64 = 8;

/// The search for a prime tries no larger factor, which keeps it quick.
const LARGEST_FACTOR: u64 = 1 << 16;

/// The sizes that one `#[sizes]` parameter may take. There is at least one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizeRange {
    /// The least size.
    pub low: u64,
    /// The greatest size.
    pub high: u64,
    /// Every size is a multiple of this, `low` and `high` included.
    pub step: u64,
}

impl SizeRange {
    /// The multiples of `step` in `span`, or `None` if there are none.
    pub fn new(span: Span, step: i128) -> Result<Option<Self>, &'static str> {
        let start = span.start.unwrap_or(Number::Int(0));
        let (Number::Int(start), Some(Number::Int(end))) = (start, span.end) else {
            return Err("needs a range of integers with an upper end, such as `1..=4096`");
        };
        if start < 0 || end > i64::MAX.into() {
            return Err("needs a range between 0 and 2^63");
        }
        if step < 1 {
            return Err("needs a `step` of at least 1");
        }
        let last = if span.inclusive { end } else { end - 1 };
        let low = (start + step - 1) / step * step;
        let high = last.div_euclid(step) * step;
        if low > high {
            return Ok(None);
        }
        Ok(Some(Self {
            low: low as u64,
            high: high as u64,
            step: step as u64,
        }))
    }

    /// The least size of the range that is at least `size`, or else the greatest.
    pub fn fit(&self, size: u64) -> u64 {
        size.clamp(self.low, self.high).next_multiple_of(self.step)
    }

    /// The sizes worth trying, with those likeliest to show a bug first. `groups` are the
    /// work-group sizes that the test fixes.
    pub fn awkward(&self, groups: &[u64], thorough: bool, rng: &mut Rng) -> Vec<u64> {
        let groups = self.groups_or_assumed(groups);
        let mut sizes = self.likeliest(groups[0]);
        for group in groups {
            self.add_group_edges(&mut sizes, group, thorough);
        }
        self.add_powers_of_two(&mut sizes);
        sizes.extend(FIXED_SIZES);
        if thorough {
            for steps in 0..=THOROUGH_STEPS {
                sizes.push(self.low.saturating_add(self.step.saturating_mul(steps)));
            }
        }
        let draws = if thorough {
            THOROUGH_RANDOM_SIZES
        } else {
            RANDOM_SIZES
        };
        for _ in 0..draws {
            sizes.push(self.draw(rng));
        }
        self.distinct_inside(sizes)
    }

    /// The work-group sizes above 1, since every size fills groups of 1. There is at least one.
    fn groups_or_assumed(&self, groups: &[u64]) -> Vec<u64> {
        let mut groups = groups.to_vec();
        groups.retain(|&group| group > 1);
        if !groups.is_empty() {
            return groups;
        }
        if self.high >= 2 * ASSUMED_GROUP {
            vec![ASSUMED_GROUP]
        } else {
            vec![SMALL_ASSUMED_GROUP]
        }
    }

    /// The ends of the range, the edge of one work-group, a few primes, and the sizes next to the
    /// ends. They lead the list because only its first few are paired with other parameters' sizes.
    fn likeliest(&self, group: u64) -> Vec<u64> {
        let Self { low, high, step } = *self;
        let mut sizes = vec![low, high];
        sizes.extend(self.around(group));
        sizes.extend([
            prime_up_to(low + 6),
            prime_up_to(group.saturating_mul(5) / 2),
            low + step,
            prime_up_to(high),
            high.saturating_sub(step),
            low + 2 * step,
        ]);
        sizes
    }

    /// Adds the sizes around the first few multiples of `group`, and around the first and the last
    /// multiple in the range.
    fn add_group_edges(&self, sizes: &mut Vec<u64>, group: u64, thorough: bool) {
        let multiples = if thorough {
            THOROUGH_GROUP_MULTIPLES
        } else {
            GROUP_MULTIPLES
        };
        for multiple in 1..=multiples {
            sizes.extend(self.around(group.saturating_mul(multiple).min(self.high)));
        }
        sizes.extend(self.around(self.low.next_multiple_of(group)));
        sizes.extend(self.around(self.high / group * group));
    }

    /// Adds the sizes around each power of two from 4 up.
    fn add_powers_of_two(&self, sizes: &mut Vec<u64>) {
        for exponent in 2..i64::BITS - 1 {
            let power = 1 << exponent;
            if power > self.high + 1 {
                break;
            }
            sizes.extend(self.around(power));
        }
    }

    /// The multiple of `step` at or below `size`, between the next one and the one before.
    pub fn around(&self, size: u64) -> [u64; 3] {
        let multiple = size / self.step * self.step;
        [
            multiple + self.step,
            multiple,
            multiple.saturating_sub(self.step),
        ]
    }

    /// A random number in the range, for which every order of magnitude is as likely.
    fn draw(&self, rng: &mut Rng) -> u64 {
        let width = self.high - self.low;
        let magnitudes = u64::from(width.max(1).ilog2()) + 1;
        let reach = width >> rng.below(magnitudes);
        self.low + rng.below(reach + 1)
    }

    /// The candidates that lie in the range, rounded up to `step`, in order and without repeats.
    fn distinct_inside(&self, candidates: Vec<u64>) -> Vec<u64> {
        let mut sizes = Vec::new();
        for candidate in candidates {
            if candidate < self.low || candidate > self.high {
                continue;
            }
            let size = self.fit(candidate);
            if !sizes.contains(&size) {
                sizes.push(size);
            }
        }
        sizes
    }
}

/// The greatest prime up to `limit`. Above 2^32 it may only be free of small factors.
fn prime_up_to(limit: u64) -> u64 {
    for candidate in (2..=limit).rev() {
        if !has_small_factor(candidate) {
            return candidate;
        }
    }
    limit
}

fn has_small_factor(number: u64) -> bool {
    let last = number.isqrt().min(LARGEST_FACTOR);
    (2..=last).any(|factor| number.is_multiple_of(factor))
}
