//! Judging a result by what other devices gave for it.

use crate::data::Array;

/// Where one device stands among the others.
pub enum Standing {
    /// It is with the majority, and agrees with this result.
    Majority(Array),
    /// It is not, and `expected` is what the first of its opponents gave.
    Minority {
        expected: Array,
        /// The labels of the devices that it disagrees with.
        opponents: Vec<String>,
        /// Whether it stands alone against several devices that agree with each other.
        is_odd_one_out: bool,
    },
}

/// `theirs` holds the label and the result of at least one other device.
pub fn vote(
    ours: &Array,
    theirs: Vec<(String, Array)>,
    agree: &dyn Fn(&Array, &Array) -> bool,
) -> Standing {
    let mut allies = Vec::new();
    let mut opponents = Vec::new();
    let mut dissenting = Vec::new();
    for (label, result) in theirs {
        if agree(ours, &result) {
            allies.push(result);
        } else {
            opponents.push(label);
            dissenting.push(result);
        }
    }
    if allies.len() + 1 > opponents.len() {
        return Standing::Majority(allies.swap_remove(0));
    }
    let is_odd_one_out = allies.is_empty()
        && opponents.len() > 1
        && dissenting.iter().all(|other| agree(other, &dissenting[0]));
    Standing::Minority {
        expected: dissenting.swap_remove(0),
        opponents,
        is_odd_one_out,
    }
}
