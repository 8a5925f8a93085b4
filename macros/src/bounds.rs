//! The bounds of a comparison, which parameters, fields and assertions all spell alike.

use crate::entry::{Entry, set};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Result};

pub const NAMES: [&str; 7] = [
    "abs",
    "rel",
    "rel_to_max",
    "ulp",
    "with",
    "bits",
    "unordered",
];

#[derive(Default)]
pub struct Bounds {
    abs: Option<Expr>,
    rel: Option<Expr>,
    rel_to_max: Option<Expr>,
    ulp: Option<Expr>,
    pub with: Option<Expr>,
    /// Every key, in the order written.
    pub keys: Vec<Ident>,
}

impl Bounds {
    /// Takes `entry` if it is a bound.
    pub fn accept(&mut self, entry: &Entry) -> Result<bool> {
        match entry.key.to_string().as_str() {
            "abs" => set(&mut self.abs, entry, entry.value()?)?,
            "rel" => set(&mut self.rel, entry, entry.value()?)?,
            "rel_to_max" => set(&mut self.rel_to_max, entry, entry.value()?)?,
            "ulp" => set(&mut self.ulp, entry, entry.value()?)?,
            "with" => set(&mut self.with, entry, entry.value()?)?,
            "bits" | "unordered" => entry.flag()?,
            _ => return Ok(false),
        }
        let is_exact = |key: &Ident| key == "bits" || key == "unordered";
        if let Some(earlier) = self
            .keys
            .iter()
            .find(|earlier| is_exact(earlier) || is_exact(&entry.key))
        {
            let exact = if is_exact(earlier) {
                earlier
            } else {
                &entry.key
            };
            return Err(Error::new(
                entry.key.span(),
                format!(
                    "`{earlier}` and `{}` contradict each other: `{exact}` is an exact comparison of its own; remove one",
                    entry.key
                ),
            ));
        }
        self.keys.push(entry.key.clone());
        Ok(true)
    }

    pub fn parse(entries: &[Entry]) -> Result<Self> {
        let mut bounds = Self::default();
        for entry in entries {
            if !bounds.accept(entry)? {
                return Err(entry.unknown("a bound", &NAMES));
            }
        }
        Ok(bounds)
    }

    pub fn span_of(&self, name: &str) -> Option<Span> {
        self.keys.iter().find(|key| *key == name).map(Ident::span)
    }

    /// An expression for everything but `with`.
    pub fn tolerance(&self, private: &TokenStream) -> TokenStream {
        let [abs, rel, rel_to_max, ulp] =
            [&self.abs, &self.rel, &self.rel_to_max, &self.ulp].map(|bound| match bound {
                Some(value) => {
                    let float = quote_spanned!(value.span()=> float);
                    quote!(#private::#float(#value))
                }
                None => quote!(::core::option::Option::None),
            });
        let (bits, unordered) = (
            self.span_of("bits").is_some(),
            self.span_of("unordered").is_some(),
        );
        quote!(#private::Tolerance { abs: #abs, rel: #rel, rel_to_max: #rel_to_max, ulp: #ulp, bits: #bits, unordered: #unordered })
    }
}

pub fn with(bounds: &Bounds) -> TokenStream {
    bounds.with.as_ref().map_or(
        quote!(::core::option::Option::None),
        |with| quote!(::core::option::Option::Some(&#with)),
    )
}
