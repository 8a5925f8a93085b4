//! The kinds of data set that a test is given.

use serde::{Deserialize, Serialize};

/// Which values of its domain a data set holds.
///
/// A variant's position goes into the seed of its data, so new variants go at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Pattern {
    /// Values are drawn from the whole domain.
    Uniform,
    /// Every value is zero. A domain without zero gets uniform values instead.
    Zeros,
    /// About half of the values are those that kernels often get wrong, such as NaN or -0.0.
    Specials,
    /// Every value is the greatest of the domain.
    Highest,
    /// Every value is the least of the domain.
    Lowest,
    /// Every value is negative, if the domain has both signs.
    Negative,
    /// Every value is positive, if the domain has both signs.
    Positive,
    /// There are only a few round values, so many are equal.
    Ties,
    /// Each parameter takes a pattern of its own.
    Mixed,
    /// The values differ, and all lie near the greatest of the domain.
    NearHighest,
    /// The values differ, and all lie near the least of the domain.
    NearLowest,
    /// The values differ, and all lie near 1000. A domain that is not far wider gets uniform
    /// values.
    Cluster,
    /// A few values are less than, equal to and greater than each other as the round says.
    Ordering,
    /// About half of the values lie at and beside the constants of the case.
    Constants,
    /// Every float is near zero, and nearer in each round. Other values are uniform.
    Small,
    /// Lone values are uniform, and the constants of the case are those values. About half of the
    /// values in buffers lie at and beside them.
    Equal,
    /// Integers lie just below, at and just above powers of two. Other values are uniform.
    Powers,
    /// The integers of every parameter differ from one number in their high or low half only. Other
    /// values are uniform.
    Halves,
}

impl Pattern {
    /// Every pattern at its own position, with its name in the word of a case.
    pub const NAMED: [(Self, &'static str); 18] = [
        (Self::Uniform, "uniform"),
        (Self::Zeros, "zeros"),
        (Self::Specials, "specials"),
        (Self::Highest, "highest"),
        (Self::Lowest, "lowest"),
        (Self::Negative, "negative"),
        (Self::Positive, "positive"),
        (Self::Ties, "ties"),
        (Self::Mixed, "mixed"),
        (Self::NearHighest, "near-highest"),
        (Self::NearLowest, "near-lowest"),
        (Self::Cluster, "cluster"),
        (Self::Ordering, "ordering"),
        (Self::Constants, "constants"),
        (Self::Small, "small"),
        (Self::Equal, "equal"),
        (Self::Powers, "powers"),
        (Self::Halves, "halves"),
    ];

    /// The corners of the data: the patterns that uniform draws would almost never give.
    pub const CORNERS: [Self; 7] = [
        Self::Zeros,
        Self::Specials,
        Self::Highest,
        Self::Lowest,
        Self::Negative,
        Self::Positive,
        Self::Ties,
    ];

    /// Whether a large case can do without this pattern. `Highest` and `Lowest` already give data
    /// that has one sign and is all ties, so these add only variety.
    pub fn is_refinement(self) -> bool {
        matches!(self, Self::Negative | Self::Positive | Self::Ties)
    }

    /// Whether its values are so close together that a tiny change in one can change a result
    /// greatly.
    pub fn is_crowded(self) -> bool {
        matches!(self, Self::NearHighest | Self::NearLowest | Self::Cluster)
    }

    /// The pattern in words, for the report of a failure.
    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform data",
            Self::Zeros => "all zeros",
            Self::Specials => "special values",
            Self::Highest => "the top of each range",
            Self::Lowest => "the bottom of each range",
            Self::Negative => "negative data",
            Self::Positive => "positive data",
            Self::Ties => "a few round values",
            Self::Mixed => "mixed corners",
            Self::NearHighest => "values that crowd at the top of each range",
            Self::NearLowest => "values that crowd at the bottom of each range",
            Self::Cluster => "values that crowd around 1000",
            Self::Ordering => "one pattern of ties",
            Self::Constants => "values at and beside the kernel's",
            Self::Small => "small values",
            Self::Equal => "values at and beside the arguments'",
            Self::Powers => "integers beside powers of two",
            Self::Halves => "integers that differ in one half",
        }
    }
}
