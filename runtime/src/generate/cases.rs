//! Which combinations of sizes and data a test tries, and in which order.

use super::effort::Effort;
use super::pattern::Pattern;
use super::space::{Space, medium_sizes, size_rows, volume};
use serde::{Deserialize, Serialize};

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
