//! The function that lists a test's combinations, and what each needs, before anything runs.

use super::{Expander, own};
use crate::attr::Origin;
use crate::entry::Value;
use crate::mention::mention;
use crate::ty::{INTEGERS, Shape, is_named};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;
use syn::ext::IdentExt;

impl Expander<'_> {
    pub fn list(&self) -> TokenStream {
        let Self { test, private, .. } = self;
        let (listing, row, index) = (own("listing"), own("row"), own("index"));
        let needs = self.needs();
        let (mut axes, mut bindings) = (Vec::new(), Vec::new());
        for (position, param) in test
            .params
            .iter()
            .enumerate()
            .filter(|(position, _)| test.is_early(*position))
        {
            let (pattern, ty, names) = (&param.pattern, &param.ty, &param.names);
            if let Some(Origin::Init(value)) = param.origin() {
                bindings.push((names, quote!(let #pattern: #ty = #value;)));
                continue;
            }
            let (values, listed, axis) = (
                own(&format!("values{position}")),
                self.listed(param),
                axes.len(),
            );
            let labels = names.iter().map(|name| name.unraw().to_string());
            let written = if let Some(Origin::Values(values)) = param.origin() {
                &values[..]
            } else {
                &[]
            };
            let written = written
                .iter()
                .map(|value| value.to_token_stream().to_string());
            axes.push(quote! {
                let #values = #private::Listing::values(#listed);
                #listing.axis(&[#(#labels),*], &[#(#written),*], #values.len(), &|#index| {
                    let #pattern = &#values[#index];
                    ::std::vec![#((&#private::Probe(#names)).kt_show()),*]
                })?;
            });
            let copy = quote!((&#private::Probe(&#values[#row.picks[#axis]])).kt_clone());
            bindings.push((
                names,
                quote!(let #pattern: #ty = #copy.unwrap_or_else(|| #private::pick(#listed, #row.picks[#axis]));),
            ));
        }
        // Only what is named gets bound, working back from the last use.
        let mut body = needs;
        for (names, binding) in bindings.into_iter().rev() {
            if mention(&body, &names.iter().collect::<Vec<_>>()).is_some() {
                body = quote!(#binding #body);
            }
        }
        quote! {
            #(#axes)*
            while let ::core::option::Option::Some(mut #row) = #listing.next_row() {
                #body
                #listing.rows.push(#row);
            }
            ::core::result::Result::Ok(())
        }
    }

    fn needs(&self) -> TokenStream {
        let Self {
            test,
            private,
            public,
        } = self;
        let (keys, row) = (&test.keys, own("row"));
        let is_early = |value: &&Expr| test.late_mention(value).is_none();
        let text = |value: &Expr| quote!(#private::text(&(#value)));
        let maybe = |value: &Option<Expr>| {
            value.as_ref().map(text).map_or(
                quote!(::core::option::Option::None),
                |text| quote!(::core::option::Option::Some(#text)),
            )
        };
        let mut needs: Vec<TokenStream> = Vec::new();
        for entry in &keys.requires {
            let key = &entry.key;
            needs.push(match &entry.value {
                Value::Expr(value) if key == "extension" => {
                    quote!(#private::OneOrMany::append_to(&(#value), &mut #row.needs.extensions))
                }
                Value::Expr(value) => {
                    quote!(#row.needs.opencl = ::core::option::Option::Some(#private::text(&(#value))))
                }
                _ if key == "fp16" => quote!(#row.needs.extensions.push(#private::text("cl_khr_fp16"))),
                _ => quote!(#row.needs.#key = true),
            });
        }
        // A type is a need only where it reaches a device.
        let holds_device = test
            .params
            .iter()
            .any(|param| matches!(param.shape, Shape::Device | Shape::Platform));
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
                .filter(|param| param.1.is_some())
                .map(|param| param.0.to_token_stream());
            needs.extend(
                types.chain(defined).map(
                    |ty| quote!((&#private::TypeProbe::<#ty>(::core::marker::PhantomData)).kt_need(&mut #row.needs)),
                ),
            );
        }
        needs.extend(
            test.params
                .iter()
                .any(|param| matches!(param.shape, Shape::Image { .. }))
                .then(|| quote!(#row.needs.images = true)),
        );
        needs.extend(
            mention(&keys.source, &[&Ident::new("spirv", Span::call_site())])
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
                .flat_map(super::plan::entries)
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
