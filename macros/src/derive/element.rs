//! `#[derive(Element)]`, which describes the layout of a struct that a device can hold.

use super::{Field, comparable, fields, has_repr, requiring};
use crate::error::refuse;
use crate::runtime;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Result};

pub fn element(input: &DeriveInput) -> Result<TokenStream> {
    let fields = fields(input, "Element")?;
    check(input, &fields)?;
    Ok(expand(input, &fields))
}

fn check(input: &DeriveInput, fields: &[Field]) -> Result<()> {
    if !has_repr(input, "C") && !has_repr(input, "transparent") {
        return refuse(
            input.ident.span(),
            "Rust may reorder these fields; add `#[repr(C)]`, or `#[repr(C, packed)]`",
        );
    }
    if fields.is_empty() {
        return refuse(input.ident.span(), "an `Element` needs at least one field");
    }
    for field in fields {
        for key in ["unordered", "nmse", "outliers"] {
            if let Some(span) = field.bounds.as_ref().and_then(|bounds| bounds.span_of(key)) {
                return refuse(
                    span,
                    format!("`{key}` applies to a whole buffer; put it on the test's `#[result]`"),
                );
            }
        }
    }
    Ok(())
}

fn expand(input: &DeriveInput, fields: &[Field]) -> TokenStream {
    let public = runtime::public();
    let private = runtime::private();
    let name = &input.ident;
    let layout = struct_layout(input, fields);
    let generics = requiring(&input.generics, quote!(#public::Element));
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let compare = quote!(__found.elements(__pairs, __path, __bounds, __with););
    let comparable = comparable(input, &generics, quote!(ByLayout), compare);
    quote! {
        // SAFETY: every field is an `Element`, at the offset that the compiler reports.
        #[automatically_derived]
        unsafe impl #impl_generics #public::Element for #name #type_generics #where_clause {
            fn describe() -> #private::Layout {
                #layout
            }
        }

        #comparable
    }
}

fn struct_layout(input: &DeriveInput, fields: &[Field]) -> TokenStream {
    let private = runtime::private();
    let label = input.ident.to_string();
    let mut layout = quote! {
        #private::Layout::composite(
            #label,
            ::core::mem::size_of::<Self>(),
            ::core::mem::align_of::<Self>(),
        )
    };
    // Once any field is marked `#[result]`, only the marked ones are compared.
    let any_marked = fields.iter().any(|field| field.bounds.is_some());
    for field in fields {
        let Field { member, path, .. } = field;
        let mut inner = field_layout(field);
        if any_marked && field.bounds.is_none() {
            inner.extend(quote!(.uncompared()));
        }
        layout.extend(quote!(.field(#path, ::core::mem::offset_of!(Self, #member), #inner)));
    }
    layout
}

/// The layout of a field's type, with the field's own bounds if it has any.
fn field_layout(field: &Field) -> TokenStream {
    let public = runtime::public();
    let ty = field.ty;
    let mut layout = quote_spanned!(ty.span()=> <#ty as #public::Element>::describe());
    if let Some(domain) = field.domain.as_ref().map(crate::expand::domain) {
        layout.extend(quote!(.drawn_from(#domain)));
    }
    if let Some(bounds) = &field.bounds
        && !bounds.keys.is_empty()
    {
        let tolerance = bounds.tolerance(&runtime::private());
        layout.extend(quote!(.bounded(#tolerance)));
        if let Some(with) = &bounds.with {
            layout.extend(quote!(.judged::<#ty>(#with)));
        }
    }
    layout
}
