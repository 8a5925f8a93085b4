//! Deep comparison of host values, for `assert_results_eq!`.
//!
//! Containers are taken apart into paths and items. Numbers then go to the same comparator as a
//! kernel's results, and a `#[derive(Results)]` struct recurses into its `#[result]` fields.

use super::explain::{Evidence, Wrong, explain, short, show_leaf, table};
use super::{Margin, Rule, compare};
use crate::data::{Array, Element, Half, Tolerance, from_bytes, vector::with_every_vector};
use crate::failure::{Failure, Kind, Result, counted};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LISTED: AtomicUsize = AtomicUsize::new(10);

/// Sets how many mismatches a report lists. It is global because assertions have no context.
pub fn list_at_most(count: usize) {
    LISTED.store(count, Relaxed);
}

pub fn listed_at_most() -> usize {
    LISTED.load(Relaxed)
}

/// A struct may derive both `Results` and `Element`. These markers keep the two implementations
/// apart, and the assertion prefers the first.
pub struct ByFields;
pub struct ByLayout;

pub type With<'a, T> = Option<&'a dyn Fn(&T, &T) -> bool>;

/// A value that [`assert_results_eq!`](crate::assert_results_eq) can compare: a number, a vector,
/// a `bool`, a `char`, a string, a struct with [`#[derive(Results)]`](macro@crate::Results) or
/// `#[derive(Element)]`, or slices, arrays, `Vec`s, `Box`es and `Option`s of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be compared as a result",
    note = "add `#[derive(Results)]` to the struct, and `#[result]` to the fields that matter"
)]
pub trait Results<By = ByFields> {
    #[doc(hidden)]
    type Item: Item<By> + ?Sized;
    #[doc(hidden)]
    const IS_ITEM: bool = false;
    #[doc(hidden)]
    fn gather<'a>(&'a self, path: &str, parts: &mut Vec<Part>, items: &mut Vec<&'a Self::Item>);
}

/// Says what `Results::Item` says, in the form that gives `[1.0, 2.0]` the type of the other side.
#[diagnostic::on_unimplemented(
    message = "the expected value holds `{Self}`, and the actual one `{Item}`"
)]
pub trait MadeOf<By, Item: ?Sized> {}

/// The outline of a value, in the order that its items are gathered.
#[derive(Debug, PartialEq)]
pub enum Part {
    One(String),
    /// A list of items.
    Run(String, usize),
    /// A list of containers, or an `Option`.
    Outline(String, String),
}

/// What containers hold in the end.
pub trait Item<By> {
    /// `path` gives the place of each pair.
    fn compare(
        pairs: (&[&Self], &[&Self]),
        path: &dyn Fn(usize) -> String,
        bounds: Tolerance,
        with: With<Self>,
        found: &mut Differences,
    );
}

#[derive(Default)]
pub struct Differences {
    rows: Vec<[String; 3]>,
    wrong: usize,
    compared: usize,
    worst: Option<Margin>,
    /// The whole value is one list of numbers with this name, so it is reported as a kernel's is.
    plain_list: Option<String>,
    failure: Option<Failure>,
}

impl Differences {
    #[track_caller]
    pub fn assert<By, Got, Expected>(
        by: PhantomData<By>,
        name: &str,
        got: &Got,
        expected: &Expected,
        bounds: Tolerance,
        with: With<Got::Item>,
    ) where
        Got: Results<By> + ?Sized,
        Expected: Results<By, Item = Got::Item> + MadeOf<By, Got::Item> + ?Sized,
    {
        let mut found = Self {
            plain_list: Some(name.to_owned()),
            ..Self::default()
        };
        found.visit(by, name, got, expected, bounds, with);
        if let Err(error) = bounds.validate(name).and_then(|()| found.conclude(name)) {
            panic!("{error}");
        }
    }

    pub fn visit<By, Got, Expected>(
        &mut self,
        _: PhantomData<By>,
        path: &str,
        got: &Got,
        expected: &Expected,
        bounds: Tolerance,
        with: With<Got::Item>,
    ) where
        Got: Results<By> + ?Sized,
        Expected: Results<By, Item = Got::Item> + ?Sized,
    {
        let (mut got_parts, mut got_items, mut parts, mut items) = Default::default();
        got.gather(path, &mut got_parts, &mut got_items);
        expected.gather(path, &mut parts, &mut items);
        if !matches!(&parts[..], [Part::Run(whole, _)] if Some(whole) == self.plain_list.as_ref()) {
            self.plain_list = None;
        }
        if self.same_outline(&got_parts, &parts) {
            Got::Item::compare(
                (&got_items, &items),
                &|index| path_of(&parts, index),
                bounds,
                with,
                self,
            );
        }
    }

    fn same_outline(&mut self, got: &[Part], expected: &[Part]) -> bool {
        let describe = |part: &Part| match part {
            Part::One(path) => (path.clone(), "one value".to_owned()),
            Part::Run(path, len) => (path.clone(), format!("length {len}")),
            Part::Outline(path, what) => (path.clone(), what.clone()),
        };
        let Some((got, expected)) = got
            .iter()
            .zip(expected)
            .find(|(got, expected)| got != expected)
        else {
            return true;
        };
        let (path, expected) = describe(expected);
        self.compared += 1;
        self.note(|| [path, expected, describe(got).1]);
        false
    }

    fn note(&mut self, row: impl FnOnce() -> [String; 3]) {
        self.wrong += 1;
        if self.rows.len() < listed_at_most() {
            self.rows.push(row());
        }
    }

    pub fn elements<T: Element>(
        &mut self,
        (got, expected): (&[&T], &[&T]),
        path: &dyn Fn(usize) -> String,
        tolerance: Tolerance,
        with: With<T>,
    ) {
        let array =
            |items: &[&T]| Array::from_slice(&items.iter().map(|item| **item).collect::<Vec<T>>());
        let judge = with.map(|with| {
            Box::new(|got: &[u8], expected: &[u8]| with(&from_bytes(got), &from_bytes(expected)))
                as _
        });
        self.arrays(
            &array(got),
            &array(expected),
            path,
            &Rule { tolerance, judge },
        );
    }

    fn arrays(
        &mut self,
        got: &Array,
        expected: &Array,
        path: &dyn Fn(usize) -> String,
        rule: &Rule,
    ) {
        let comparison = &compare(got, expected, rule, false);
        self.compared += got.len();
        if comparison.wrong.is_empty() {
            return;
        }
        if let Some(name) = &self.plain_list {
            self.failure = Some(explain(&Evidence {
                name,
                got,
                expected,
                rule,
                comparison,
                wrong: Wrong::Value,
                grid: None,
                inputs: &[],
            }));
        }
        comparison
            .worst
            .inspect(|worst| worst.keep_worst(&mut self.worst));
        for (nth, &(index, leaf)) in comparison.wrong.iter().enumerate() {
            self.note(|| match comparison.missing.get(nth) {
                Some(&missing) => [
                    path(index),
                    format!("{} in any place", expected.show(missing)),
                    got.show(index),
                ],
                None => {
                    let place = path(index) + &got.layout.leaves[leaf].path;
                    [
                        place,
                        show_leaf(expected, (index, leaf), rule),
                        show_leaf(got, (index, leaf), rule),
                    ]
                }
            });
        }
    }

    /// Compares items that are not elements. `fields` compares one pair at a path.
    pub fn each<T: ?Sized>(
        &mut self,
        (got, expected): (&[&T], &[&T]),
        path: &dyn Fn(usize) -> String,
        bounds: Tolerance,
        with: With<T>,
        fields: fn(&mut Self, &str, &T, &T, Tolerance),
    ) {
        self.plain_list = None;
        let unordered = bounds.unordered && got.len() > 1;
        let bounds = Tolerance {
            unordered: bounds.unordered && !unordered,
            ..bounds
        };
        let agree = |got: &T, expected: &T| {
            let mut trial = Self::default();
            fields(&mut trial, "", got, expected, bounds);
            trial.wrong == 0
        };
        let mut unmatched = expected.to_vec();
        for (index, (got, expected)) in got.iter().zip(expected).enumerate() {
            let (right, complaint) = match with {
                _ if unordered => {
                    let partner = unmatched.iter().position(|candidate| agree(got, candidate));
                    (
                        partner
                            .map(|partner| unmatched.swap_remove(partner))
                            .is_some(),
                        "matches none",
                    )
                }
                Some(with) => (
                    with(got, expected) || (!bounds.is_exact() && agree(got, expected)),
                    "rejected by `with`",
                ),
                None => {
                    fields(self, &path(index), got, expected, bounds);
                    continue;
                }
            };
            self.compared += 1;
            if !right {
                self.note(|| [path(index), "a match".to_owned(), complaint.to_owned()]);
            }
        }
    }

    fn conclude(self, name: &str) -> Result {
        if self.wrong == 0 {
            return Ok(());
        }
        let by_path = || {
            let worst = self.worst.map(|worst| {
                format!(
                    "worst error {}, allowed {}",
                    short(worst.error),
                    short(worst.allowed)
                )
            });
            Failure::new(
                Kind::Mismatch,
                format!(
                    "`{name}` differs in {} of {}",
                    self.wrong,
                    counted(self.compared, "value")
                ),
            )
            .detail(table(["path", "expected", "got"], self.rows, self.wrong))
            .detail(worst.unwrap_or_default())
        };
        Err(self.failure.unwrap_or_else(by_path).into())
    }
}

fn path_of(parts: &[Part], mut index: usize) -> String {
    for part in parts {
        match part {
            Part::One(path) if index == 0 => return path.clone(),
            Part::Run(path, len) if index < *len => return format!("{path}[{index}]"),
            Part::One(_) => index -= 1,
            Part::Run(_, len) => index -= len,
            Part::Outline(..) => {}
        }
    }
    unreachable!("every item has a part")
}

/// The part of [`Results`] that is the same for every item type.
#[doc(hidden)]
#[macro_export]
macro_rules! __gather_as_item {
    () => {
        type Item = Self;
        const IS_ITEM: bool = true;
        #[inline]
        fn gather<'gathered>(
            &'gathered self,
            path: &str,
            parts: &mut ::std::vec::Vec<$crate::__private::Part>,
            items: &mut ::std::vec::Vec<&'gathered Self>,
        ) {
            if !path.is_empty() {
                parts.push($crate::__private::Part::One(path.into()));
            }
            items.push(self);
        }
    };
}

macro_rules! elements {
    ($($ty:ty)*) => {$(
        impl<By> MadeOf<By, $ty> for $ty {}
        impl<By> Results<By> for $ty {
            __gather_as_item!();
        }
        impl<By> Item<By> for $ty {
            fn compare(pairs: (&[&Self], &[&Self]), path: &dyn Fn(usize) -> String, bounds: Tolerance, with: With<Self>, found: &mut Differences) {
                found.elements(pairs, path, bounds, with);
            }
        }
    )*};
}
elements!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize Half f32 f64);
with_every_vector!(elements);

macro_rules! by_equality {
    ($($ty:ty)*) => {$(
        impl<By> MadeOf<By, $ty> for $ty {}
        impl<By> Results<By> for $ty {
            __gather_as_item!();
        }
        impl<By> Item<By> for $ty {
            fn compare(pairs: (&[&Self], &[&Self]), path: &dyn Fn(usize) -> String, bounds: Tolerance, with: With<Self>, found: &mut Differences) {
                found.each(pairs, path, bounds, with, |found, path, got, expected, _| {
                    found.compared += 1;
                    if got != expected {
                        found.note(|| [path.to_owned(), format!("{expected:?}"), format!("{got:?}")]);
                    }
                });
            }
        }
    )*};
}
by_equality!(bool char str i128 u128);

impl<By, T: Results<By>> Results<By> for [T] {
    type Item = T::Item;
    fn gather<'a>(&'a self, path: &str, parts: &mut Vec<Part>, items: &mut Vec<&'a T::Item>) {
        if T::IS_ITEM {
            parts.push(Part::Run(path.to_owned(), self.len()));
            // The run names them all, which an empty path tells each item.
            self.iter().for_each(|item| item.gather("", parts, items));
        } else {
            parts.push(Part::Outline(
                path.to_owned(),
                format!("length {}", self.len()),
            ));
            self.iter()
                .enumerate()
                .for_each(|(index, inner)| inner.gather(&format!("{path}[{index}]"), parts, items));
        }
    }
}

impl<By, T: Results<By>> Results<By> for Option<T> {
    type Item = T::Item;
    fn gather<'a>(&'a self, path: &str, parts: &mut Vec<Part>, items: &mut Vec<&'a T::Item>) {
        parts.push(Part::Outline(
            path.to_owned(),
            if self.is_some() { "Some(..)" } else { "None" }.to_owned(),
        ));
        self.iter()
            .for_each(|inner| inner.gather(path, parts, items));
    }
}

macro_rules! made_of_their_contents {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(impl<By, I: ?Sized, $($generics)*> MadeOf<By, I> for $ty {})*};
}
made_of_their_contents! {
    [T: MadeOf<By, I>] [T],
    [T: MadeOf<By, I>] Option<T>,
    [T: MadeOf<By, I>] Vec<T>,
    [T: MadeOf<By, I>, const N: usize] [T; N],
    [T: MadeOf<By, I> + ?Sized] &T,
    [T: MadeOf<By, I> + ?Sized] &mut T,
    [T: MadeOf<By, I> + ?Sized] Box<T>,
}
impl<By> MadeOf<By, str> for String {}

macro_rules! forward {
    ($([$($generics:tt)*] $ty:ty => $inner:ty,)*) => {$(
        impl<By, $($generics)*> Results<By> for $ty {
            type Item = <$inner as Results<By>>::Item;
            const IS_ITEM: bool = <$inner as Results<By>>::IS_ITEM;
            fn gather<'a>(&'a self, path: &str, parts: &mut Vec<Part>, items: &mut Vec<&'a Self::Item>) {
                <$inner as Results<By>>::gather(self, path, parts, items);
            }
        }
    )*};
}
forward! {
    [T: Results<By>] Vec<T> => [T],
    [T: Results<By>, const N: usize] [T; N] => [T],
    [T: Results<By> + ?Sized] &T => T,
    [T: Results<By> + ?Sized] &mut T => T,
    [T: Results<By> + ?Sized] Box<T> => T,
    [] String => str,
}
