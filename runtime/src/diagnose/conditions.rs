//! What can differ between two runs of one case without changing a correct kernel's result.

use super::poison::Poison;
use crate::source::BuildVariant;

/// Which guard page a buffer lies against, on a device that has guard pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Its last element touches the page after it, so its start may be aligned for one element
    /// only.
    Tight,
    /// It ends as near to that page as the alignment that OpenCL promises allows.
    Aligned,
    /// Its first element touches the page before it.
    Front,
}

/// What the launches of a test so far have had the chance to get wrong.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hazards {
    /// Whether one work-item may have used memory that another wrote.
    pub shared_writes: bool,
    /// Whether a kernel may have called `mul24` or `mad24`.
    pub narrow_products: bool,
    /// Whether a kernel may have reached a vector through a pointer that is not aligned for it.
    pub misalignment: bool,
    /// Whether a result may depend on several elements of one buffer.
    pub mixes_elements: bool,
}

/// How one run of a case is prepared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conditions {
    pub poison: Poison,
    /// What lies between the elements of tensors.
    pub gaps: Poison,
    /// The position of a tensor that has the second poison there instead.
    pub other_gap_poison: Option<usize>,
    pub placement: Placement,
    pub build_variant: BuildVariant,
}

impl Conditions {
    /// The conditions of a case's first run.
    pub fn first(placement: Placement) -> Self {
        Self {
            poison: Poison::First,
            gaps: Poison::Between,
            other_gap_poison: None,
            placement,
            build_variant: BuildVariant::AsWritten,
        }
    }

    pub fn with_poison(self, poison: Poison) -> Self {
        Self { poison, ..self }
    }

    pub fn with_build_variant(self, build_variant: BuildVariant) -> Self {
        Self {
            build_variant,
            ..self
        }
    }

    pub fn gaps_of(self, position: usize) -> Poison {
        if self.other_gap_poison == Some(position) {
            Poison::Second
        } else {
            self.gaps
        }
    }

    pub fn with_placement(self, placement: Placement) -> Self {
        Self { placement, ..self }
    }
}
