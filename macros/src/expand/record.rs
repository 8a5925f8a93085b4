//! The static record that registers a test with the runner.

use super::expander::Expander;
use crate::ast::Form;
use crate::attr::Origin;
use crate::keys::{Language, Reference};
use crate::param::Param;
use crate::tokens::option;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;
use syn::ext::IdentExt;

/// One choice of a type for each type parameter. A test without type parameters has one variant.
#[derive(Clone, Default)]
struct Variant<'a> {
    /// What it adds to the test's name, such as `::T=f32`.
    label: String,
    /// The types, in the order of the type parameters.
    types: Vec<&'a Type>,
}

impl<'a> Variant<'a> {
    /// A copy in which the next type parameter, `name`, is `ty`.
    fn with(&self, name: &Ident, ty: &'a Type) -> Self {
        // In a test's name, `::` separates the parts.
        let text = ty.to_token_stream().to_string();
        let text = text.replace(' ', "").replace("::", ".");
        let mut variant = self.clone();
        variant.label += &format!("::{name}={text}");
        variant.types.push(ty);
        variant
    }
}

impl Expander<'_> {
    /// The runtime's `TestFunction`.
    pub fn record(&self) -> TokenStream {
        let Self { test, private, .. } = self;
        let name = test.name.unraw().to_string();
        let line = quote_spanned!(test.name.span()=> ::core::line!());
        let form = self.form();
        let language = self.language_kind();
        let reference = self.reference_kind();
        let variants = self.variants();
        let ignore = option(test.ignore.as_ref());
        let should_panic = option(test.should_panic.as_ref());
        let isolate = test.keys.isolate;
        let sizes = test
            .params
            .iter()
            .filter(|param| has_sizes(param))
            .map(Param::label);
        let random_params = self.random_params();
        let random = !random_params.is_empty();
        let random_scalars = random_params
            .iter()
            .any(|param| !param.category.is_buffer());
        // With another reference, the body is meant to be empty.
        let empty_body = test.body.is_none() && test.body_is_reference();
        quote! {
            #private::TestFunction {
                module: ::core::module_path!(),
                name: #name,
                file: ::core::file!(),
                line: #line,
                form: #private::Form::#form,
                language: #private::LanguageKind::#language,
                reference: #private::ReferenceKind::#reference,
                variants: &[#(#variants),*],
                ignore: #ignore,
                should_panic: #should_panic,
                isolate: #isolate,
                sizes: &[#(#sizes),*],
                random: #random,
                random_scalars: #random_scalars,
                empty_body: #empty_body,
            }
        }
    }

    fn form(&self) -> TokenStream {
        match self.test.form {
            Form::Function => quote!(Function),
            Form::Kernel => quote!(Kernel),
            Form::Device => quote!(Device),
            Form::Platform => quote!(Platform),
            Form::Host => quote!(Host),
        }
    }

    /// The variant of the runtime's `LanguageKind`.
    pub fn language_kind(&self) -> TokenStream {
        match self.test.keys.language() {
            Language::OpenCl => quote!(OpenCl),
            Language::Cuda => quote!(Cuda),
            Language::Wgsl => quote!(Wgsl),
        }
    }

    fn reference_kind(&self) -> TokenStream {
        match self.test.keys.reference() {
            Some(Reference::Devices) => quote!(Devices),
            Some(Reference::Snapshot) => quote!(Snapshot),
            Some(Reference::Launch(_)) => quote!(Kernel),
            Some(Reference::Python(_)) | None => quote!(Body),
        }
    }

    /// The `#[random]` parameters that each case generates. Operands are generated apart.
    fn random_params(&self) -> Vec<&Param> {
        let mut random = Vec::new();
        for param in &self.test.params {
            if matches!(param.origin(), Some(Origin::Random(_))) && !self.test.is_operand(param) {
                random.push(param);
            }
        }
        random
    }

    /// The runtime's `Variant` for each combination of the types in `types(..)`.
    fn variants(&self) -> Vec<TokenStream> {
        let Self { test, private, .. } = self;
        let mut variants = vec![Variant::default()];
        for param in &test.type_params {
            let mut extended = Vec::new();
            for variant in &variants {
                for ty in test.keys.types_of(&param.name) {
                    extended.push(variant.with(&param.name, ty));
                }
            }
            variants = extended;
        }

        let mut records = Vec::new();
        for Variant { label, types } in variants {
            records.push(quote! {
                #private::Variant {
                    label: #label,
                    list: __list::<#(#types),*>,
                    evaluate: __evaluate::<#(#types),*>,
                }
            });
        }
        records
    }
}

fn has_sizes(param: &Param) -> bool {
    matches!(param.origin(), Some(Origin::Sizes { .. }))
}
