//! Choosing a few of a function's combinations, so that they cover each value and then each pair.
//!
//! The choice depends on nothing but the combinations, so a test keeps its name under every flag.

use crate::generate::Rng;
use std::collections::HashMap;

/// Each choice starts from the best of this many rows.
const WINDOW: usize = 128;

/// Rows that hold each pair are looked for among this many. Those for each value come from all.
const ROWS_SEARCHED_FOR_PAIRS: usize = 1024;

/// Two values, each as its number among the values of all axes. A value alone is paired with
/// itself.
type ValuePair = (usize, usize);

/// The ascending positions of `count` rows. Each row has a position on every axis.
pub fn choose(rows: &[Vec<usize>], count: usize) -> Vec<usize> {
    if rows.len() <= count {
        return (0..rows.len()).collect();
    }
    let mut chooser = PairCover::new(rows);
    let mut chosen: Vec<usize> = (0..count).map(|_| chooser.take_best()).collect();
    chosen.sort();
    chosen
}

/// A greedy search for a covering array: it takes one row at a time, the one that covers most that
/// is new.
struct PairCover<'a> {
    rows: &'a [Vec<usize>],
    /// The number of the first value of each axis, and then the number of all values.
    starts: Vec<usize>,
    /// The position of each row that is not chosen yet.
    open: HashMap<&'a [usize], usize>,
    /// The positions of all rows, shuffled, and the next one to look at.
    order: Vec<usize>,
    cursor: usize,
    /// Values and then pairs, each with a row that holds it. The last is covered first.
    wanted: Vec<(ValuePair, usize)>,
    /// How many chosen rows hold each pair. A value that none holds has an empty list.
    covered: Vec<Vec<u32>>,
}

impl<'a> PairCover<'a> {
    fn new(rows: &'a [Vec<usize>]) -> Self {
        let mut starts = vec![0];
        for axis in 0..rows[0].len() {
            let len = rows.iter().map(|row| row[axis] + 1).max().unwrap_or(0);
            starts.push(starts[axis] + len);
        }
        let mut order: Vec<usize> = (0..rows.len()).collect();
        Rng::new(0).shuffle(&mut order);
        let mut chooser = Self {
            rows,
            covered: vec![Vec::new(); starts[starts.len() - 1]],
            starts,
            open: rows.iter().map(Vec::as_slice).zip(0..).collect(),
            order,
            cursor: 0,
            wanted: Vec::new(),
        };
        chooser.find_wanted();
        chooser
    }

    /// Fills `wanted`.
    fn find_wanted(&mut self) {
        let mut pairs = HashMap::new();
        for &row in self.order.iter().take(ROWS_SEARCHED_FOR_PAIRS) {
            for pair in self.pairs(row) {
                pairs.entry(pair).or_insert(row);
            }
        }
        self.wanted = pairs.into_iter().filter(|((a, b), _)| a != b).collect();
        self.wanted.sort();

        let mut holders = vec![None; self.covered.len()];
        for &row in &self.order {
            for (axis, pick) in self.rows[row].iter().enumerate() {
                holders[self.starts[axis] + pick].get_or_insert(row);
            }
        }
        for (value, holder) in holders.into_iter().enumerate() {
            self.wanted.extend(holder.map(|row| ((value, value), row)));
        }
    }

    /// Every value of a row, and every pair of its values.
    fn pairs(&self, row: usize) -> Vec<ValuePair> {
        let picks = &self.rows[row];
        let mut pairs = Vec::with_capacity(picks.len() * picks.len());
        for first in 0..picks.len() {
            for second in first..picks.len() {
                pairs.push((
                    self.starts[first] + picks[first],
                    self.starts[second] + picks[second],
                ));
            }
        }
        pairs
    }

    /// What choosing a row would gain, in the order of importance: the values that it newly covers,
    /// the pairs that it newly covers, and minus the times that its others are covered already.
    fn gain(&self, row: usize) -> (usize, usize, i64) {
        let mut gain = (0, 0, 0);
        for pair in self.pairs(row) {
            match self.times_covered(pair) {
                0 if pair.0 == pair.1 => gain.0 += 1,
                0 => gain.1 += 1,
                times => gain.2 -= i64::from(times),
            }
        }
        gain
    }

    fn times_covered(&self, (first, second): ValuePair) -> u32 {
        let partners = &self.covered[first];
        if partners.is_empty() {
            0
        } else {
            partners[second]
        }
    }

    /// Chooses the next row, and notes what it covers.
    fn take_best(&mut self) -> usize {
        let mut candidates = Vec::new();
        while candidates.len() < WINDOW.min(self.open.len()) {
            let row = self.order[self.cursor];
            self.cursor = (self.cursor + 1) % self.order.len();
            if self.open.contains_key(self.rows[row].as_slice()) {
                candidates.push(row);
            }
        }
        // A value or a pair that few rows hold would seldom be in the window.
        while let Some(&(pair, row)) = self.wanted.last() {
            if self.times_covered(pair) == 0 {
                candidates.push(row);
                break;
            }
            self.wanted.pop();
        }
        let start = candidates.into_iter().max_by_key(|&row| self.gain(row));
        let best = self.improved(start.expect("fewer rows are chosen than there are"));
        self.open.remove(self.rows[best].as_slice());
        let values = self.covered.len();
        for (first, second) in self.pairs(best) {
            if self.covered[first].is_empty() {
                self.covered[first] = vec![0; values];
            }
            self.covered[first][second] += 1;
        }
        best
    }

    /// Changes one value of a row at a time, wherever that gives a better row.
    fn improved(&self, mut best: usize) -> usize {
        let mut best_gain = self.gain(best);
        for axis in 0..self.starts.len() - 1 {
            let mut picks = self.rows[best].clone();
            for pick in 0..(self.starts[axis + 1] - self.starts[axis]).min(WINDOW) {
                picks[axis] = pick;
                if let Some(&row) = self.open.get(picks.as_slice())
                    && self.gain(row) > best_gain
                {
                    (best, best_gain) = (row, self.gain(row));
                }
            }
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    fn product(axes: u32, len: usize) -> Vec<Vec<usize>> {
        let row = |number: usize| (0..axes).map(|axis| number / len.pow(axis) % len).collect();
        (0..len.pow(axes)).map(row).collect()
    }

    fn pairs_in(
        rows: &[Vec<usize>],
        chosen: impl IntoIterator<Item = usize>,
    ) -> HashSet<ValuePair> {
        let chooser = PairCover::new(rows);
        chosen
            .into_iter()
            .flat_map(|row| chooser.pairs(row))
            .collect()
    }

    #[test]
    fn as_many_rows_as_the_longest_axis_cover_every_value() {
        let rows = product(6, 4);
        let covered = pairs_in(&rows, choose(&rows, 4));
        assert_eq!(covered.iter().filter(|(a, b)| a == b).count(), 24);
    }

    #[test]
    fn a_few_dozen_rows_cover_every_pair_even_of_a_rare_value() {
        let mut rows = product(6, 4);
        rows.push(vec![4, 0, 0, 0, 0, 0]);
        let chosen = choose(&rows, 32);
        assert_eq!(HashSet::<&usize>::from_iter(&chosen).len(), 32);
        assert_eq!(pairs_in(&rows, chosen), pairs_in(&rows, 0..rows.len()));
    }

    #[test]
    fn the_choice_is_pinned_because_it_names_tests() {
        assert_eq!(choose(&product(3, 3), 5), [0, 5, 10, 17, 24]);
    }
}
