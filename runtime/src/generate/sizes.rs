//! The awkward values of one `#[sizes]` range.

use super::domain::Span;
use super::rng::Rng;
use crate::data::Number;

/// The multiples of `step` from `low` to `high`, both of which are multiples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizeRange {
    pub low: u64,
    pub high: u64,
    pub step: u64,
}

impl SizeRange {
    /// `None` if the range holds no multiple of `step`.
    pub fn new(span: Span, step: i128) -> Result<Option<Self>, &'static str> {
        let (Some(Number::Int(start)), Some(Number::Int(end))) =
            (span.start.or(Some(Number::Int(0))), span.end)
        else {
            return Err("needs a range of integers with an upper end, such as `1..=4096`");
        };
        if start < 0 || end > i64::MAX.into() {
            return Err("needs a range between 0 and 2^63");
        }
        if step < 1 {
            return Err("needs a `step` of at least 1");
        }
        let low = (start + step - 1) / step * step;
        let high = (end - i128::from(!span.inclusive)).div_euclid(step) * step;
        Ok((low <= high).then_some(Self {
            low: low as u64,
            high: high as u64,
            step: step as u64,
        }))
    }

    /// The least member that is at least `size`, or else the greatest.
    pub fn fit(&self, size: u64) -> u64 {
        size.clamp(self.low, self.high).next_multiple_of(self.step)
    }

    /// The members worth trying, the most telling first. `groups` are the launch's local sizes.
    pub fn awkward(&self, groups: &[u64], thorough: bool, rng: &mut Rng) -> Vec<u64> {
        let (low, high, step) = (self.low, self.high, self.step);
        let around = |size: u64| {
            let multiple = size / step * step;
            [multiple + step, multiple, multiple.saturating_sub(step)]
        };
        let mut groups: Vec<u64> = groups.iter().copied().filter(|&group| group > 1).collect();
        if groups.is_empty() {
            groups.push(if high >= 128 { 64 } else { 8 });
        }
        let mut sizes = vec![low, high];
        sizes.extend(around(groups[0]));
        sizes.extend([
            prime_up_to(low + 6),
            prime_up_to(groups[0].saturating_mul(5) / 2),
            low + step,
        ]);
        sizes.extend([prime_up_to(high), high.saturating_sub(step), low + 2 * step]);
        for group in groups {
            let multiples = if thorough { 1..=16 } else { 1..=3 };
            sizes.extend(
                multiples.flat_map(|multiple| around(group.saturating_mul(multiple).min(high))),
            );
            sizes.extend(
                around(low.next_multiple_of(group))
                    .into_iter()
                    .chain(around(high / group * group)),
            );
        }
        sizes.extend(
            (2..63)
                .map(|power| 1 << power)
                .take_while(|&power| power <= high + 1)
                .flat_map(around),
        );
        sizes.extend([13, 37, 97, 100, 251, 1000, 1009, 10_007, 100_003]);
        if thorough {
            sizes.extend((0..=130).map(|i| low.saturating_add(step.saturating_mul(i))));
        }
        for _ in 0..if thorough { 150 } else { 4 } {
            // Every order of magnitude is as likely.
            let width = (high - low) >> rng.below(u64::from((high - low).max(1).ilog2()) + 1);
            sizes.push(low + rng.below(width + 1));
        }
        let mut distinct = Vec::new();
        for size in sizes
            .into_iter()
            .filter(|size| (low..=high).contains(size))
            .map(|size| self.fit(size))
        {
            if !distinct.contains(&size) {
                distinct.push(size);
            }
        }
        distinct
    }
}

/// The greatest prime up to `limit`. Above 2^32 it may only be free of small factors.
fn prime_up_to(limit: u64) -> u64 {
    let is_prime = |n: &u64| (2..=n.isqrt().min(1 << 16)).all(|factor| !n.is_multiple_of(factor));
    (2..=limit).rev().find(is_prime).unwrap_or(limit)
}
