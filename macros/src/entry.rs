//! The `key = value` lists that all our attributes hold.

use crate::error::unknown;
use proc_macro2::TokenStream;
use std::fmt::Display;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Error, Expr, Ident, Meta, Result, Token, Type, parenthesized, token};

/// `key`, `key = value` or `key(..)`.
pub struct Entry {
    pub key: Ident,
    pub value: Value,
}

/// What follows the key of an entry.
pub enum Value {
    /// Nothing follows it.
    Flag,
    /// `key = expr`.
    Expr(Expr),
    /// `stored_as = Type`, the one key whose value is a type.
    Type(Type),
    /// What the parentheses of `key(..)` or `against = launch(..)` hold. Each key has its own
    /// grammar for that, so it is parsed later.
    List(TokenStream),
}

impl Parse for Entry {
    fn parse(input: ParseStream) -> Result<Self> {
        let key = input
            .call(Ident::parse_any)
            .map_err(|error| Error::new(error.span(), "expected `key = value` here"))?;
        let value = if input.parse::<Option<Token![=]>>()?.is_some() {
            Value::parse_assigned(&key, input)?
        } else if input.peek(token::Paren) {
            Value::parse_list(input)?
        } else {
            Value::Flag
        };
        Ok(Self { key, value })
    }
}

impl Value {
    /// Parses what follows `key =`.
    fn parse_assigned(key: &Ident, input: ParseStream) -> Result<Self> {
        if key == "stored_as" {
            return Ok(Self::Type(input.parse()?));
        }
        if key == "against"
            && input.peek2(token::Paren)
            && input.fork().parse::<Ident>()? == "launch"
        {
            input.parse::<Ident>()?;
            return Self::parse_list(input);
        }
        Ok(Self::Expr(input.parse()?))
    }

    fn parse_list(input: ParseStream) -> Result<Self> {
        let list;
        parenthesized!(list in input);
        Ok(Self::List(list.parse()?))
    }
}

impl Entry {
    /// An error that points at the key.
    pub fn error(&self, message: impl Display) -> Error {
        Error::new(self.key.span(), message)
    }

    /// The error for a key that is not one of `known`.
    pub fn unknown(&self, what: &str, known: &[&str]) -> Error {
        unknown(&self.key.to_string(), self.key.span(), what, known)
    }

    /// Requires `key = expr`, and returns the expression.
    pub fn value(&self) -> Result<Expr> {
        match &self.value {
            Value::Expr(value) => Ok(value.clone()),
            _ => Err(self.error(format!("`{0}` needs a value: `{0} = ..`", self.key))),
        }
    }

    /// Requires that the key stands alone.
    pub fn flag(&self) -> Result<()> {
        match self.value {
            Value::Flag => Ok(()),
            _ => Err(self.error(format!("`{0}` takes no value; write just `{0}`", self.key))),
        }
    }

    /// Requires `key(..)`, and parses what the parentheses hold.
    pub fn list<T>(&self, parser: impl Parser<Output = T>) -> Result<T> {
        match &self.value {
            Value::List(tokens) => parser.parse2(tokens.clone()),
            _ => Err(self.error(format!("`{0}` takes a list: `{0}(..)`", self.key))),
        }
    }
}

/// Parses the rest of `input` as items between commas.
pub fn comma_separated<T: Parse>(input: ParseStream) -> Result<Vec<T>> {
    let items = input.parse_terminated(T::parse, Token![,])?;
    Ok(items.into_iter().collect())
}

/// Parses the rest of `input` as entries.
pub fn entries(input: ParseStream) -> Result<Vec<Entry>> {
    comma_separated(input)
}

/// The entries of `#[name(..)]`. A bare `#[name]` has none.
pub fn entries_of(attr: &Attribute) -> Result<Vec<Entry>> {
    match attr.meta {
        Meta::Path(_) => Ok(Vec::new()),
        _ => attr.parse_args_with(entries),
    }
}

/// Stores the value of a key that may be given only once.
pub fn set<T>(slot: &mut Option<T>, entry: &Entry, value: T) -> Result<()> {
    if slot.is_some() {
        return Err(entry.error(format!("`{}` is given twice; remove one", entry.key)));
    }
    *slot = Some(value);
    Ok(())
}

pub fn has_arguments(attr: &Attribute) -> bool {
    matches!(&attr.meta, Meta::List(list) if !list.tokens.is_empty())
}
