//! Emitting a test: the user's function, two functions that describe it, and its record.
//!
//! The record holds data and the runtime holds the behaviour, which keeps a file of tests quick to
//! compile. Generated names have mixed-site spans, so they can neither see nor hide the user's.

mod evaluate;
mod list;
mod plan;
mod value;

use crate::ast::Test;
use crate::attr::Origin;
use crate::keys::Against;
use crate::ty::Shape;
use crate::{fallback, runtime};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ItemFn;
use syn::ext::IdentExt;

struct Expander<'a> {
    test: &'a Test,
    private: TokenStream,
    public: TokenStream,
}

/// A name of our own.
fn own(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

pub fn test(test: &Test, function: &ItemFn) -> TokenStream {
    let expander = Expander {
        test,
        private: runtime::private(),
        public: runtime::public(),
    };
    let Expander {
        private, public, ..
    } = &expander;
    let plain = fallback::plain_function(function);
    let (generics, _, where_clause) = plain.sig.generics.split_for_impl();
    let (listing, case) = (own("listing"), own("case"));
    let (list, evaluate, record) = (expander.list(), expander.evaluate(), expander.record());
    let conditions: Vec<_> = function
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("cfg"))
        .collect();
    // It holds the test's name, so that a filter for that finds it too.
    let guard = runtime::harness_guard(&format_ident!(
        "{}_needs_harness_false",
        test.name.unraw(),
        span = Span::call_site()
    ));
    let name = &test.name;
    let (function, turbofish) = (
        own("function"),
        test.type_params.iter().map(|param| &param.0),
    );
    quote! {
        #plain

        #(#conditions)*
        #[allow(unused_variables, unused_imports, unused_mut, unused_parens, unreachable_code, non_snake_case, clippy::all, clippy::pedantic, clippy::nursery)]
        const _: () = {
            use #private::probes::*;

            fn __list #generics(#listing: &mut #private::Listing) -> #public::Result #where_clause {
                #list
            }

            fn __evaluate #generics(#case: &mut #private::Case<'_>) -> #public::Result #where_clause {
                // A parameter may have the function's own name.
                let #function = #name::<#(#turbofish),*>;
                #evaluate
            }

            #private::inventory::submit! { #record }
        };

        #(#conditions)*
        #guard
    }
}

impl Expander<'_> {
    fn record(&self) -> TokenStream {
        let Self { test, private, .. } = self;
        let keys = &test.keys;
        let takes =
            |wanted: fn(&Shape) -> bool| test.params.iter().any(|param| wanted(&param.shape));
        let form = match () {
            () if keys.function.is_some() => quote!(Function),
            () if keys.source.is_some() => quote!(Kernel),
            () if takes(|shape| matches!(shape, Shape::Device)) => quote!(Device),
            () if takes(|shape| matches!(shape, Shape::Platform)) => quote!(Platform),
            () => quote!(Host),
        };
        let against = match &keys.against {
            Some((_, Against::Devices)) => quote!(Devices),
            Some((_, Against::Snapshot)) => quote!(Snapshot),
            _ => quote!(Body),
        };
        let optional = |text: &Option<TokenStream>| {
            text.as_ref().map_or(
                quote!(::core::option::Option::None),
                |text| quote!(::core::option::Option::Some(#text)),
            )
        };
        let (ignore, should_panic) = (optional(&test.ignore), optional(&test.should_panic));
        let sizes = test
            .params
            .iter()
            .filter(|param| matches!(param.origin(), Some(Origin::Sizes(..))))
            .count();
        let drawn = || {
            test.params.iter().filter(|param| {
                matches!(param.origin(), Some(Origin::Random(_))) && !test.is_operand(param)
            })
        };
        let (random, random_scalars) = (
            drawn().count() > 0,
            drawn().any(|param| param.shape.memory().is_none()),
        );
        let (name, variants) = (test.name.unraw().to_string(), self.variants());
        let (isolate, empty_body) = (keys.isolate, test.body.is_none() && keys.against.is_none());
        let line = quote_spanned!(test.name.span()=> ::core::line!());
        quote! {
            #private::TestFunction {
                module: ::core::module_path!(),
                name: #name,
                file: ::core::file!(),
                line: #line,
                form: #private::Form::#form,
                reference: #private::ReferenceKind::#against,
                variants: &[#(#variants),*],
                ignore: #ignore,
                should_panic: #should_panic,
                isolate: #isolate,
                sizes: #sizes,
                random: #random,
                random_scalars: #random_scalars,
                empty_body: #empty_body,
            }
        }
    }

    /// One for each combination of `types(..)`.
    fn variants(&self) -> Vec<TokenStream> {
        let mut combinations = vec![(String::new(), Vec::new())];
        for (name, _) in &self.test.type_params {
            let choices = self
                .test
                .keys
                .types
                .iter()
                .filter(|choice| choice.0 == *name)
                .flat_map(|choice| &choice.1);
            let extended = |(label, types): &(String, Vec<_>), ty: &'_ syn::Type| {
                let text = ty
                    .to_token_stream()
                    .to_string()
                    .replace(' ', "")
                    .replace("::", ".");
                (
                    format!("{label}::{name}={text}"),
                    [&types[..], &[ty.to_token_stream()]].concat(),
                )
            };
            combinations = combinations
                .iter()
                .flat_map(|earlier| choices.clone().map(move |ty| extended(earlier, ty)))
                .collect();
        }
        let private = &self.private;
        let variant = |(label, types): (String, Vec<TokenStream>)| quote!(#private::Variant { label: #label, list: __list::<#(#types),*>, evaluate: __evaluate::<#(#types),*> });
        combinations.into_iter().map(variant).collect()
    }
}
