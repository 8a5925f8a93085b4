//! The cases that follow the planned ones, once a test has shown what it draws and what its kernels
//! say.

use super::cases::{CaseId, Padding};
use super::constant::{Constant, NEIGHBOURS};
use super::domain::Draw;
use super::pattern::Pattern;
use super::shaped::{Crowd, LONGEST_ORDERING, crowd, orderings};
use super::space::{Effort, Space, medium_sizes, small_sizes};
use super::values::Values;
use crate::data::Scalar;

// How many of a kernel's constants are tried as values, and how many as sizes of each axis.
const CONSTANTS_AS_VALUES: usize = 64;
const CONSTANTS_AS_SIZES: usize = 12;
/// A thorough run multiplies both by this, and one of reduced effort divides both by it.
const EFFORT_FACTOR: usize = 4;

// Uniform data counts its rounds from these, as no planned case does.
const UNIFORM_AT_CONSTANTS: u32 = 4 << 16;
const UNIFORM_FOR_LAYOUTS: u32 = 5 << 16;

/// What the planned cases have shown of a test.
#[derive(Default)]
pub struct Survey {
    /// The draws of its last case.
    pub draws: Vec<Draw>,
    /// The constants of its kernels, those likeliest to matter first.
    pub constants: Vec<Constant>,
    /// Whether a result may depend on several elements of one buffer.
    pub mixes_elements: bool,
    /// Whether it has a tensor whose layout varies.
    pub has_layouts: bool,
    /// The sizes that stand in for the medium ones, if `assume` rejects those.
    pub medium_substitute: Option<Vec<u64>>,
    /// Whether its reference can show how much of an error is due to the data.
    pub measures_conditioning: bool,
}

/// Whether a further case is only there for its sizes.
pub fn is_about_sizes(case: &CaseId) -> bool {
    case.pattern == Pattern::Uniform && case.round == UNIFORM_AT_CONSTANTS
}

/// A type of scalar that is drawn, with its values and how many of them its parameter has.
pub(super) type Drawn = (Scalar, Values, usize);

impl Survey {
    /// The sizes at which data with a shape is tried.
    pub(super) fn medium(&self, space: &Space) -> Vec<u64> {
        self.medium_substitute
            .clone()
            .unwrap_or_else(|| medium_sizes(space).swap_remove(0))
    }

    /// The distinct kinds of scalar that the test draws.
    pub(super) fn domains(&self) -> Vec<Drawn> {
        let mut domains = Vec::new();
        for draw in &self.draws {
            for leaf in &draw.layout.leaves {
                if let Ok(values) = draw.domain_of(leaf).resolve(leaf.scalar)
                    && !domains.contains(&(leaf.scalar, values, draw.len))
                {
                    domains.push((leaf.scalar, values, draw.len));
                }
            }
        }
        domains
    }
}

/// Data with a shape, and then the values and the sizes of the kernels' constants.
pub fn further_cases(space: &Space, effort: Effort, survey: &Survey) -> Vec<CaseId> {
    let medium = survey.medium(space);
    let domains = survey.domains();
    let mut cases = Vec::new();
    if survey.has_layouts {
        add_layouts(&mut cases, &medium);
    }
    if !survey.draws.is_empty() {
        add_crowds(&mut cases, &medium, survey, &domains);
        add_constant_values(&mut cases, &medium, effort, &survey.constants, &domains);
    }
    add_constant_sizes(&mut cases, space, effort, &survey.constants);
    if survey.mixes_elements && survey.draws.iter().any(|draw| draw.len > 1) {
        add_orderings(&mut cases, space, effort);
    }
    cases
}

/// `count`, scaled by [`EFFORT_FACTOR`] for this effort.
fn scaled(count: usize, effort: Effort) -> usize {
    let count = if effort.thorough {
        count * EFFORT_FACTOR
    } else {
        count
    };
    if effort.reduced {
        count / EFFORT_FACTOR
    } else {
        count
    }
}

/// Adds a case in which every tensor is dense, one in which everything is padded, and a few
/// mixtures. A test with few other cases would not meet them by chance.
fn add_layouts(cases: &mut Vec<CaseId>, sizes: &[u64]) {
    const MIXTURES: u32 = 8;
    let case = |round| CaseId::new(sizes, Pattern::Uniform, UNIFORM_FOR_LAYOUTS | round);
    for padding in [Padding::None, Padding::Drawn] {
        cases.push(CaseId {
            layouts: vec![padding],
            ..case(0)
        });
    }
    cases.extend((1..=MIXTURES).map(case));
}

fn add_crowds(cases: &mut Vec<CaseId>, sizes: &[u64], survey: &Survey, domains: &[Drawn]) {
    let mut patterns = vec![Pattern::NearHighest, Pattern::NearLowest];
    let has_room = |&(scalar, values, _): &_| !crowd(Crowd::Cluster, scalar, values, 0).is_empty();
    if domains.iter().any(has_room) {
        patterns.push(Pattern::Cluster);
    }
    // In a tight crowd, even a correct kernel may be far off.
    let rounds = if survey.mixes_elements && survey.measures_conditioning {
        2
    } else {
        1
    };
    for round in 0..rounds {
        for &pattern in &patterns {
            cases.push(CaseId::new(sizes, pattern, round));
        }
    }
}

/// One case for each constant that some parameter can hold, together with the next such constant.
fn add_constant_values(
    cases: &mut Vec<CaseId>,
    sizes: &[u64],
    effort: Effort,
    constants: &[Constant],
    domains: &[Drawn],
) {
    let mut usable = Vec::new();
    for &constant in constants {
        let mut rounds = 0;
        for &(scalar, values, len) in domains {
            let neighbours = constant.neighbours(scalar, values).len();
            // A parameter that is too short for all the neighbours meets them in turn.
            rounds = rounds.max(if len < NEIGHBOURS {
                neighbours
            } else {
                neighbours.min(1)
            });
        }
        if rounds > 0 {
            usable.push((constant, rounds as u32));
        }
        if usable.len() == scaled(CONSTANTS_AS_VALUES, effort) {
            break;
        }
    }
    for (position, &(_, rounds)) in usable.iter().enumerate() {
        let constants: Vec<Constant> = usable[position..]
            .iter()
            .take(2)
            .map(|&(constant, _)| constant)
            .collect();
        for round in 0..rounds {
            cases.push(CaseId {
                constants: constants.clone(),
                ..CaseId::new(sizes, Pattern::Constants, round)
            });
        }
    }
}

/// The sizes at and beside each constant and its double: on one axis at a time, and on all at once.
fn add_constant_sizes(
    cases: &mut Vec<CaseId>,
    space: &Space,
    effort: Effort,
    constants: &[Constant],
) {
    let mut rows: Vec<Vec<u64>> = Vec::new();
    for (axis, range) in space.ranges.iter().enumerate() {
        let mut inside = Vec::new();
        for constant in constants {
            if let &Constant::Whole(size) = constant
                && size > 2
                && (range.low..=range.high).contains(&size)
            {
                inside.push(size);
            }
        }
        inside.truncate(scaled(CONSTANTS_AS_SIZES, effort));
        for (turn, constant) in inside.into_iter().enumerate() {
            for size in range
                .around(constant)
                .into_iter()
                .chain(range.around(2 * constant))
            {
                let mut row = small_sizes(space, turn);
                row[axis] = range.fit(size);
                rows.push(row);
            }
            if space.ranges.len() > 1 {
                for size in [constant, constant + 1] {
                    rows.push(space.ranges.iter().map(|range| range.fit(size)).collect());
                }
            }
        }
    }
    let first = cases.len();
    for row in rows {
        if cases[first..].iter().all(|case| case.sizes != row) {
            cases.push(CaseId::new(&row, Pattern::Uniform, UNIFORM_AT_CONSTANTS));
        }
    }
    cases[first..].sort_by_key(CaseId::volume);
}

/// Every pattern of ties among two, three and four elements, along each axis in turn.
fn add_orderings(cases: &mut Vec<CaseId>, space: &Space, effort: Effort) {
    let is_brief = !effort.thorough && (effort.reduced || space.ranges.len() > 1);
    for len in 2..=LONGEST_ORDERING - u32::from(is_brief) {
        for axis in 0..space.ranges.len().max(1) {
            let mut sizes: Vec<u64> = space.ranges.iter().map(|range| range.fit(1)).collect();
            if let Some(range) = space.ranges.get(axis) {
                sizes[axis] = range.fit(len.into());
            }
            for ordering in orderings(len) {
                cases.push(CaseId::new(&sizes, Pattern::Ordering, ordering));
            }
        }
    }
}
