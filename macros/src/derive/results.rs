//! `#[derive(Results)]`, which compares a struct field by field.

use super::impls::{comparable, requiring};
use super::input::{Field, fields, has_repr};

use crate::runtime;
use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Ident, Result};

pub fn results(input: &DeriveInput) -> Result<TokenStream> {
    let (public, private) = (runtime::public(), runtime::private());
    let is_packed = has_repr(input, &["packed"]);
    let visit = |field: &Field| {
        let (
            Field {
                member, path, ty, ..
            },
            bounds,
        ) = (field, field.bounds.as_ref()?);
        let (tolerance, with) = (
            if bounds.keys.is_empty() {
                quote!(__bounds)
            } else {
                bounds.tolerance(&private)
            },
            bounds.comparison(),
        );
        // A packed struct's fields cannot be borrowed, only copied.
        let [got, expected] = [quote!(__got), quote!(__expected)].map(|side| {
            if is_packed {
                quote!(&{ #side.#member })
            } else {
                quote!(&#side.#member)
            }
        });
        let visit = Ident::new("visit", ty.span());
        Some(
            quote!(__found.#visit((&#private::Probe(#got)).kt_by(), &::std::format!("{}{}", __path, #path), #got, #expected, #tolerance, #with);),
        )
    };
    let visits: Vec<_> = fields(input, "Results")?.iter().filter_map(visit).collect();
    if visits.is_empty() {
        return Err(Error::new(
            input.ident.span(),
            "nothing of this struct would be compared; mark at least one field `#[result]`",
        ));
    }
    let compare = quote! {
        use #private::probes::*;
        __found.each(__pairs, __path, __bounds, __with, |__found, __path, __got, __expected, __bounds| { #(#visits)* });
    };
    Ok(comparable(
        input,
        &requiring(&input.generics, quote!(#public::Results)),
        quote!(ByFields),
        compare,
    ))
}
