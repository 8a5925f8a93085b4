//! Arguments that take one value or a list of them.

use super::listed::Source;
use std::path::{Path, PathBuf};

/// One `T`, something that converts to one, or an array, a slice or a `Vec` of those.
///
/// | `T` | Stands for | Takes |
/// |---|---|---|
/// | [`Source`] | a program's sources | a `Source`, or a string or a path that names a file |
/// | [`PathBuf`] | include folders | a string or a path |
/// | [`String`] | build options | a string |
///
/// This trait is sealed. Name it to pass such an argument through a function of your own:
///
/// ```
/// use kernel_test::{Device, OneOrMany, Program, Result, Source};
///
/// fn strict(device: &Device, source: impl OneOrMany<Source>) -> Result<Program> {
///     device.program(source).options("-Werror").build()
/// }
///
/// fn both(device: &Device) -> Result<[Program; 2]> {
///     let one = strict(device, "kernels/scan.cl")?;
///     let many = strict(device, ["kernels/common.cl", "kernels/sort.cl"])?;
///     Ok([one, many])
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "expected a string, a path, a `Source` or a list of them, found `{Self}`"
)]
pub trait OneOrMany<T>: Sealed<T> {
    #[doc(hidden)]
    fn append_to(&self, list: &mut Vec<T>);
}

/// Users cannot name this, so they cannot implement [`OneOrMany`]. It takes `T` too, or they could
/// implement `OneOrMany<Theirs>` for `str`.
pub trait Sealed<T> {}

impl<T, One: Sealed<T> + ?Sized> Sealed<T> for &One {}
impl<T, One: Sealed<T>> Sealed<T> for [One] {}
impl<T, One: Sealed<T>, const N: usize> Sealed<T> for [One; N] {}
impl<T, One: Sealed<T>> Sealed<T> for Vec<One> {}

macro_rules! one {
    ($($from:ty => $to:ty: $convert:expr,)*) => {$(
        impl Sealed<$to> for $from {}

        impl OneOrMany<$to> for $from {
            fn append_to(&self, list: &mut Vec<$to>) {
                list.push($convert(self));
            }
        }
    )*};
}
one! {
    Source => Source: Source::clone,
    str => Source: Source::file,
    String => Source: Source::file,
    Path => Source: Source::file,
    PathBuf => Source: Source::file,
    str => PathBuf: PathBuf::from,
    String => PathBuf: PathBuf::from,
    Path => PathBuf: PathBuf::from,
    PathBuf => PathBuf: PathBuf::from,
    str => String: String::from,
    String => String: String::from,
}

impl<T, One: OneOrMany<T> + ?Sized> OneOrMany<T> for &One {
    fn append_to(&self, list: &mut Vec<T>) {
        (**self).append_to(list);
    }
}

impl<T, One: OneOrMany<T>> OneOrMany<T> for [One] {
    fn append_to(&self, list: &mut Vec<T>) {
        for one in self {
            one.append_to(list);
        }
    }
}

impl<T, One: OneOrMany<T>, const N: usize> OneOrMany<T> for [One; N] {
    fn append_to(&self, list: &mut Vec<T>) {
        self[..].append_to(list);
    }
}

impl<T, One: OneOrMany<T>> OneOrMany<T> for Vec<One> {
    fn append_to(&self, list: &mut Vec<T>) {
        self[..].append_to(list);
    }
}
