//! Small conversions that let attributes take whatever Rust expression comes naturally.

use crate::data::{Number, Numeric, Whole};
use crate::failure::{Result, returned_error};
use std::fmt::Debug;
use std::path::{Path, PathBuf};

/// An item of `#[init]` or `#[values_in]`: the parameter's type, or a reference to it.
#[diagnostic::on_unimplemented(message = "expected items of type `{T}`, found `{Self}`")]
pub trait ItemOf<T> {
    fn into_item(self) -> T;
}

impl<T> ItemOf<T> for T {
    fn into_item(self) -> T {
        self
    }
}

impl<T: Clone> ItemOf<T> for &T {
    fn into_item(self) -> T {
        self.clone()
    }
}

/// Unlike `Iterator::map`, it skips as quickly as its source, so picking each of many values is not
/// quadratic.
struct Mapped<I, F>(I, F);

impl<T, I: Iterator, F: Fn(I::Item) -> T> Iterator for Mapped<I, F> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.next().map(&self.1)
    }

    fn nth(&mut self, position: usize) -> Option<T> {
        self.0.nth(position).map(&self.1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

/// The items of a list as values of the type `T`.
pub fn items<T, List: IntoIterator<Item: ItemOf<T>>>(list: List) -> impl Iterator<Item = T> {
    Mapped(list.into_iter(), ItemOf::into_item)
}

/// For a parameter whose type is the `T` of `types(..)`: a number, or a reference to one.
#[diagnostic::on_unimplemented(message = "expected a number, found `{Self}`")]
pub trait Convertible {
    fn convert<T: Numeric>(self) -> T;
}

impl<N: Numeric> Convertible for N {
    fn convert<T: Numeric>(self) -> T {
        T::from_number(self.to_number())
    }
}

macro_rules! by_reference {
    ($($ty:ty)*) => {$(
        impl Convertible for &$ty {
            fn convert<T: Numeric>(self) -> T {
                (*self).convert()
            }
        }
    )*};
}
by_reference!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize f32 f64);

/// The numbers of a list, converted to the `T` of `types(..)`.
pub fn converted<T: Numeric, List: IntoIterator<Item: Convertible>>(
    list: List,
) -> impl Iterator<Item = T> {
    Mapped(list.into_iter(), Convertible::convert)
}

/// The value that a test has from a list of values.
pub fn pick<T>(mut values: impl Iterator<Item = T>, position: usize) -> T {
    values
        .nth(position)
        .expect("the values must be the same each time that they are listed")
}

pub fn number(value: impl Numeric) -> Number {
    value.to_number()
}

/// A bound, as a field of `Tolerance` holds it.
pub fn float(value: impl Numeric) -> Option<f64> {
    Some(value.to_number().to_f64())
}

pub fn whole(value: impl Whole) -> i128 {
    value.to_number().to_i128()
}

pub fn text(value: &(impl AsRef<str> + ?Sized)) -> String {
    value.as_ref().to_owned()
}

pub fn path(value: &(impl AsRef<Path> + ?Sized)) -> PathBuf {
    value.as_ref().to_owned()
}

/// An item of `args(..pairs)`.
#[diagnostic::on_unimplemented(message = "expected a name and an integer, found `{Self}`")]
pub trait NamedInteger {
    fn pair(&self) -> (String, i128);
}

impl<Name: AsRef<str>, N: Whole> NamedInteger for (Name, N) {
    fn pair(&self) -> (String, i128) {
        (text(&self.0), whole(self.1))
    }
}

impl<Pair: NamedInteger> NamedInteger for &Pair {
    fn pair(&self) -> (String, i128) {
        (**self).pair()
    }
}

/// The names and integers of one `..pairs` in `args(..)`.
pub fn spread(pairs: impl IntoIterator<Item: NamedInteger>) -> Vec<(String, i128)> {
    pairs.into_iter().map(|item| item.pair()).collect()
}

/// A function for `Source::map`, whether it takes its text borrowed or owned.
pub trait Transform<Takes> {
    fn transform(self, text: &str) -> String;
}

impl<F: FnOnce(&str) -> String> Transform<fn(&str) -> String> for F {
    fn transform(self, text: &str) -> String {
        self(text)
    }
}

impl<F: FnOnce(&str) -> &str> Transform<fn(&str)> for F {
    fn transform(self, text: &str) -> String {
        self(text).to_owned()
    }
}

impl<F: FnOnce(String) -> String> Transform<fn(String)> for F {
    fn transform(self, text: &str) -> String {
        self(text.to_owned())
    }
}

/// What a test's function may return.
#[diagnostic::on_unimplemented(message = "a test returns `()` or a `Result`, not `{Self}`")]
pub trait Returned {
    fn into_result(self) -> Result;
}

impl Returned for () {
    fn into_result(self) -> Result {
        Ok(())
    }
}

impl<T: Returned, E: Debug + 'static> Returned for Result<T, E> {
    fn into_result(self) -> Result {
        match self {
            Ok(inner) => inner.into_result(),
            Err(error) => Err(returned_error(&error)),
        }
    }
}

/// A bound of the form `|i| ..`, as one of the form `|[i]| ..`.
pub fn by_index<N>(bound: impl Fn(usize) -> N) -> impl Fn([usize; 1]) -> N {
    move |[index]| bound(index)
}
