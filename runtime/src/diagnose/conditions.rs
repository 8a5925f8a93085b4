//! What can differ between two runs of one case without changing a correct kernel's result.

use super::poison::Poison;

/// Which guard page a buffer lies against, on a device that has guard pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Its last element touches the page after it, so its start may be aligned for one element only.
    Tight,
    /// It ends as near to that page as the alignment that OpenCL promises allows.
    Aligned,
    /// Its first element touches the page before it.
    Front,
}

/// How one run of a case is prepared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conditions {
    pub poison: Poison,
    pub placement: Placement,
}

impl Conditions {
    /// The conditions of a case's first run.
    pub fn first(placement: Placement) -> Self {
        Self {
            poison: Poison::First,
            placement,
        }
    }

    pub fn with_poison(self, poison: Poison) -> Self {
        Self { poison, ..self }
    }

    pub fn with_placement(self, placement: Placement) -> Self {
        Self { placement, ..self }
    }
}
