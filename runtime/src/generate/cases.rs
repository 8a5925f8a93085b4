//! Which combinations of sizes and data a test tries, and in which order.

use super::{Pattern, Rng, SizeRange};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// One case of a test: a value for each `#[sizes]` parameter, and a data set.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CaseId {
    pub sizes: Vec<u64>,
    pub pattern: Pattern,
    /// Tells apart data sets of one pattern.
    pub round: u32,
}

impl CaseId {
    /// The product of the sizes: a first guess at how much work the case is.
    pub fn volume(&self) -> u64 {
        volume(&self.sizes)
    }
}

fn volume(sizes: &[u64]) -> u64 {
    sizes
        .iter()
        .fold(1, |volume, &size| volume.saturating_mul(size.max(1)))
}

/// How widely a test is explored. Work is counted in elements or work-items, not in seconds, so
/// that the same cases run on every machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    pub thorough: bool,
    /// For a simulator, and for results that are kept: snapshots and those of other devices.
    pub reduced: bool,
}

impl Effort {
    /// Once a test has done this much work, only its essential cases still run.
    pub fn budget(self) -> u64 {
        1 << (if self.reduced { 17 } else { 23 } + if self.thorough { 4 } else { 0 })
    }

    /// Cases above this are left out, unless a test has no smaller one.
    pub fn largest_case(self) -> u64 {
        match (self.reduced, self.thorough) {
            (true, false) => 1 << 16,
            (true, true) => 1 << 19,
            (false, _) => u64::MAX,
        }
    }
}

/// What can vary between the cases of a test.
#[derive(Clone, Debug, Default)]
pub struct Space {
    pub ranges: Vec<SizeRange>,
    /// The local sizes that the test fixes.
    pub groups: Vec<u64>,
    pub random: bool,
    /// A lone random value needs many data sets to see much of its domain.
    pub random_scalars: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlannedCase {
    pub point: CaseId,
    /// It runs even when the budget is spent.
    pub essential: bool,
}

/// Every case, the smallest first, so that the first failure is already a small one.
pub fn plan_cases(space: &Space, effort: Effort, seed: u64) -> Vec<PlannedCase> {
    let mut cases = Vec::new();
    let mut add = |sizes: &[u64], pattern, round, essential| {
        cases.push(PlannedCase {
            point: CaseId {
                sizes: sizes.to_vec(),
                pattern,
                round,
            },
            essential,
        });
    };
    for (round, (sizes, essential)) in size_rows(space, effort, seed).iter().enumerate() {
        add(sizes, Pattern::Uniform, round as u32, *essential);
    }
    if space.random {
        let mut rows = medium_sizes(space);
        rows.insert(0, space.ranges.iter().map(|range| range.fit(1)).collect());
        rows.dedup();
        if effort.reduced && rows.len() > 1 {
            rows = vec![rows.swap_remove(1)];
        }
        let repeats = if effort.thorough { 8 } else { 1 };
        for (round, sizes) in rows.iter().cycle().take(repeats * rows.len()).enumerate() {
            Pattern::CORNERS
                .into_iter()
                .for_each(|pattern| add(sizes, pattern, round as u32, false));
            if round > 0 {
                add(sizes, Pattern::Mixed, round as u32, false);
                add(sizes, Pattern::Uniform, 1 << 16 | round as u32, false);
            }
        }
        let sizes = &rows[rows.len() / 2];
        for round in 1..if space.random_scalars {
            12 * repeats as u32
        } else {
            0
        } {
            add(sizes, Pattern::Specials, round, false);
            add(sizes, Pattern::Uniform, 2 << 16 | round, false);
        }
    }
    cases.sort_by_key(|case| case.point.volume());
    cases
}

/// Sizes that are cheap, yet large and irregular enough to show a pattern. The corners of the data
/// are tried at these, and hints are drawn from them.
pub fn medium_sizes(space: &Space) -> Vec<Vec<u64>> {
    let group = space.groups.first().copied().unwrap_or(64).clamp(8, 256);
    let targets = match space.ranges.len() {
        1 => [vec![group + 3], vec![4 * group + 7]],
        2 => [vec![11, 19], vec![37, 21]],
        _ => [vec![5, 11, 7], vec![19, 9, 13]],
    };
    let fitted = |targets: Vec<u64>| {
        space
            .ranges
            .iter()
            .zip(targets.iter().cycle())
            .map(|(range, &size)| range.fit(size))
            .collect()
    };
    let mut rows = targets.map(fitted).to_vec();
    rows.dedup();
    rows
}

/// Combinations of sizes, each with whether it is essential.
fn size_rows(space: &Space, effort: Effort, seed: u64) -> Vec<(Vec<u64>, bool)> {
    let mut rng = Rng::new(seed);
    let awkward = |(axis, range): (usize, &SizeRange)| {
        let mut groups = space.groups.clone();
        groups.rotate_left(axis % space.groups.len().max(1));
        range.awkward(&groups, effort.thorough, &mut rng)
    };
    let axes: Vec<Vec<u64>> = space.ranges.iter().enumerate().map(awkward).collect();
    let lows: Vec<u64> = space.ranges.iter().map(|range| range.low).collect();
    let highs: Vec<u64> = space.ranges.iter().map(|range| range.high).collect();
    let mut rows = vec![(lows, true)];
    if axes.len() > 1 && volume(&highs) <= 2 * effort.budget() {
        rows.push((highs.clone(), true));
    }

    // Each awkward size once, beside small partners.
    for (axis, sizes) in axes.iter().enumerate() {
        for (turn, &size) in sizes.iter().enumerate() {
            let partner = |(other, range): (usize, &SizeRange)| match other == axis {
                true => size,
                false => range.fit([3, 2, 5][(turn + other) % 3]),
            };
            let row: Vec<u64> = space.ranges.iter().enumerate().map(partner).collect();
            // The top of a range is often round, so the size below it matters as much.
            let at_top = size + space.ranges[axis].step >= highs[axis];
            rows.push((row, at_top));
        }
    }

    // Every pair of the most telling sizes: with a prime number of levels, the rows
    // `i + axis * j` form an orthogonal array.
    if axes.len() > 1 {
        let levels = if effort.thorough {
            17
        } else if axes.len() > 7 {
            11
        } else {
            7
        };
        for (i, j) in (0..levels).flat_map(|i| (0..levels).map(move |j| (i, j))) {
            let level =
                |(axis, sizes): (usize, &Vec<u64>)| sizes[(i + axis * j) % levels % sizes.len()];
            let row: Vec<u64> = axes.iter().enumerate().map(level).collect();
            if volume(&row) <= effort.budget() {
                rows.push((row, false));
            }
        }
    }
    rows.sort_by_key(|(_, essential)| !essential);
    let mut seen = BTreeSet::new();
    rows.retain(|(row, _)| seen.insert(row.clone()));
    rows
}
