//! Which combinations of sizes a test tries, and how much work it may do.

use super::rng::Rng;
use super::sizes::SizeRange;
use std::collections::BTreeSet;

/// The work-group size that medium sizes assume where a test fixes none.
const ASSUMED_GROUP: u64 = 64;

// Medium sizes follow the work-group size only within these limits, so that they stay medium.
const SMALLEST_GROUP: u64 = 8;
const LARGEST_GROUP: u64 = 256;

/// What the other parameters take while one goes through its awkward sizes. They differ from each
/// other, so that a kernel that swaps two axes is caught.
const SMALL_SIZES: [u64; 3] = [3, 2, 5];

// How many of each parameter's awkward sizes are paired with those of the others. Each is a prime.
const PAIRED_SIZES: usize = 7;
const PAIRED_SIZES_OF_MANY_AXES: usize = 11;
const PAIRED_SIZES_IF_THOROUGH: usize = 17;

/// What can vary between the cases of a test.
#[derive(Clone, Debug, Default)]
pub struct Space {
    /// The range of each `#[sizes]` parameter. Each is one axis of the space.
    pub ranges: Vec<SizeRange>,
    /// The work-group sizes that the test fixes with `local`.
    pub groups: Vec<u64>,
    /// Whether the test has random data, which makes the corners of the data worth trying.
    pub random: bool,
    /// Whether a random parameter is a lone value, which needs many data sets to cover its domain.
    pub random_scalars: bool,
}

/// One combination of sizes.
pub struct SizeRow {
    /// A size for each axis.
    pub sizes: Vec<u64>,
    /// Whether it is tried even when the test's budget is spent.
    pub essential: bool,
}

/// The product of the sizes, in which a size of zero counts as one.
pub fn volume(sizes: &[u64]) -> u64 {
    let mut volume = 1u64;
    for &size in sizes {
        volume = volume.saturating_mul(size.max(1));
    }
    volume
}

/// Sizes that are cheap, yet large and irregular enough to show where a kernel goes wrong. The
/// corners of the data are tried at these, and hints are drawn from them.
pub fn medium_sizes(space: &Space) -> Vec<Vec<u64>> {
    if space.ranges.is_empty() {
        return vec![Vec::new()];
    }
    let group = space.groups.first().copied().unwrap_or(ASSUMED_GROUP);
    let group = group.clamp(SMALLEST_GROUP, LARGEST_GROUP);
    let targets: [&[u64]; 2] = match space.ranges.len() {
        1 => [&[group + 3], &[4 * group + 7]],
        2 => [&[11, 19], &[37, 21]],
        _ => [&[5, 11, 7], &[19, 9, 13]],
    };
    let mut rows = Vec::new();
    for target in targets {
        let mut sizes = Vec::new();
        for (axis, range) in space.ranges.iter().enumerate() {
            sizes.push(range.fit(target[axis % target.len()]));
        }
        rows.push(sizes);
    }
    rows.dedup();
    rows
}

/// The combinations of sizes to try, each once, with the essential ones first.
pub fn size_rows(space: &Space, effort: Effort, seed: u64) -> Vec<SizeRow> {
    if space.ranges.is_empty() {
        return end_rows(space, effort);
    }
    let awkward = awkward_sizes(space, effort, seed);
    let mut rows = end_rows(space, effort);
    add_single_rows(&mut rows, space, &awkward);
    if awkward.len() > 1 {
        add_pair_rows(&mut rows, &awkward, effort);
    }
    // The sort comes first, so that the essential copy of a repeated row is the one that stays.
    rows.sort_by_key(|row| !row.essential);
    let mut seen = BTreeSet::new();
    rows.retain(|row| seen.insert(row.sizes.clone()));
    rows
}

/// Rows that climb to the whole budget with all axes about equal, as far as their ranges allow.
pub fn large_rows(space: &Space, effort: Effort) -> Vec<Vec<u64>> {
    if space.ranges.len() < 2 {
        return Vec::new();
    }
    let highs: Vec<u64> = space.ranges.iter().map(|range| range.high).collect();
    if volume(&highs) <= effort.largest_case().min(2 * effort.budget()) {
        return Vec::new();
    }
    let mut rows = Vec::new();
    for share in [64, 8, 1] {
        rows.push(balanced_row(space, effort.budget() / share));
    }
    rows.dedup();
    rows
}

/// The largest row of about equal sizes whose volume is at most `limit`, or else the smallest row.
fn balanced_row(space: &Space, limit: u64) -> Vec<u64> {
    let row = |side: u64| {
        let mut sizes = Vec::new();
        for (axis, range) in (0..).zip(&space.ranges) {
            // The sizes are odd and differ, so that a kernel that swaps two axes is caught.
            sizes.push(range.fit((side | 1).saturating_sub(2 * axis)));
        }
        sizes
    };
    let mut side = 0;
    for bit in (0..=limit.ilog2()).rev() {
        if volume(&row(side | 1 << bit)) <= limit {
            side |= 1 << bit;
        }
    }
    row(side)
}

/// The awkward sizes of each axis.
fn awkward_sizes(space: &Space, effort: Effort, seed: u64) -> Vec<Vec<u64>> {
    let mut rng = Rng::new(seed);
    let mut awkward = Vec::new();
    for (axis, range) in space.ranges.iter().enumerate() {
        // The first work-group size counts most, so each axis puts a different one first.
        let mut groups = space.groups.clone();
        groups.rotate_left(axis % space.groups.len().max(1));
        awkward.push(range.awkward(&groups, effort.thorough, &mut rng));
    }
    awkward
}

/// Every axis at its lowest, and every axis at its highest if there are several and that is not
/// far over the budget.
fn end_rows(space: &Space, effort: Effort) -> Vec<SizeRow> {
    let lows: Vec<u64> = space.ranges.iter().map(|range| range.low).collect();
    let highs: Vec<u64> = space.ranges.iter().map(|range| range.high).collect();
    let mut rows = vec![SizeRow {
        sizes: lows,
        essential: true,
    }];
    if highs.len() > 1 && volume(&highs) <= 2 * effort.budget() {
        rows.push(SizeRow {
            sizes: highs,
            essential: true,
        });
    }
    rows
}

/// Adds a row for each awkward size of each axis, in which the other axes are small.
fn add_single_rows(rows: &mut Vec<SizeRow>, space: &Space, awkward: &[Vec<u64>]) {
    for (axis, range) in space.ranges.iter().enumerate() {
        for (turn, &size) in awkward[axis].iter().enumerate() {
            let mut sizes = small_sizes(space, turn);
            sizes[axis] = size;
            // The top of a range is often round, so the size below it matters as much.
            let essential = size + range.step >= range.high;
            rows.push(SizeRow { sizes, essential });
        }
    }
}

/// A small size for each axis. They change places from one `turn` to the next.
pub fn small_sizes(space: &Space, turn: usize) -> Vec<u64> {
    let mut sizes = Vec::with_capacity(space.ranges.len());
    for (axis, range) in space.ranges.iter().enumerate() {
        sizes.push(range.fit(SMALL_SIZES[(turn + axis) % SMALL_SIZES.len()]));
    }
    sizes
}

/// Adds rows in which any two axes take every pair of their first few awkward sizes.
///
/// With a prime number of levels, and no more axes than levels, the positions `i + axis * j` form
/// an orthogonal array. So the number of rows does not grow with the number of axes.
fn add_pair_rows(rows: &mut Vec<SizeRow>, awkward: &[Vec<u64>], effort: Effort) {
    let levels = if effort.thorough {
        PAIRED_SIZES_IF_THOROUGH
    } else if awkward.len() > PAIRED_SIZES {
        PAIRED_SIZES_OF_MANY_AXES
    } else {
        PAIRED_SIZES
    };
    for i in 0..levels {
        for j in 0..levels {
            let mut sizes = Vec::with_capacity(awkward.len());
            for (axis, choices) in awkward.iter().enumerate() {
                let level = (i + axis * j) % levels;
                sizes.push(choices[level % choices.len()]);
            }
            if volume(&sizes) <= effort.budget() {
                rows.push(SizeRow {
                    sizes,
                    essential: false,
                });
            }
        }
    }
}

const USUAL_BUDGET: u64 = 1 << 23;
const REDUCED_BUDGET: u64 = 1 << 17;

/// A thorough run multiplies either budget by this.
const THOROUGH_FACTOR: u64 = 16;

const LARGEST_REDUCED_CASE: u64 = 1 << 16;
const LARGEST_REDUCED_THOROUGH_CASE: u64 = 1 << 19;

/// How widely a test is explored. Work is counted in elements or work-items, not in seconds, so
/// that the same cases run on every machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    /// Whether the run was given `--thorough`.
    pub thorough: bool,
    /// Whether the test must do less, because it runs on a simulator or because its results are
    /// kept, for a snapshot or for a comparison between devices.
    pub reduced: bool,
}

impl Effort {
    /// Once a test has done this much work, only its essential cases still run.
    pub fn budget(self) -> u64 {
        let budget = if self.reduced {
            REDUCED_BUDGET
        } else {
            USUAL_BUDGET
        };
        if self.thorough {
            budget * THOROUGH_FACTOR
        } else {
            budget
        }
    }

    /// Cases with more work than this are left out, unless a test has no smaller one.
    pub fn largest_case(self) -> u64 {
        if !self.reduced {
            u64::MAX
        } else if self.thorough {
            LARGEST_REDUCED_THOROUGH_CASE
        } else {
            LARGEST_REDUCED_CASE
        }
    }
}
