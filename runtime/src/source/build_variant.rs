//! The further builds of a program, in which a CPU behaves more as a GPU may.

use super::expanded::ExpandedSource;
use super::pass::{CoarseMath, NarrowProducts, Pass, STAND_INS};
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
    /// The program is not optimised, so a vector is loaded by an instruction that needs it to be
    /// aligned.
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

const IDS: [&str; 5] = [
    "group_id",
    "local_id",
    "global_id",
    "local_linear_id",
    "global_linear_id",
];

/// Built-ins with these in their names go by the ids that the driver itself gives within a group.
const BOUND_TO_LOCAL_IDS: [&str; 3] = ["sub_group", "work_group_scan", "work_group_broadcast"];

pub struct ReversedIds {
    /// Whether the work-items of a group change places, and not only the groups.
    within_groups: bool,
}

impl ReversedIds {
    /// `has_collectives` says whether the device has sub-groups or work-group functions.
    pub fn new(expanded: &ExpandedSource, has_collectives: bool) -> Self {
        let may_call_one = !expanded.self_contained
            || BOUND_TO_LOCAL_IDS
                .iter()
                .any(|name| expanded.text.contains(name));
        Self {
            within_groups: !(has_collectives && may_call_one),
        }
    }
}

impl Pass for ReversedIds {
    fn prelude(&self, _program: &str) -> String {
        let mut prelude = STAND_INS.to_owned();
        if self.within_groups {
            prelude += "#define KT_WITHIN_GROUPS\n";
        }
        prelude += include_str!("reversed.cl");
        for id in IDS {
            prelude += &format!("#undef get_{id}\n#define get_{id} kt_{id}\n");
        }
        prelude
    }
}
