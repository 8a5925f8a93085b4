//! The code for a parameter that is not a buffer.

use super::code::ParamCode;
use super::expander::{Expander, own};
use crate::attr::Origin;
use crate::param::Param;
use crate::ty::Passed;
use crate::ty::{Category, INTEGERS, is_named};
use quote::quote;
use syn::Pat;
use syn::ext::IdentExt;

impl Expander<'_> {
    /// A parameter that is not a buffer. `owned` is the type of its value, which `passed` lends.
    pub fn value(
        &self,
        position: usize,
        param: &Param,
        owned: &syn::Type,
        passed: Passed,
    ) -> ParamCode {
        let Self { test, private, .. } = self;
        let (case, scope, label, pattern, ty) = (
            own("case"),
            own("scope"),
            param.label(),
            &param.pattern,
            &param.ty,
        );
        let make = match param.origin() {
            Some(Origin::Sizes { range, step }) => {
                let (span, step) = (
                    self.range(range),
                    step.as_ref().map_or(quote!(1), |step| self.whole(step)),
                );
                quote!(#case.size::<#ty>(#label, #span, #step)?)
            }
            Some(Origin::Init(value)) => match &param.category {
                Category::Slice { element, .. } => self.collected(param, value, element),
                _ => self.with_rng(param, value, self.typed(value, ty)),
            },
            Some(Origin::Random(_)) => {
                let domain = self.domain(param);
                quote!(#case.random_scalar::<#owned>(#label, #domain)?)
            }
            Some(Origin::Local) => {
                let dims = self.extent(param);
                quote!(#case.local(#label, #dims)?)
            }
            _ => self.pick(position, param),
        };
        let unchecked = param.attrs.unchecked.is_some();
        let (names, labels) = (
            &param.names,
            param.names.iter().map(|name| name.unraw().to_string()),
        );
        let kept = own(&format!("value{position}"));
        let register = match passed {
            Passed::ByRef | Passed::ByMut => {
                quote!(#case.value(#label, (&#private::Probe(&#kept)).kt_argument(), #unchecked);)
            }
            Passed::ByValue => {
                quote!(#(#case.value(#labels, (&#private::Probe(&#names)).kt_argument(), #unchecked);)*)
            }
        };
        let is_number =
            is_named(ty, &INTEGERS) || is_named(ty, &["f32", "f64"]) || test.is_numeric(ty);
        let is_copied = is_number
            || matches!(
                param.origin(),
                Some(Origin::Sizes { .. } | Origin::Random(_) | Origin::Local)
            );
        if is_copied && passed == Passed::ByValue {
            let flushable = is_named(ty, &["f32"]) || test.is_numeric(ty);
            let argument = if flushable && test.keys.function.is_none() {
                quote!(#scope.scalar(#kept))
            } else {
                quote!(#kept)
            };
            return ParamCode {
                evaluate: quote!(let #kept: #ty = #make; let #pattern = #kept; #register),
                argument,
                ..ParamCode::default()
            };
        }
        let mutable = passed == Passed::ByMut;
        if passed == Passed::ByRef || is_copied {
            let view = if mutable {
                quote!(&#kept)
            } else {
                quote!(::core::convert::identity::<#ty>(&#kept))
            };
            let argument = if mutable {
                quote!(&mut { #kept })
            } else {
                quote!(&#kept)
            };
            return ParamCode {
                evaluate: quote!(let #kept: #owned = #make; let #pattern = #view; #register),
                argument,
                ..ParamCode::default()
            };
        }

        // The body consumes or changes this value, and may be called again. It gets a clone where
        // there is one, and otherwise the value itself and then fresh ones. A fixture of a test
        // without a kernel is always handed over itself.
        let (spare, is_named_later) = (own(&format!("spare{position}")), test.is_mentioned(param));
        let again = if is_copied {
            quote!(::core::unreachable!())
        } else {
            make.clone()
        };
        let cloned = quote!(#spare.as_ref().and_then(|#kept| (&#private::Probe(#kept)).kt_clone()));
        let keeps_original = test.keys.source.is_some() || test.keys.function.is_some();
        let own_value = match (test.keys.function.is_some(), keeps_original) {
            (true, _) => quote!(#cloned.unwrap_or_else(|| #again)),
            (_, true) => quote!(#cloned.or_else(|| #spare.take()).unwrap_or_else(|| #again)),
            _ => quote!(#spare.take().unwrap_or_else(|| #again)),
        };
        let is_plain_name = matches!(pattern, Pat::Ident(_)) && passed == Passed::ByValue;
        let (evaluate, original) = match passed {
            Passed::ByRef | Passed::ByMut => (
                quote!(let #kept: #owned = #make; let #pattern = &#kept; #register),
                quote!(#kept),
            ),
            Passed::ByValue if is_plain_name => (
                quote!(let #pattern: #ty = #make; #register),
                quote!(#pattern),
            ),
            Passed::ByValue => {
                let copy = quote!((&#private::Probe(&#kept)).kt_clone().unwrap_or_else(|| #make));
                (
                    quote!(let #kept: #ty = #make; let #pattern: #ty = #copy; #register),
                    quote!(#kept),
                )
            }
        };
        // What other attributes name may still be borrowed, so it cannot be moved.
        let first = if is_named_later {
            quote!((&#private::Probe(&#original)).kt_clone())
        } else {
            quote!(::core::option::Option::Some(#original))
        };
        let (lent, after_plan) = (
            own(&format!("lent{position}")),
            quote!(let mut #spare = #first;),
        );
        match passed {
            Passed::ByRef | Passed::ByMut => ParamCode {
                evaluate,
                after_plan,
                prepare: quote!(let mut #lent = #own_value;),
                argument: quote!(&mut #lent),
            },
            Passed::ByValue => ParamCode {
                evaluate,
                after_plan,
                argument: own_value,
                ..ParamCode::default()
            },
        }
    }
}
