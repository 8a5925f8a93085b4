//! The pass that makes a CPU driver run work-items in the opposite order.

use super::expanded::ExpandedSource;
use super::pass::{Pass, STAND_INS};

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
