//! The `key = value` lists that all our attributes hold.

use crate::error::unknown;
use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, Ident, Meta, Result, Token, Type, parenthesized, token};

pub enum Value {
    Flag,
    Expr(Expr),
    Type(Type),
    /// `key(..)`, or `key = name(..)` for the keys whose value is a list of entries.
    List(TokenStream),
}

/// `key`, `key = value` or `key(..)`.
pub struct Entry {
    pub key: Ident,
    pub value: Value,
}

impl Parse for Entry {
    fn parse(input: ParseStream) -> Result<Self> {
        let key = input
            .call(Ident::parse_any)
            .map_err(|error| Error::new(error.span(), "expected `key = value` here"))?;
        let is_assigned = input.parse::<Option<Token![=]>>()?.is_some();
        let is_launch = is_assigned
            && key == "against"
            && input.peek2(token::Paren)
            && input.parse::<Ident>()? == "launch";
        let value = if is_launch || (!is_assigned && input.peek(token::Paren)) {
            let list;
            parenthesized!(list in input);
            Value::List(list.parse()?)
        } else if is_assigned && key == "stored_as" {
            Value::Type(input.parse()?)
        } else if is_assigned {
            Value::Expr(input.parse()?)
        } else {
            Value::Flag
        };
        Ok(Self { key, value })
    }
}

pub fn entries(input: ParseStream) -> Result<Vec<Entry>> {
    Ok(Punctuated::<Entry, Token![,]>::parse_terminated(input)?
        .into_iter()
        .collect())
}

pub fn entries_of(attr: &Attribute) -> Result<Vec<Entry>> {
    if matches!(attr.meta, Meta::Path(_)) {
        Ok(Vec::new())
    } else {
        attr.parse_args_with(entries)
    }
}

impl Entry {
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(self.key.span(), message)
    }

    pub fn unknown(&self, what: &str, known: &[&str]) -> Error {
        unknown(&self.key.to_string(), self.key.span(), what, known)
    }

    pub fn value(&self) -> Result<Expr> {
        match &self.value {
            Value::Expr(value) => Ok(value.clone()),
            _ => Err(self.error(format!("`{0}` needs a value: `{0} = ..`", self.key))),
        }
    }

    pub fn flag(&self) -> Result<()> {
        if matches!(self.value, Value::Flag) {
            Ok(())
        } else {
            Err(self.error(format!("`{0}` takes no value; write just `{0}`", self.key)))
        }
    }

    pub fn list<T>(&self, parser: impl Parser<Output = T>) -> Result<T> {
        match &self.value {
            Value::List(tokens) => parser.parse2(tokens.clone()),
            _ => Err(self.error(format!("`{0}` takes a list: `{0}(..)`", self.key))),
        }
    }
}

pub fn set<T>(slot: &mut Option<T>, entry: &Entry, value: T) -> Result<()> {
    if slot.replace(value).is_some() {
        Err(entry.error(format!("`{}` is given twice; remove one", entry.key)))
    } else {
        Ok(())
    }
}
