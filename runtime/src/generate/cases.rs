//! Which combinations of sizes and data a test tries, and in which order.

use super::constant::Constant;
use super::domain::Draw;
use super::pattern::Pattern;
use super::space::small_sizes;
use super::space::{Effort, Space, large_rows, medium_sizes, size_rows, volume};
use serde::{Deserialize, Serialize};

/// How many times a thorough run goes through the corners, each time with new data.
const THOROUGH_REPEATS: usize = 8;

/// How many rounds a lone random value gets in each repeat, to meet its special values in turn.
const SCALAR_ROUNDS: usize = 12;

// Uniform data is planned in several places. The first counts its rounds from zero and the others
// from these, so that no two share a data set.
const UNIFORM_BESIDE_CORNERS: u32 = 1 << 16;
const UNIFORM_FOR_SCALARS: u32 = 2 << 16;
const UNIFORM_FOR_LARGE: u32 = 3 << 16;

/// How far one number of a tensor's layout is from that of a dense one. A choice between yes and
/// no, such as whether an input is absent, is stored as one too: see `Choice::holds`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Padding {
    None,
    /// As little as can be.
    Least,
    /// A small amount that is drawn at random.
    Drawn,
    /// Enough to make an offset or a pitch a multiple of any vector's width.
    Aligned,
    /// An offset past 2^31 bytes. Only the simulator can afford this and the next two.
    Past31Bytes,
    /// An offset past 2^31 elements.
    Past31,
    /// An offset past 2^32 elements.
    Past32,
}

impl Padding {
    pub const FAR: [Self; 3] = [Self::Past31Bytes, Self::Past31, Self::Past32];

    pub fn is_far(self) -> bool {
        Self::FAR.contains(&self)
    }
}

/// One case of a test: a value for each `#[sizes]` parameter, and a data set.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CaseId {
    /// The sizes, in the order of the test's parameters.
    pub sizes: Vec<u64>,
    /// The kind of data.
    pub pattern: Pattern,
    /// A number that tells apart the data sets of one pattern. Cases that are planned for a special
    /// purpose have a number for that purpose in its upper 16 bits. Those numbers are constants
    /// here, in `further.rs` and in `corners.rs`, and no two may be equal.
    pub round: u32,
    /// The constants that [`Pattern::Constants`] and [`Pattern::Equal`] draw values beside.
    pub constants: Vec<Constant>,
    /// The padding of each number of its tensors' layouts, in order. The last stands for any more,
    /// and without any they are left to chance.
    pub layouts: Vec<Padding>,
    /// The source of its random data. Until the case runs, `None` stands for that of its test.
    pub stream: Option<u64>,
}

impl CaseId {
    pub fn new(sizes: &[u64], pattern: Pattern, round: u32) -> Self {
        Self {
            sizes: sizes.to_vec(),
            pattern,
            round,
            constants: Vec::new(),
            layouts: Vec::new(),
            stream: None,
        }
    }

    /// The same case with another kind of data, which takes no constants.
    pub fn with_pattern(&self, pattern: Pattern) -> Self {
        Self {
            pattern,
            constants: Vec::new(),
            ..self.clone()
        }
    }

    /// The data set in words, for the report of a failure.
    pub fn describe_data(&self, draws: &[Draw]) -> String {
        // A domain without both signs ignores the sign that a pattern asks for.
        let is_about_sign = matches!(self.pattern, Pattern::Negative | Pattern::Positive);
        if is_about_sign && !draws.iter().any(Draw::has_both_signs) {
            return Pattern::Uniform.name().to_owned();
        }
        let constants: Vec<String> = self.constants.iter().map(Constant::to_string).collect();
        format!("{} {}", self.pattern.name(), constants.join(" and "))
            .trim_end()
            .to_owned()
    }

    pub fn has_far_offset(&self) -> bool {
        self.layouts.iter().any(|padding| padding.is_far())
    }

    /// The product of the sizes: a first guess at how much work the case is.
    pub fn volume(&self) -> u64 {
        volume(&self.sizes)
    }
}

/// A case that a test will run if its budget allows.
#[derive(Clone, Debug, PartialEq)]
pub struct PlannedCase {
    pub id: CaseId,
    /// Whether it runs even when the budget is spent.
    pub essential: bool,
}

impl PlannedCase {
    fn optional(sizes: &[u64], pattern: Pattern, round: u32) -> Self {
        Self {
            id: CaseId::new(sizes, pattern, round),
            essential: false,
        }
    }
}

/// Every case, the smallest first, so that the first failure is already a small one.
pub fn plan_cases(space: &Space, effort: Effort, seed: u64) -> Vec<PlannedCase> {
    let mut cases = size_cases(space, effort, seed);
    if space.random {
        let rows = corner_sizes(space, effort);
        let repeats = if effort.thorough { THOROUGH_REPEATS } else { 1 };
        add_corner_cases(&mut cases, &rows, repeats);
        if space.random_scalars {
            add_scalar_cases(&mut cases, &rows[rows.len() / 2], repeats);
        }
    }
    cases.sort_by_key(|case| case.id.volume());
    cases
}

/// Ever larger cases in which all the sizes are large together, unless [`plan_cases`] can afford
/// to have them all at their tops.
pub fn large_cases(space: &Space, effort: Effort) -> Vec<CaseId> {
    let mut cases = Vec::new();
    for sizes in large_rows(space, effort) {
        cases.push(CaseId::new(&sizes, Pattern::Uniform, UNIFORM_FOR_LARGE));
    }
    cases
}

/// For a test with three or more sizes: a case for each pair of them, in which those two are at the
/// tops of their ranges and the rest are small.
pub fn pairs_of_tops(space: &Space, effort: Effort) -> Vec<CaseId> {
    let count = space.ranges.len();
    let smallest: Vec<u64> = space.ranges.iter().map(|range| range.fit(1)).collect();
    let mut cases = Vec::new();
    for pair in (0..count)
        .flat_map(|second| (0..second).map(move |first| [first, second]))
        .filter(|_| count > 2)
    {
        let mut rows = [small_sizes(space, 0), smallest.clone()]
            .into_iter()
            .map(|mut sizes| {
                pair.into_iter()
                    .for_each(|axis| sizes[axis] = space.ranges[axis].high);
                CaseId::new(&sizes, Pattern::Uniform, UNIFORM_FOR_LARGE)
            });
        cases.extend(rows.find(|case| case.volume() <= effort.budget().min(effort.largest_case())));
    }
    cases
}

/// One case of uniform data for each combination of sizes.
fn size_cases(space: &Space, effort: Effort, seed: u64) -> Vec<PlannedCase> {
    let mut cases = Vec::new();
    for (round, row) in size_rows(space, effort, seed).into_iter().enumerate() {
        cases.push(PlannedCase {
            id: CaseId::new(&row.sizes, Pattern::Uniform, round as u32),
            essential: row.essential,
        });
    }
    cases
}

/// The sizes at which the corners of the data are tried: the smallest above zero, and the medium
/// ones. Reduced effort keeps only the first that is not the smallest.
fn corner_sizes(space: &Space, effort: Effort) -> Vec<Vec<u64>> {
    let smallest = space.ranges.iter().map(|range| range.fit(1)).collect();
    let mut rows = medium_sizes(space);
    rows.insert(0, smallest);
    rows.dedup();
    if effort.reduced && rows.len() > 1 {
        return vec![rows.swap_remove(1)];
    }
    rows
}

/// Adds every corner of the data at each of `rows`, `repeats` times over.
fn add_corner_cases(cases: &mut Vec<PlannedCase>, rows: &[Vec<u64>], repeats: usize) {
    for turn in 0..repeats * rows.len() {
        let sizes = &rows[turn % rows.len()];
        let round = turn as u32;
        for pattern in Pattern::CORNERS {
            cases.push(PlannedCase::optional(sizes, pattern, round));
        }
        if round > 0 {
            let uniform_round = UNIFORM_BESIDE_CORNERS | round;
            cases.push(PlannedCase::optional(sizes, Pattern::Mixed, round));
            cases.push(PlannedCase::optional(
                sizes,
                Pattern::Uniform,
                uniform_round,
            ));
        }
    }
}

/// Adds more data sets at one size, since each shows a lone random value only once. The corners
/// already include round zero.
fn add_scalar_cases(cases: &mut Vec<PlannedCase>, sizes: &[u64], repeats: usize) {
    for round in 1..(SCALAR_ROUNDS * repeats) as u32 {
        let uniform_round = UNIFORM_FOR_SCALARS | round;
        cases.push(PlannedCase::optional(sizes, Pattern::Specials, round));
        cases.push(PlannedCase::optional(
            sizes,
            Pattern::Uniform,
            uniform_round,
        ));
    }
}
