//! Pairing the items of two unordered lists, where only a comparison can tell whether two agree.

use super::bounds::Rule;
use super::unordered::canonical;
use crate::data::{Array, Flushing};
use crate::generate::mix;
use std::collections::{HashMap, VecDeque};
use xxhash_rust::xxh3::xxh3_64;

/// Once this many items have matched nothing, the comparison has failed. Each further item is then
/// tried against only as many of its nearest candidates, which keeps a failure quick too.
const PATIENCE: usize = 16;

/// What can be told of an item by itself, to narrow down the items that it may agree with.
#[derive(Clone, Copy, Default)]
pub struct Fingerprint {
    /// A hash of the parts that are compared exactly. Items that agree have the same.
    exact: u64,
    /// The sum of the other numbers. Items that agree are likely to be neighbours by it.
    rough: f64,
}

impl Fingerprint {
    pub fn add_text(&mut self, text: &str) {
        self.exact = self.exact.wrapping_add(xxh3_64(text.as_bytes()));
    }

    pub fn add_array(&mut self, array: &Array, rule: &Rule) {
        for leaf in array.layout.leaves.iter().filter(|leaf| leaf.compared) {
            let is_exact = leaf.tolerance.unwrap_or(rule.tolerance).is_exact()
                && leaf.judge.is_none()
                && rule.judge.is_none();
            for index in 0..array.len() {
                let number = array.number(index, leaf);
                if is_exact {
                    let bits = canonical(number, leaf.scalar, Flushing::NONE);
                    self.exact = self.exact.wrapping_add(mix(bits));
                } else if number.to_f64().is_finite() {
                    self.rough += number.to_f64();
                }
            }
        }
    }
}

/// Whether each of `got` has a partner of its own among `expected`. `agree` takes a position in
/// each list.
pub fn find_partners(
    got: &[Fingerprint],
    expected: &[Fingerprint],
    agree: &dyn Fn(usize, usize) -> bool,
) -> Vec<bool> {
    let mut candidates: HashMap<u64, VecDeque<usize>> = HashMap::new();
    for index in by_rough_sum(expected) {
        candidates
            .entry(expected[index].exact)
            .or_default()
            .push_back(index);
    }
    let mut has_partner = vec![false; got.len()];
    let mut misses = 0;
    for index in by_rough_sum(got) {
        let Some(alike) = candidates.get_mut(&got[index].exact) else {
            continue;
        };
        let nearest = alike.partition_point(|&other| expected[other].rough < got[index].rough);
        let reach = if misses < PATIENCE {
            alike.len()
        } else {
            PATIENCE
        };
        let outwards = (0..reach).flat_map(|step| [nearest + step, nearest.wrapping_sub(step + 1)]);
        // Both lists are sorted, so the partner is most often the first that is left.
        let mut order = [0]
            .into_iter()
            .chain(outwards)
            .filter(|&at| at < alike.len());
        match order.find(|&at| agree(index, alike[at])) {
            Some(at) => has_partner[index] = alike.remove(at).is_some(),
            None => misses += 1,
        }
    }
    has_partner
}

fn by_rough_sum(items: &[Fingerprint]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by(|&a, &b| items[a].rough.total_cmp(&items[b].rough));
    order
}
