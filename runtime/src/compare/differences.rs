//! The differences that one `assert_results_eq!` has found so far.

use super::arrays::{Margin, Overall, compare};
use super::bounds::Rule;
use super::explain::{Evidence, explain, show_place};
use super::overall::canonical;
use crate::data::{Array, Element, Flushing, Tolerance, from_bytes};
use crate::failure::{Detail, Failure, Kind, Result, Symptom};
use crate::generate::mix;
use crate::limits::LISTED_MISMATCHES;
use crate::text::{counted, short};
use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use xxhash_rust::xxh3::xxh3_64;

thread_local! {
    // `assert_results_eq!` takes no context, so `--max-mismatches` has no other way to reach it.
    static LISTED: Cell<usize> = const { Cell::new(LISTED_MISMATCHES) };
}

/// Sets how many mismatches the assertions of this thread list.
pub fn set_listed_by_assertions(count: usize) {
    LISTED.set(count);
}

/// The `with = f` of an assertion or of a field.
pub type With<'a, T> = Option<&'a dyn Fn(&T, &T) -> bool>;

/// One step in the outline of a value. The steps come in the order of the value's items.
#[derive(Debug, PartialEq)]
pub enum Part {
    /// One item at this path.
    One(String),
    /// A list of this many items.
    Items(String, usize),
    /// A list of this many containers, whose own parts follow.
    Containers(String, usize),
    /// An `Option`, and whether it is `Some`.
    Optional(String, bool),
}

impl Part {
    fn path(&self) -> &str {
        let (Self::One(path)
        | Self::Items(path, _)
        | Self::Containers(path, _)
        | Self::Optional(path, _)) = self;
        path
    }

    fn describe(&self) -> String {
        match self {
            Self::One(_) => "one value".to_owned(),
            Self::Items(_, len) | Self::Containers(_, len) => format!("length {len}"),
            Self::Optional(_, true) => "Some(..)".to_owned(),
            Self::Optional(_, false) => "None".to_owned(),
        }
    }

    /// The path of the item at `index` in a value with this outline.
    pub(super) fn path_of_item(outline: &[Self], mut index: usize) -> String {
        for part in outline {
            match part {
                Self::One(path) if index == 0 => return path.clone(),
                Self::Items(path, len) if index < *len => return format!("{path}[{index}]"),
                Self::One(_) => index -= 1,
                Self::Items(_, len) => index -= len,
                Self::Containers(..) | Self::Optional(..) => {}
            }
        }
        unreachable!("every item has a part")
    }
}

/// Compares the fields of one pair of items at a path.
type CompareFields<T> = fn(&mut Differences, &str, &T, &T, Tolerance);

/// What one assertion has compared, and where that differs.
#[derive(Default)]
pub struct Differences {
    /// The path, expected value and actual value of the first few differences.
    rows: Vec<[String; 3]>,
    wrong: usize,
    compared: usize,
    worst: Option<Margin>,
    overall: Option<Overall>,
    /// The name of the value, as long as it may be one plain list of numbers. Such a list is
    /// reported as a kernel's result is.
    plain_list: Option<String>,
    /// The report on that plain list.
    failure: Option<Failure>,
    /// If this is set, nothing is compared, and the values that would be are added to it.
    fingerprint: Option<Fingerprint>,
}

impl Differences {
    pub(super) fn of(name: &str) -> Self {
        Self {
            plain_list: Some(name.to_owned()),
            ..Self::default()
        }
    }

    /// Notes the first place where the outlines of two values differ, and returns whether they
    /// are the same.
    pub(super) fn compare_outlines(&mut self, got: &[Part], expected: &[Part]) -> bool {
        if !matches!(expected, [Part::Items(path, _)] if Some(path) == self.plain_list.as_ref()) {
            self.plain_list = None;
        }
        for (got, expected) in got.iter().zip(expected) {
            if got != expected {
                self.count(false, || {
                    [
                        expected.path().to_owned(),
                        expected.describe(),
                        got.describe(),
                    ]
                });
                return false;
            }
        }
        true
    }

    /// Counts one comparison. `row` describes it if it went wrong.
    pub(super) fn count(&mut self, is_right: bool, row: impl FnOnce() -> [String; 3]) {
        if let Some(fingerprint) = &mut self.fingerprint {
            return fingerprint.add_text(&row()[2]);
        }
        self.compared += 1;
        if !is_right {
            self.note_wrong(row);
        }
    }

    fn note_wrong(&mut self, row: impl FnOnce() -> [String; 3]) {
        self.wrong += 1;
        if self.rows.len() < LISTED.get() {
            self.rows.push(row());
        }
    }

    /// Compares items that a device could hold. `path` gives the place of each pair.
    pub fn elements<T: Element>(
        &mut self,
        (got, expected): (&[&T], &[&T]),
        path: &dyn Fn(usize) -> String,
        tolerance: Tolerance,
        with: With<T>,
    ) {
        let mut rule = Rule {
            tolerance,
            judge: None,
            varying: Vec::new(),
        };
        if let Some(with) = with {
            rule.judge = Some(Box::new(|got, expected| {
                with(&from_bytes(got), &from_bytes(expected))
            }));
        }
        self.arrays(&copied(got), &copied(expected), path, &rule);
    }

    fn arrays(
        &mut self,
        got: &Array,
        expected: &Array,
        path: &dyn Fn(usize) -> String,
        rule: &Rule,
    ) {
        if let Some(fingerprint) = &mut self.fingerprint {
            return fingerprint.add_array(got, rule);
        }
        let comparison = &compare(got, expected, rule, Flushing::NONE);
        self.compared += got.len();
        if comparison.wrong.is_empty() {
            return;
        }
        if let Some(name) = &self.plain_list {
            self.failure = Some(explain(&Evidence {
                name,
                got,
                expected: Some(expected),
                rule,
                comparison,
                symptom: Symptom::Value,
                grid: None,
                inputs: &[],
                listed: LISTED.get(),
            }));
        }
        self.overall = self.overall.or(comparison.overall);
        if let Some(worst) = comparison.worst.filter(|worst| worst.allowed.is_finite()) {
            worst.keep_worst(&mut self.worst);
        }
        for (nth, &place) in comparison.wrong.iter().enumerate() {
            self.note_wrong(|| match comparison.missing.get(nth) {
                Some(&missing) => [
                    path(place.index),
                    format!("{} in any place", expected.show(missing)),
                    got.show(place.index),
                ],
                None => [
                    path(place.index) + &got.layout.leaves[place.leaf].path,
                    show_place(expected, place, rule),
                    show_place(got, place, rule),
                ],
            });
        }
    }

    /// Compares items that are not elements. `path` gives the place of each pair.
    pub fn each<T: ?Sized>(
        &mut self,
        (got, expected): (&[&T], &[&T]),
        path: &dyn Fn(usize) -> String,
        bounds: Tolerance,
        with: With<T>,
        fields: CompareFields<T>,
    ) {
        self.plain_list = None;
        // For a lone item, `unordered` is about the lists inside it.
        if bounds.unordered && got.len() > 1 && self.fingerprint.is_none() {
            let bounds = Tolerance {
                unordered: false,
                ..bounds
            };
            return self.unordered(got, expected, path, bounds, fields);
        }
        for (index, (got, expected)) in got.iter().zip(expected).enumerate() {
            let Some(with) = with else {
                fields(self, &path(index), got, expected, bounds);
                continue;
            };
            let is_right = with(got, expected)
                || (!bounds.is_exact() && agree(*got, *expected, bounds, fields));
            self.count(is_right, || {
                unmatched_row(path(index), "rejected by `with`")
            });
        }
    }

    fn unordered<T: ?Sized>(
        &mut self,
        got: &[&T],
        expected: &[&T],
        path: &dyn Fn(usize) -> String,
        bounds: Tolerance,
        fields: CompareFields<T>,
    ) {
        let fingerprints = |items: &[&T]| {
            let mut fingerprints = Vec::with_capacity(items.len());
            for item in items {
                let mut walk = Self {
                    fingerprint: Some(Fingerprint::default()),
                    ..Self::default()
                };
                fields(&mut walk, "", item, item, bounds);
                fingerprints.extend(walk.fingerprint);
            }
            fingerprints
        };
        let agree = |ours: usize, theirs: usize| agree(got[ours], expected[theirs], bounds, fields);
        let has_partner = find_partners(&fingerprints(got), &fingerprints(expected), &agree);
        for (index, has_partner) in has_partner.into_iter().enumerate() {
            self.count(has_partner, || unmatched_row(path(index), "matches none"));
        }
    }

    /// Fails if there is any difference in the value with this name.
    pub(super) fn conclude(self, name: &str) -> Result {
        if self.wrong == 0 {
            return Ok(());
        }
        if let Some(failure) = self.failure {
            return Err(failure.into());
        }
        let compared = counted(self.compared, "value");
        let headline = format!("`{name}` differs in {} of {compared}", self.wrong);
        let table = Detail::table(["path", "expected", "got"], self.rows, self.wrong);
        let mut failure = Failure::new(Kind::Mismatch, headline).detail(table);
        if let Some(Margin { error, allowed, .. }) = self.worst {
            failure = failure.detail(format!(
                "worst error {}, allowed {}",
                short(error),
                short(allowed)
            ));
        }
        if let Some(overall) = self.overall {
            failure = failure.detail(overall.to_string());
        }
        Err(failure.into())
    }
}

fn copied<T: Element>(items: &[&T]) -> Array {
    let values: Vec<T> = items.iter().map(|item| **item).collect();
    Array::from_slice(&values)
}

fn agree<T: ?Sized>(got: &T, expected: &T, bounds: Tolerance, fields: CompareFields<T>) -> bool {
    let mut trial = Differences::default();
    fields(&mut trial, "", got, expected, bounds);
    trial.wrong == 0
}

fn unmatched_row(path: String, complaint: &str) -> [String; 3] {
    [path, "a match".to_owned(), complaint.to_owned()]
}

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
