//! `#[derive(Element)]`, which describes the layout of a struct that a device can hold.

use super::impls::{comparable, requiring};
use super::input::{Field, fields, has_repr};
use crate::runtime;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Result};

pub fn element(input: &DeriveInput) -> Result<TokenStream> {
    let (public, private, name) = (runtime::public(), runtime::private(), &input.ident);
    let fields = fields(input, "Element")?;
    if !has_repr(input, &["C", "transparent"]) {
        return Err(Error::new(
            name.span(),
            "Rust may reorder these fields; add `#[repr(C)]`, or `#[repr(C, packed)]`",
        ));
    }
    if fields.is_empty() {
        return Err(Error::new(
            name.span(),
            "an `Element` needs at least one field",
        ));
    }
    let any_marked = fields.iter().any(|field| field.bounds.is_some());
    let mut described = Vec::new();
    for Field {
        member,
        path,
        ty,
        bounds,
    } in &fields
    {
        let mut layout = quote_spanned!(ty.span()=> <#ty as #public::Element>::describe());
        match bounds {
            None if any_marked => layout.extend(quote!(.uncompared())),
            Some(bounds) if !bounds.keys.is_empty() => {
                if let Some(span) = bounds.span_of("unordered") {
                    return Err(Error::new(
                        span,
                        "`unordered` applies to a whole buffer; put it on the test's `#[result]`",
                    ));
                }
                let tolerance = bounds.tolerance(&private);
                layout.extend(quote!(.bounded(#tolerance)));
                layout.extend(bounds.with.iter().map(|with| quote!(.judged::<#ty>(#with))));
            }
            _ => {}
        }
        described.push(quote!(.field(#path, ::core::mem::offset_of!(Self, #member), #layout)));
    }
    let generics = requiring(&input.generics, quote!(#public::Element));
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let comparable = comparable(
        input,
        &generics,
        quote!(ByLayout),
        quote!(__found.elements(__pairs, __path, __bounds, __with);),
    );
    let label = name.to_string();
    Ok(quote! {
        // SAFETY: every field is an `Element`, at the offset that the compiler reports.
        #[automatically_derived]
        unsafe impl #impl_generics #public::Element for #name #type_generics #where_clause {
            fn describe() -> #private::Layout {
                #private::Layout::composite(#label, ::core::mem::size_of::<Self>(), ::core::mem::align_of::<Self>()) #(#described)*
            }
        }

        #comparable
    })
}
