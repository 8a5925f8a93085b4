//! `#[derive(Results)]`, which compares a struct field by field.

use super::{Field, comparable, fields, has_repr, requiring};
use crate::bounds::Bounds;
use crate::runtime;
use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Ident, Result};

pub fn results(input: &DeriveInput) -> Result<TokenStream> {
    let is_packed = has_repr(input, "packed");
    let mut visits = Vec::new();
    for field in fields(input, "Results")? {
        if let Some(bounds) = &field.bounds {
            visits.push(visit(&field, bounds, is_packed));
        }
    }
    if visits.is_empty() {
        return Err(Error::new(
            input.ident.span(),
            "nothing of this struct would be compared; mark at least one field `#[result]`",
        ));
    }

    let public = runtime::public();
    let private = runtime::private();
    let generics = requiring(&input.generics, quote!(#public::Results));
    let compare = quote! {
        use #private::probes::*;
        __found.each(
            __pairs,
            __path,
            __bounds,
            __with,
            |__found, __path, __got, __expected, __bounds| { #(#visits)* },
        );
    };
    Ok(comparable(input, &generics, quote!(ByFields), compare))
}

/// The statement that compares one field of `__got` with that of `__expected`.
fn visit(field: &Field, bounds: &Bounds, is_packed: bool) -> TokenStream {
    let private = runtime::private();
    let Field { member, path, .. } = field;
    let got = borrow(quote!(__got.#member), is_packed);
    let expected = borrow(quote!(__expected.#member), is_packed);
    // A bare `#[result]` inherits the bounds of the whole comparison.
    let tolerance = if bounds.keys.is_empty() {
        quote!(__bounds)
    } else {
        bounds.tolerance(&private)
    };
    let with = bounds.comparison();
    // The call has the span of the field's type, so an error for an unfit type points there.
    let visit = Ident::new("visit", field.ty.span());
    quote! {
        __found.#visit(
            (&#private::Probe(#got)).kt_by(),
            &::std::format!("{}{}", __path, #path),
            #got,
            #expected,
            #tolerance,
            #with,
        );
    }
}

/// A reference to a field. Rust cannot borrow the field of a packed struct, so that is copied.
fn borrow(field: TokenStream, is_packed: bool) -> TokenStream {
    if is_packed {
        quote!(&{ #field })
    } else {
        quote!(&#field)
    }
}
