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

/// An error that suggests the nearest of `known`, or else lists them.
pub fn unknown(name: &str, span: Span, what: &str, known: &[&str]) -> Error {
    let distance = |other: &&&str| strsim::osa_distance(name, other);
    let advice = match known.iter().min_by_key(distance).filter(|nearest| {
        distance(nearest) <= name.len().div_ceil(3) || name.starts_with(**nearest)
    }) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("expected one of `{}`", known.join("`, `")),
    };
    Error::new(span, format!("`{name}` is not {what}; {advice}"))
}
