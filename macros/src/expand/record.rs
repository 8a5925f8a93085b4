//! The static record that registers a test with the runner.

use super::expander::Expander;
use crate::attr::Origin;
use crate::keys::Reference;
use crate::ty::Category;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;

impl Expander<'_> {
    pub fn record(&self) -> TokenStream {
        let Self { test, private, .. } = self;
        let keys = &test.keys;
        let takes =
            |wanted: fn(&Category) -> bool| test.params.iter().any(|param| wanted(&param.category));
        let form = match () {
            () if keys.function.is_some() => quote!(Function),
            () if keys.source.is_some() => quote!(Kernel),
            () if takes(|shape| matches!(shape, Category::Device)) => quote!(Device),
            () if takes(|shape| matches!(shape, Category::Platform)) => quote!(Platform),
            () => quote!(Host),
        };
        let against = match keys.reference() {
            Some(Reference::Devices) => quote!(Devices),
            Some(Reference::Snapshot) => quote!(Snapshot),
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
            .filter(|param| matches!(param.origin(), Some(Origin::Sizes { .. })))
            .count();
        let drawn = || {
            test.params.iter().filter(|param| {
                matches!(param.origin(), Some(Origin::Random(_))) && !test.is_operand(param)
            })
        };
        let (random, random_scalars) = (
            drawn().count() > 0,
            drawn().any(|param| param.category.buffer().is_none()),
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
        for crate::ast::TypeParam { name, .. } in &self.test.type_params {
            let choices = self
                .test
                .keys
                .types
                .iter()
                .filter(|choice| choice.name == *name)
                .flat_map(|choice| &choice.types);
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
