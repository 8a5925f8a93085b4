//! Deep comparison of host values, for `assert_results_eq!`.
//!
//! Containers are taken apart into paths and items. Numbers then go to the same comparator as a
//! kernel's results, and a `#[derive(Results)]` struct recurses into its `#[result]` fields.

use super::differences::{Differences, Part, With};
use crate::data::{Bf16, Half, Tolerance, vector::with_every_vector};
use std::marker::PhantomData;

/// A struct may derive both `Results` and `Element`. These markers keep the two implementations
/// apart, and the assertion prefers the first.
pub struct ByFields;
pub struct ByLayout;

/// A value that [`assert_results_eq!`](crate::assert_results_eq) can compare: a number, a vector,
/// a `bool`, a `char`, a string, a struct with [`#[derive(Results)]`](macro@crate::Results) or
/// `#[derive(Element)]`, or slices, arrays, `Vec`s, `Box`es and `Option`s of those.
///
/// ```
/// use kernel_test::prelude::*;
///
/// let got = vec![Some(1.001f32), None];
/// assert_results_eq!(got, [Some(1.0), None], abs = 0.01);
/// ```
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

impl Differences {
    /// The whole of `assert_results_eq!`. `name` is what the report calls `got`.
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
        let mut found = Self::of(name);
        found.visit(by, name, got, expected, bounds, with);
        if let Err(error) = bounds.validate(name).and_then(|()| found.conclude(name)) {
            panic!("{error}");
        }
    }

    /// Compares two values that stand at `path`.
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
        let mut got_outline = Vec::new();
        let mut got_items = Vec::new();
        got.gather(path, &mut got_outline, &mut got_items);
        let mut outline = Vec::new();
        let mut items = Vec::new();
        expected.gather(path, &mut outline, &mut items);
        if self.compare_outlines(&got_outline, &outline) {
            let path = |index| Part::path_of_item(&outline, index);
            Got::Item::compare((&got_items, &items), &path, bounds, with, self);
        }
    }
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
            fn compare(
                pairs: (&[&Self], &[&Self]),
                path: &dyn Fn(usize) -> String,
                bounds: Tolerance,
                with: With<Self>,
                found: &mut Differences,
            ) {
                found.elements(pairs, path, bounds, with);
            }
        }
    )*};
}
elements!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize Half Bf16 f32 f64);
with_every_vector!(elements);
#[cfg(feature = "complex")]
elements!(crate::Complex<f32> crate::Complex<f64>);

macro_rules! by_equality {
    ($($ty:ty)*) => {$(
        impl<By> MadeOf<By, $ty> for $ty {}
        impl<By> Results<By> for $ty {
            __gather_as_item!();
        }
        impl<By> Item<By> for $ty {
            fn compare(
                pairs: (&[&Self], &[&Self]),
                path: &dyn Fn(usize) -> String,
                bounds: Tolerance,
                with: With<Self>,
                found: &mut Differences,
            ) {
                found.each(pairs, path, bounds, with, |found, path, got, expected, _| {
                    let row = || [path.to_owned(), format!("{expected:?}"), format!("{got:?}")];
                    found.count(got == expected, row);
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
            parts.push(Part::Items(path.to_owned(), self.len()));
            for item in self {
                // The empty path tells the item that this part already names it.
                item.gather("", parts, items);
            }
            return;
        }
        parts.push(Part::Containers(path.to_owned(), self.len()));
        for (index, inner) in self.iter().enumerate() {
            inner.gather(&format!("{path}[{index}]"), parts, items);
        }
    }
}

impl<By, T: Results<By>> Results<By> for Option<T> {
    type Item = T::Item;
    fn gather<'a>(&'a self, path: &str, parts: &mut Vec<Part>, items: &mut Vec<&'a T::Item>) {
        parts.push(Part::Optional(path.to_owned(), self.is_some()));
        if let Some(inner) = self {
            inner.gather(path, parts, items);
        }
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
