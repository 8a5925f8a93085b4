//! Errors that several parts of the crate make alike.

use proc_macro2::Span;
use syn::{Error, Result};

pub fn together(errors: Vec<Error>) -> Result<()> {
    let combined = errors.into_iter().reduce(|mut all, next| {
        all.combine(next);
        all
    });
    combined.map_or(Ok(()), Err)
}

pub fn refuse(span: Span, message: impl std::fmt::Display) -> Result<()> {
    Err(Error::new(span, message))
}

/// An error that says that `name` is not `what`. It suggests the nearest of `known`, or else lists
/// them.
pub fn unknown(name: &str, span: Span, what: &str, known: &[&str]) -> Error {
    let advice = match nearest(name, known) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("expected one of `{}`", known.join("`, `")),
    };
    Error::new(span, format!("`{name}` is not {what}; {advice}"))
}

/// The known word that `name` most likely misspells, if any is close.
fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let distance = |word: &str| strsim::osa_distance(name, word);
    let nearest = *known.iter().min_by_key(|word| distance(word))?;
    let is_close = distance(nearest) <= name.len().div_ceil(3) || name.starts_with(nearest);
    is_close.then_some(nearest)
}
