//! The keys that excuse a test: `skip(..)`, `fails(..)` and `allow(..)`.

use crate::entry::{Entry, Value, entries, set};
use crate::error::unknown;
use proc_macro2::Span;
use syn::{Error, Expr, Ident, Lit, Result};

/// The kinds of failure that `fails(..)` can name: all but `slower`. This crate cannot depend on
/// the runtime's `Kind`, and lists them again so that a misspelt one gets a suggestion.
const KINDS: [&str; 16] = [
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

/// The kinds that `allow(..)` can name, because a correct kernel can show them.
const EXCUSABLE: [&str; 6] = [
    "race",
    "divergence",
    "uninitialised",
    "out-of-bounds",
    "sanitizer",
    "vacuous",
];

/// What one of the three keys accepts between its parentheses.
pub struct Grammar {
    allowed: &'static [&'static str],
    required: &'static [&'static str],
    /// The values that `kind` may have.
    kinds: &'static [&'static str],
}

pub const SKIP: Grammar = Grammar {
    allowed: &["on", "reason"],
    required: &["reason"],
    kinds: &[],
};

pub const FAILS: Grammar = Grammar {
    allowed: &["on", "kind", "message", "reason"],
    required: &[],
    kinds: &KINDS,
};

pub const ALLOW: Grammar = Grammar {
    allowed: &["kind", "reason"],
    required: &["kind", "reason"],
    kinds: &EXCUSABLE,
};

/// One `skip(..)`, `fails(..)` or `allow(..)`.
#[derive(Default)]
pub struct Exemption {
    /// The selector of the devices that it applies to. The default is all of them.
    pub on: Option<Expr>,
    /// The kind of failure, as a variant of the runtime's `Kind`.
    pub kind: Option<Ident>,
    /// Text that the failure's message must contain.
    pub message: Option<Expr>,
    /// Why the test is excused, for people to read.
    pub reason: Option<Expr>,
}

impl Exemption {
    pub fn parse(list: &Entry, grammar: &Grammar) -> Result<Self> {
        let given = match list.value {
            Value::Flag => Vec::new(),
            _ => list.list(entries)?,
        };
        let mut exemption = Self::default();
        for entry in &given {
            match entry.key.to_string().as_str() {
                key if !grammar.allowed.contains(&key) => {
                    let what = format!("a key of `{}(..)`", list.key);
                    return Err(entry.unknown(&what, grammar.allowed));
                }
                "on" => set(&mut exemption.on, entry, entry.value()?)?,
                "kind" => set(&mut exemption.kind, entry, kind(entry, grammar.kinds)?)?,
                "message" => set(&mut exemption.message, entry, entry.value()?)?,
                _ => set(&mut exemption.reason, entry, entry.value()?)?,
            }
        }
        for key in grammar.required {
            if !given.iter().any(|entry| entry.key == key) {
                return Err(list.error(format!("`{}(..)` needs `{key} = \"..\"`", list.key)));
            }
        }
        Ok(exemption)
    }
}

/// Turns `kind = "out-of-bounds"` into `OutOfBounds`.
fn kind(entry: &Entry, known: &[&str]) -> Result<Ident> {
    let value = entry.value()?;
    if let Expr::Lit(literal) = &value
        && let Lit::Str(text) = &literal.lit
    {
        let name = text.value();
        if !known.contains(&name.as_str()) {
            return Err(unknown(
                &name,
                text.span(),
                "a kind that can be named here",
                known,
            ));
        }
        return Ok(Ident::new(&camel_case(&name), Span::call_site()));
    }
    Err(Error::new_spanned(
        value,
        "a kind is a string, such as `\"race\"`",
    ))
}

fn camel_case(name: &str) -> String {
    let mut joined = String::new();
    for word in name.split('-') {
        joined += &word[..1].to_uppercase();
        joined += &word[1..];
    }
    joined
}
