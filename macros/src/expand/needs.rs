//! The statements that say what one listed test needs of a device, and what it expects.

use super::expander::{Expander, own};
use crate::keys::Requirement;
use crate::mention::mention;
use crate::ty::{Category, INTEGERS, is_named};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;

impl Expander<'_> {
    pub fn needs(&self) -> TokenStream {
        let Self {
            test,
            private,
            public,
        } = self;
        let (keys, row) = (&test.keys, own("row"));
        let is_early = |value: &&Expr| test.is_early(value);
        let text = |value: &Expr| self.text(value);
        let maybe = |value: &Option<Expr>| {
            value.as_ref().map(text).map_or(
                quote!(::core::option::Option::None),
                |text| quote!(::core::option::Option::Some(#text)),
            )
        };
        let mut needs: Vec<TokenStream> = Vec::new();
        for entry in &keys.requires {
            needs.push(match entry {
                Requirement::Extension(value) => {
                    quote!(#private::OneOrMany::append_to(&(#value), &mut #row.needs.extensions))
                }
                Requirement::OpenCl(value) => {
                    quote!(#row.needs.opencl = ::core::option::Option::Some(#private::text(&(#value))))
                }
                Requirement::Fp16 => quote!(#row.needs.extensions.push(#private::text("cl_khr_fp16"))),
                Requirement::Flag(key) => quote!(#row.needs.#key = true),
            });
        }
        // A type is a need only where it reaches a device.
        let holds_device = test
            .params
            .iter()
            .any(|param| param.is_device_or_platform());
        if keys.source.is_some() || keys.function.is_some() || holds_device {
            let flat = |ty: &syn::Type| {
                if let syn::Type::Tuple(row) = ty {
                    row.elems.iter().cloned().collect()
                } else {
                    vec![ty.clone()]
                }
            };
            let types = test.params.iter().flat_map(|param| {
                flat(
                    param
                        .stored_type()
                        .or(param.local_element())
                        .unwrap_or(&param.ty),
                )
            });
            let never_doubles = |ty: &syn::Type| {
                is_named(ty, &INTEGERS)
                    || is_named(ty, &["f32", "GlobalId"])
                    || matches!(ty, syn::Type::Reference(_))
            };
            let types = types
                .filter(|ty| !never_doubles(ty))
                .map(|ty| ty.to_token_stream());
            let defined = test
                .type_params
                .iter()
                .filter(|param| param.define.is_some())
                .map(|param| param.name.to_token_stream());
            needs.extend(
                types.chain(defined).map(
                    |ty| quote!((&#private::TypeProbe::<#ty>(::core::marker::PhantomData)).kt_need(&mut #row.needs)),
                ),
            );
        }
        needs.extend(
            test.params
                .iter()
                .any(|param| matches!(param.category, Category::Image { .. }))
                .then(|| quote!(#row.needs.images = true)),
        );
        needs.extend(
            mention(&keys.source, &[Ident::new("spirv", Span::call_site())])
                .map(|_| quote!(#row.needs.spirv = true)),
        );
        let launches = keys.launches().into_iter().chain(keys.reference_launch());
        needs.extend(
            launches
                .filter_map(|launch| launch.local.as_ref())
                .filter(is_early)
                .map(|local| self.dims(local))
                .map(|dims| quote!(#row.needs.local(#dims))),
        );
        needs.extend(
            keys.options
                .iter()
                .flat_map(super::expr::list_items)
                .filter(is_early)
                .map(|options| quote!(#row.needs.options(&(#options)))),
        );
        needs.extend(
            keys.timeout
                .iter()
                .filter(is_early)
                .map(|seconds| quote!(#row.needs.timeout(#seconds)?)),
        );
        needs.extend(
            keys.devices.iter().map(text).map(
                |selector| quote!(#row.needs.devices = ::core::option::Option::Some(#selector)),
            ),
        );
        for skip in &keys.skips {
            let (on, reason) = (maybe(&skip.on), skip.reason.as_ref().map(text));
            needs.push(quote!(#row.needs.skips.push((#on, #reason))));
        }
        for known in &keys.fails {
            let [on, message, reason] = [&known.on, &known.message, &known.reason].map(maybe);
            let kind = known.kind.as_ref().map_or(
                quote!(::core::option::Option::None),
                |kind| quote!(::core::option::Option::Some(#public::Kind::#kind)),
            );
            needs.push(quote!(#row.needs.fails.push(#private::KnownFailure { on: #on, kind: #kind, message: #message, reason: #reason })));
        }
        needs.extend(
            keys.allows
                .iter()
                .map(|allowed| &allowed.kind)
                .map(|kind| quote!(#row.needs.allowed.push(#public::Kind::#kind))),
        );
        let assumptions = keys.assume.iter().filter(is_early);
        quote! {
            #(if !(#assumptions) { continue; })*
            #(#needs;)*
        }
    }
}
