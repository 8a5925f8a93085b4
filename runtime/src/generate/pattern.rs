//! The kinds of data set that a test is given.

use serde::{Deserialize, Serialize};

/// Which corner of its domain a data set comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Pattern {
    Uniform,
    Zeros,
    Specials,
    Highest,
    Lowest,
    Negative,
    Positive,
    Ties,
    /// Each parameter takes a pattern of its own.
    Mixed,
}

impl Pattern {
    pub const CORNERS: [Self; 7] = [
        Self::Zeros,
        Self::Specials,
        Self::Highest,
        Self::Lowest,
        Self::Negative,
        Self::Positive,
        Self::Ties,
    ];

    /// The two ends of a domain are each of one sign and all ties too, only with less variety.
    pub fn is_refinement(self) -> bool {
        matches!(self, Self::Negative | Self::Positive | Self::Ties)
    }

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
        }
    }
}
