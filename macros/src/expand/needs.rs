//! The statements that say what one listed test needs of a device, and what it expects.
//!
//! They run when tests are listed, so they leave out any key that names a late parameter.

use super::expander::{Expander, own};
use super::expr::list_items;
use crate::ast::Form;
use crate::keys::Requirement;
use crate::mention::mention;
use crate::param::Param;
use crate::tokens::option;
use crate::ty::{INTEGERS, is_named};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Expr, Type};

impl Expander<'_> {
    /// The statements that fill in the `needs` of one row, or drop a row that an `assume` rejects.
    pub fn needs(&self) -> TokenStream {
        let test = self.test;
        let row = own("row");
        let needs = quote!(#row.needs);
        let mut code = TokenStream::new();
        for condition in &test.keys.assume {
            if test.is_early(condition) {
                code.extend(quote!(if !(#condition) { continue; }));
            }
        }
        for requirement in &test.keys.requires {
            code.extend(self.requirement(&needs, requirement));
        }
        code.extend(self.needs_of_types(&needs));
        code.extend(self.needs_of_keys(&needs));
        code.extend(self.exemptions(&needs));
        code
    }

    fn requirement(&self, needs: &TokenStream, requirement: &Requirement) -> TokenStream {
        let private = &self.private;
        match requirement {
            Requirement::Flag(field) => quote!(#needs.#field = true;),
            Requirement::Fp16 => quote!(#needs.extensions.push(#private::text("cl_khr_fp16"));),
            Requirement::Extension(names) => {
                quote!(#private::OneOrMany::append_to(&(#names), &mut #needs.extensions);)
            }
            Requirement::OpenCl(version) => {
                let version = self.text(version);
                quote!(#needs.opencl = ::core::option::Option::Some(#version);)
            }
        }
    }

    /// What the types of the parameters imply: doubles and images.
    fn needs_of_types(&self, needs: &TokenStream) -> TokenStream {
        let Self { test, private, .. } = self;
        let mut code = TokenStream::new();
        for ty in self.types_that_may_hold_doubles() {
            code.extend(quote! {
                (&#private::TypeProbe::<#ty>(::core::marker::PhantomData)).kt_need(&mut #needs);
            });
        }
        if test.params.iter().any(|param| param.category.is_image()) {
            code.extend(quote!(#needs.images = true;));
        }
        code
    }

    fn types_that_may_hold_doubles(&self) -> Vec<TokenStream> {
        let mut types = Vec::new();
        // A type is a need only where it reaches a device.
        if self.test.form == Form::Host {
            return types;
        }
        for param in &self.test.params {
            for ty in device_types(param) {
                if may_hold_doubles(ty) {
                    types.push(ty.to_token_stream());
                }
            }
        }
        for param in &self.test.type_params {
            if !param.defines.is_empty() {
                types.push(param.name.to_token_stream());
            }
        }
        types
    }

    /// What `source`, `local`, `options`, `timeout`, `regressions` and `devices` tell the runner in
    /// advance.
    fn needs_of_keys(&self, needs: &TokenStream) -> TokenStream {
        let test = self.test;
        let keys = &test.keys;
        let mut code = TokenStream::new();
        if mention(&keys.source, &[Ident::new("spirv", Span::call_site())]).is_some() {
            code.extend(quote!(#needs.spirv = true;));
        }
        for launch in keys.launches().into_iter().chain(keys.reference_launch()) {
            if let Some(local) = &launch.local
                && test.is_early(local)
            {
                let dims = self.dims(local);
                code.extend(quote!(#needs.local(#dims);));
            }
        }
        for options in keys.options.iter().flat_map(list_items) {
            if test.is_early(options) {
                code.extend(quote!(#needs.options(&(#options));));
            }
        }
        if let Some(size) = &keys.sub_group_size {
            code.extend(quote!(#needs.sub_group_size = ::core::option::Option::Some(#size);));
        }
        if let Some(seconds) = &keys.timeout
            && test.is_early(seconds)
        {
            code.extend(quote!(#needs.timeout(#seconds)?;));
        }
        let private = &self.private;
        for words in keys.regressions.iter().flat_map(list_items) {
            code.extend(
                quote!(#private::OneOrMany::append_to(&(#words), &mut #needs.regressions);),
            );
        }
        if let Some(selector) = &keys.devices {
            let selector = self.text(selector);
            code.extend(quote!(#needs.devices = ::core::option::Option::Some(#selector);));
        }
        code
    }

    /// Each `skip(..)`, `fails(..)` and `allow(..)`.
    fn exemptions(&self, needs: &TokenStream) -> TokenStream {
        let Self {
            test,
            private,
            public,
        } = self;
        let mut code = TokenStream::new();
        for skip in &test.keys.skips {
            let on = self.optional_text(skip.on.as_ref());
            let reason = self.text(&skip.reason);
            code.extend(quote!(#needs.skips.push((#on, #reason));));
        }
        for known in &test.keys.fails {
            let on = self.optional_text(known.on.as_ref());
            let kind = option(known.kind.as_ref().map(|kind| quote!(#public::Kind::#kind)));
            let message = self.optional_text(known.message.as_ref());
            let reason = self.optional_text(known.reason.as_ref());
            code.extend(quote! {
                #needs.fails.push(#private::KnownFailure {
                    on: #on,
                    kind: #kind,
                    message: #message,
                    reason: #reason,
                });
            });
        }
        for allowed in &test.keys.allows {
            let kind = &allowed.kind;
            code.extend(quote!(#needs.allowed.push(#public::Kind::#kind);));
        }
        code
    }

    fn optional_text(&self, value: Option<&Expr>) -> TokenStream {
        option(value.map(|value| self.text(value)))
    }
}

/// The types that a device would get from `param`. A tuple gives one argument for each field.
fn device_types(param: &Param) -> Vec<&Type> {
    let element = param.stored_type().or(param.local_element());
    match element.unwrap_or(&param.ty) {
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        ty => vec![ty],
    }
}

/// Ruling out the common types here spares rustc a probe for each of them.
fn may_hold_doubles(ty: &Type) -> bool {
    let is_ruled_out = is_named(ty, &INTEGERS)
        || is_named(ty, &["f32", "GlobalId"])
        || matches!(ty, Type::Reference(_));
    !is_ruled_out
}
