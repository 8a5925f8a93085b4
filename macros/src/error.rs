//! Errors that several parts of the crate make alike.

use proc_macro2::Span;
use std::fmt::Display;
use syn::{Error, Result};

/// Collects mistakes that do not depend on each other, so that the user sees them all at once.
#[derive(Default)]
pub struct Errors {
    combined: Option<Error>,
}

impl Errors {
    /// Keeps the error of `result`, or returns its value.
    pub fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        match &mut self.combined {
            Some(combined) => combined.combine(error),
            None => self.combined = Some(error),
        }
        None
    }

    /// Fails if any error was kept.
    pub fn finish(self) -> Result<()> {
        match self.combined {
            Some(combined) => Err(combined),
            None => Ok(()),
        }
    }
}

/// Fails a check with an error at `span`.
pub fn refuse(span: Span, message: impl Display) -> Result<()> {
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
