//! Running a case again on the simulator, under the other choices that the language leaves to a
//! device.

use super::check::{Diagnosis, Rejected, Repeatable};
use super::run::Run;
use crate::backend::{Latitude, USUAL_SUB_GROUP};
use crate::failure::{Failure, Hint, Result};

/// The sizes of sub-group that are tried beside the usual one.
const OTHER_SUB_GROUPS: [usize; 4] = [4, 8, 16, 64];

/// Which differences between devices a case is tried under.
#[derive(Clone, Copy, PartialEq)]
pub enum Latitudes {
    /// The device has only its own way.
    None,
    /// A result is right if it is with fused products, or without.
    EitherRounding,
    /// It must be right with both.
    BothRoundings,
}

impl Diagnosis {
    /// Checks a case that is right under the usual choices.
    pub(super) fn check_latitudes(&self, case: &mut dyn Repeatable, right: &Run) -> Result {
        let mut failure_under =
            |latitude| self.failure_under(right.conditions.with_latitude(latitude), case, right);
        if right.activity.has_free_sub_groups {
            for size in OTHER_SUB_GROUPS {
                if let Some(failure) = failure_under(Latitude::SubGroupsOf(size))? {
                    return Err(caused_by_sub_groups(failure, size, USUAL_SUB_GROUP).into());
                }
            }
        }
        if right.activity.may_fuse
            && self.latitudes == Latitudes::BothRoundings
            && let Some(failure) = failure_under(Latitude::Unfused)?
        {
            return Err(failure
                .hint("it passes only where `a * b + c` is fused, which a device need not do")
                .into());
        }
        Ok(())
    }

    /// The verdict of a wrong case, if another choice makes it right.
    pub(super) fn blame_latitude(
        &self,
        case: &mut dyn Repeatable,
        rejected: &Rejected,
    ) -> Option<Result> {
        if self.latitudes == Latitudes::None {
            return None;
        }
        let Run {
            conditions,
            activity,
            ..
        } = rejected.run;
        let mut is_right_under = |latitude| {
            self.is_right(case, conditions.with_latitude(latitude))
                .unwrap_or(false)
        };
        let failure = rejected.failure.clone();
        let explained = if activity.may_fuse && is_right_under(Latitude::Unfused) {
            if self.latitudes == Latitudes::EitherRounding {
                return Some(Ok(()));
            }
            failure.hint("it passes only where `a * b + c` is not fused, which a device may do")
        } else if !self.investigates {
            return None;
        } else if activity.has_truncated_mul24 && is_right_under(Latitude::WideMul24) {
            failure.hint(Hint::NarrowProducts)
        } else if is_right_under(Latitude::Ascending) {
            failure.caused_by_order()
        } else {
            let mut sizes = OTHER_SUB_GROUPS
                .into_iter()
                .filter(|_| activity.has_free_sub_groups);
            caused_by_sub_groups(
                failure,
                USUAL_SUB_GROUP,
                sizes.find(|&size| is_right_under(Latitude::SubGroupsOf(size)))?,
            )
        };
        Some(Err(explained.into()))
    }
}

fn caused_by_sub_groups(failure: Failure, wrong: usize, right: usize) -> Failure {
    failure.hint(format!(
        "it fails with sub-groups of {wrong}, and passes with {right}; if the kernel is only for those, add \
         `sub_group_size = {right}`"
    ))
}
