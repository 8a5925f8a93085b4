//! The corner cases that every test gets, whatever `assume` and the budget left of its planned
//! ones.
//!
//! They are made from the cases that have passed, because only those show which sizes are possible.

use super::cases::{CaseId, Padding, PlannedCase};
use super::further::Survey;
use super::pattern::Pattern;
use super::shaped::{SMALL_ROUNDS, small_part};
use super::space::{Space, medium_sizes, volume};
use super::values::Values;
use super::{Aspect, Choice};
use std::cmp::Reverse;

// These cases count their rounds from here, as no others do.
const MISSED_CORNER: u32 = 6 << 16;
const LARGE_CORNER: u32 = 7 << 16;
const LARGE_LAYOUT: u32 = 8 << 16;
const FAR_OFFSET: u32 = 9 << 16;

/// How many data sets of a pattern a lone random value gets, since each shows it only once.
const SCALAR_ROUNDS: u32 = 4;

impl CaseId {
    /// Whether the case takes data to an extreme at which a test's bounds, chosen for ordinary
    /// data, may leave too little room for rounding.
    pub fn strains_bounds(&self) -> bool {
        self.pattern.is_crowded()
            || self.pattern == Pattern::Small
            || matches!(self.round, MISSED_CORNER | LARGE_CORNER)
    }

    /// Whether the case is for a kernel's fast path, which may look at its buffers' addresses.
    pub fn wants_aligned_buffers(&self) -> bool {
        self.round == LARGE_LAYOUT
    }
}

/// The sizes that have passed and are nearest to the medium ones, from above if possible.
pub fn medium_substitute(space: &Space, passed: &[CaseId]) -> Option<Vec<u64>> {
    let medium = volume(&medium_sizes(space)[0]);
    let smallest_size = |case: &CaseId| case.sizes.iter().copied().min();
    // A row in which one size is 1 would leave that axis without any data to compare.
    let nearest = passed.iter().min_by_key(|case| {
        (
            case.volume() < medium,
            smallest_size(case) <= Some(1),
            case.volume().abs_diff(medium),
        )
    });
    nearest.map(|case| case.sizes.clone())
}

/// Each corner of the data that has not passed at a medium size or above.
pub fn missed_corners(space: &Space, survey: &Survey, passed: &[CaseId]) -> Vec<PlannedCase> {
    let sizes = survey.medium(space);
    let largest = passed.iter().map(CaseId::volume).max().unwrap_or(0);
    let wanted = volume(&sizes).min(largest);
    let is_missed = |pattern: &Pattern| {
        !passed
            .iter()
            .any(|case| case.pattern == *pattern && case.volume() >= wanted)
    };
    let case = |pattern: Pattern| PlannedCase {
        id: CaseId::new(&sizes, pattern, MISSED_CORNER),
        essential: !pattern.is_refinement(),
    };
    Pattern::CORNERS
        .into_iter()
        .filter(is_missed)
        .map(case)
        .collect()
}

/// Small floats and awkward integers, where a domain has room for them.
pub fn narrow_corners(space: &Space, survey: &Survey) -> Vec<PlannedCase> {
    /// Uniform data soon meets every value of a range that is no wider than this.
    const NARROW_RANGE: i128 = 16;
    let domains = survey.domains();
    let sizes = survey.medium(space);
    let case = |pattern, round| PlannedCase {
        id: CaseId::new(&sizes, pattern, round),
        essential: round == 0,
    };
    let mut cases = Vec::new();
    for round in 0..SMALL_ROUNDS {
        if domains
            .iter()
            .any(|&(scalar, values, _)| small_part(scalar, values, round).is_some())
        {
            cases.push(case(Pattern::Small, round));
        }
    }
    let is_wide =
        |values| matches!(values, Values::Integers { low, high } if high - low > NARROW_RANGE);
    if domains.iter().any(|&(_, values, _)| is_wide(values)) {
        for round in 0..if space.random_scalars {
            SCALAR_ROUNDS
        } else {
            2
        } {
            cases.extend([case(Pattern::Powers, round), case(Pattern::Halves, round)]);
        }
    }
    cases
}

/// The cases whose arguments are to be put into their buffers. Each runs first without constants,
/// which shows what its arguments are.
pub fn equal_cases(space: &Space, survey: &Survey) -> Vec<PlannedCase> {
    let sizes = survey.medium(space);
    let rounds = if space.random_scalars {
        SCALAR_ROUNDS
    } else {
        1
    };
    let case = |round| PlannedCase {
        id: CaseId::new(&sizes, Pattern::Equal, round),
        essential: round == 0,
    };
    (0..rounds).map(case).collect()
}

/// The ends of the data's ranges at the largest sizes that have passed, where sums overflow. Then
/// dense and aligned layouts there, for which kernels have fast paths.
pub fn large_corners(space: &Space, survey: &Survey, passed: &[CaseId]) -> Vec<CaseId> {
    let Some(largest) = passed.iter().max_by_key(|case| case.volume()) else {
        return Vec::new();
    };
    let mut rows = vec![&largest.sizes];
    for axis in 0..space.ranges.len() {
        let longest = passed
            .iter()
            .max_by_key(|case| (case.sizes[axis], Reverse(case.volume())));
        rows.extend(
            longest
                .map(|case| &case.sizes)
                .filter(|sizes| sizes[axis] > largest.sizes[axis]),
        );
    }
    let mut cases = Vec::new();
    if space.random {
        for sizes in rows.into_iter().rev() {
            for pattern in [Pattern::Highest, Pattern::Lowest] {
                if !passed
                    .iter()
                    .any(|case| (case.pattern, &case.sizes) == (pattern, sizes))
                {
                    cases.push(CaseId::new(sizes, pattern, LARGE_CORNER));
                }
            }
        }
    }
    if survey.has_layouts {
        let round_sizes = space
            .ranges
            .iter()
            .zip(&largest.sizes)
            .map(|(range, &size)| range.fit(round_below(size)));
        let round_sizes: Vec<u64> = round_sizes.collect();
        for (sizes, padding) in [
            (&round_sizes, Padding::None),
            (&round_sizes, Padding::Aligned),
            (&largest.sizes, Padding::None),
        ] {
            cases.push(CaseId {
                layouts: vec![padding],
                ..CaseId::new(sizes, Pattern::Uniform, LARGE_LAYOUT)
            });
        }
    }
    cases
}

/// A case for each far offset of each tensor that may have one. `choices` are those of any case of
/// the test.
pub fn far_offsets(space: &Space, survey: &Survey, choices: &[Choice]) -> Vec<CaseId> {
    let offsets = (0..choices.len()).filter(|&position| choices[position].aspect == Aspect::Offset);
    let case = |position: usize, far| CaseId {
        layouts: (0..choices.len())
            .map(|other| {
                if other == position {
                    far
                } else {
                    Padding::None
                }
            })
            .collect(),
        ..CaseId::new(&survey.medium(space), Pattern::Uniform, FAR_OFFSET)
    };
    offsets
        .flat_map(|position| Padding::FAR.map(|far| case(position, far)))
        .collect()
}

/// The greatest number up to `size` that usual tiles divide.
fn round_below(size: u64) -> u64 {
    const LARGEST_TILE: u64 = 256;
    let tile = 1 << size.clamp(1, LARGEST_TILE).ilog2();
    size / tile * tile
}
