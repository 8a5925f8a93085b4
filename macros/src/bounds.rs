//! The bounds of a comparison, which parameters, fields and assertions all spell alike.

use crate::entry::{Entry, set};
use crate::tokens::option;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, Ident, Result, parse_quote};

/// The key of every bound.
pub const NAMES: [&str; 9] = [
    "abs",
    "rel",
    "rel_to_max",
    "ulp",
    "nmse",
    "outliers",
    "with",
    "bits",
    "unordered",
];

/// How far a result may be from the expected one. Without any key, the two must be equal.
#[derive(Default)]
pub struct Bounds {
    /// The absolute error.
    abs: Option<Expr>,
    /// The error relative to the expected element.
    rel: Option<Expr>,
    /// The error relative to the largest expected element.
    rel_to_max: Option<Expr>,
    /// The error in units in the last place.
    ulp: Option<Expr>,
    /// The sum of squared errors, relative to that of the expected values.
    nmse: Option<Expr>,
    /// The share of the elements that may miss the other bounds.
    outliers: Option<Expr>,
    /// The user's own comparison of two elements.
    pub with: Option<Expr>,
    /// Every key, in the order written. The flags `bits` and `unordered` are recorded only here.
    pub keys: Vec<Ident>,
}

impl Bounds {
    /// Parses entries that must all be bounds.
    pub fn parse(entries: &[Entry]) -> Result<Self> {
        let mut bounds = Self::default();
        for entry in entries {
            if !bounds.accept(entry)? {
                return Err(entry.unknown("a bound", &NAMES));
            }
        }
        Ok(bounds)
    }

    /// Takes `entry` if it is a bound, and returns whether it was.
    pub fn accept(&mut self, entry: &Entry) -> Result<bool> {
        match entry.key.to_string().as_str() {
            "abs" => set(&mut self.abs, entry, entry.value()?)?,
            "rel" => set(&mut self.rel, entry, entry.value()?)?,
            "rel_to_max" => set(&mut self.rel_to_max, entry, entry.value()?)?,
            "ulp" => set(&mut self.ulp, entry, entry.value()?)?,
            "nmse" => set(&mut self.nmse, entry, entry.value()?)?,
            "outliers" => set(&mut self.outliers, entry, entry.value()?)?,
            "with" => set(&mut self.with, entry, entry.value()?)?,
            "bits" | "unordered" => entry.flag()?,
            _ => return Ok(false),
        }
        self.check_exact_is_alone(entry)?;
        self.keys.push(entry.key.clone());
        Ok(true)
    }

    /// `bits` and `unordered` are exact comparisons, so `outliers` is the only bound that they
    /// allow.
    fn check_exact_is_alone(&self, entry: &Entry) -> Result<()> {
        let key = &entry.key;
        for earlier in &self.keys {
            let exact = if is_exact(earlier) { earlier } else { key };
            if is_exact(exact) && earlier != "outliers" && key != "outliers" {
                return Err(entry.error(format!(
                    "`{earlier}` and `{key}` contradict each other: `{exact}` is an exact \
                     comparison of its own; remove one"
                )));
            }
        }
        Ok(())
    }

    /// Where the key `name` is written, if it is.
    pub fn span_of(&self, name: &str) -> Option<Span> {
        self.keys.iter().find(|key| *key == name).map(Ident::span)
    }

    /// The runtime's `Tolerance`, which holds every bound but `with`.
    pub fn tolerance(&self, private: &TokenStream) -> TokenStream {
        let abs = optional_float(self.abs.as_ref(), private);
        let rel = optional_float(self.rel.as_ref(), private);
        let rel_to_max = optional_float(self.rel_to_max.as_ref(), private);
        let ulp = optional_float(self.ulp.as_ref(), private);
        let nmse = optional_float(self.nmse.as_ref(), private);
        let outliers = optional_float(self.outliers.as_ref(), private);
        let bits = self.span_of("bits").is_some();
        let unordered = self.span_of("unordered").is_some();
        quote! {
            #private::Tolerance {
                abs: #abs,
                rel: #rel,
                rel_to_max: #rel_to_max,
                ulp: #ulp,
                nmse: #nmse,
                outliers: #outliers,
                bits: #bits,
                unordered: #unordered,
            }
        }
    }

    /// Takes out each bound that is a closure, with its name, and leaves zero in its place.
    pub fn take_closures(&mut self) -> Vec<(&'static str, ExprClosure)> {
        let take = |(name, bound): (_, &mut Option<Expr>)| {
            let Some(Expr::Closure(closure)) = bound.clone() else {
                return None;
            };
            *bound = Some(parse_quote!(0.0));
            Some((name, closure))
        };
        [
            ("abs", &mut self.abs),
            ("rel", &mut self.rel),
            ("ulp", &mut self.ulp),
        ]
        .into_iter()
        .filter_map(take)
        .collect()
    }

    /// The runtime's `With`: a reference to the user's comparison, if there is one.
    pub fn comparison(&self) -> TokenStream {
        option(self.with.as_ref().map(|with| quote!(&#with)))
    }
}

fn is_exact(key: &Ident) -> bool {
    key == "bits" || key == "unordered"
}

/// An `Option<f64>` from any number. The call has the number's span, so a type error points there.
fn optional_float(value: Option<&Expr>, private: &TokenStream) -> TokenStream {
    let Some(value) = value else {
        return quote!(::core::option::Option::None);
    };
    let float = Ident::new("float", value.span());
    quote!(#private::#float(#value))
}
