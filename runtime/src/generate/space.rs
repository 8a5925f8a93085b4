//! Which combinations of sizes a test tries.

use super::effort::Effort;
use super::rng::Rng;
use super::sizes::SizeRange;
use std::collections::BTreeSet;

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

pub fn volume(sizes: &[u64]) -> u64 {
    sizes
        .iter()
        .fold(1, |volume, &size| volume.saturating_mul(size.max(1)))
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
pub fn size_rows(space: &Space, effort: Effort, seed: u64) -> Vec<(Vec<u64>, bool)> {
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
