//! The further builds of a program, in which a CPU behaves more as a GPU may.

use super::pass::Pass;
use super::worst_case::{CoarseMath, NarrowProducts};
use serde::{Deserialize, Serialize};

/// Which build of its program a kernel is taken from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BuildVariant {
    #[default]
    AsWritten,
    /// `mul24` and `mad24` are as narrow as a GPU's.
    Narrowed,
    /// As `Narrowed`, and the work-items run in another order.
    Reversed,
    /// It is not optimised, so a vector is loaded by an instruction that needs it to be aligned.
    Unoptimised,
}

impl BuildVariant {
    /// The edits that this variant makes to a program, but for reversing its ids, which depends on
    /// the text. Under `worst_case_builtins`, every variant is narrow and coarse.
    pub fn passes<'a>(self, worst_case_builtins: bool) -> Vec<&'a dyn Pass> {
        match self {
            _ if worst_case_builtins => vec![&CoarseMath, &NarrowProducts],
            Self::Narrowed | Self::Reversed => vec![&NarrowProducts],
            Self::AsWritten | Self::Unoptimised => Vec::new(),
        }
    }
}
