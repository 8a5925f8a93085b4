//! The keys that excuse a test: `skip(..)`, `fails(..)` and `allow(..)`.

use crate::entry::{Entry, Value, entries, set};
use crate::error::unknown;
use proc_macro2::Span;
use syn::{Error, Expr, ExprLit, Ident, Lit, Result};

pub const KINDS: [&str; 16] = [
    "mismatch",
    "unwritten",
    "out-of-bounds",
    "input-modified",
    "signature",
    "build",
    "launch",
    "race",
    "divergence",
    "uninitialised",
    "sanitizer",
    "vacuous",
    "crash",
    "timeout",
    "panic",
    "setup",
];

pub const FINDINGS: [&str; 5] = [
    "race",
    "divergence",
    "uninitialised",
    "out-of-bounds",
    "sanitizer",
];

/// One `skip(..)`, `fails(..)` or `allow(..)`.
#[derive(Default)]
pub struct Exemption {
    pub on: Option<Expr>,
    /// The runtime's name for it.
    pub kind: Option<Ident>,
    pub message: Option<Expr>,
    pub reason: Option<Expr>,
}

impl Exemption {
    pub fn parse(
        list: &Entry,
        allowed: &[&str],
        required: &[&str],
        kinds: &[&str],
    ) -> Result<Self> {
        let given = if matches!(list.value, Value::Flag) {
            Vec::new()
        } else {
            list.list(entries)?
        };
        let mut exemption = Self::default();
        for entry in &given {
            match entry.key.to_string().as_str() {
                key if !allowed.contains(&key) => {
                    return Err(entry.unknown(&format!("a key of `{}(..)`", list.key), allowed));
                }
                "on" => set(&mut exemption.on, entry, entry.value()?)?,
                "kind" => set(&mut exemption.kind, entry, kind(&entry.value()?, kinds)?)?,
                "message" => set(&mut exemption.message, entry, entry.value()?)?,
                _ => set(&mut exemption.reason, entry, entry.value()?)?,
            }
        }
        match required
            .iter()
            .find(|key| given.iter().all(|entry| entry.key != key))
        {
            Some(missing) => {
                Err(list.error(format!("`{}(..)` needs `{missing} = \"..\"`", list.key)))
            }
            None => Ok(exemption),
        }
    }
}

fn kind(value: &Expr, known: &[&str]) -> Result<Ident> {
    let Expr::Lit(ExprLit {
        lit: Lit::Str(text),
        ..
    }) = value
    else {
        return Err(Error::new_spanned(
            value,
            "a kind is a string, such as `\"race\"`",
        ));
    };
    if !known.contains(&text.value().as_str()) {
        return Err(unknown(
            &text.value(),
            text.span(),
            "a kind that can be named here",
            known,
        ));
    }
    let capitalised: String = text
        .value()
        .split('-')
        .map(|word| word[..1].to_uppercase() + &word[1..])
        .collect();
    Ok(Ident::new(&capitalised, Span::call_site()))
}
