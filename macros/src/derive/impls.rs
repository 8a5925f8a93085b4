//! What both derives emit.

use crate::runtime;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Generics};

pub fn requiring(generics: &Generics, bound: TokenStream) -> Generics {
    let mut generics = generics.clone();
    generics
        .type_params_mut()
        .for_each(|param| param.bounds.push(syn::parse_quote!(#bound)));
    generics
}

/// The impls that make a struct an item of `assert_results_eq!`, under the marker `by`.
pub fn comparable(
    input: &DeriveInput,
    generics: &Generics,
    by: TokenStream,
    compare: TokenStream,
) -> TokenStream {
    let (public, private, name) = (runtime::public(), runtime::private(), &input.ident);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #impl_generics #public::Results<#private::#by> for #name #type_generics #where_clause {
            #public::__gather_as_item!();
        }

        #[automatically_derived]
        impl #impl_generics #private::MadeOf<#private::#by, Self> for #name #type_generics #where_clause {}

        #[automatically_derived]
        impl #impl_generics #private::Item<#private::#by> for #name #type_generics #where_clause {
            fn compare(
                __pairs: (&[&Self], &[&Self]),
                __path: &dyn ::core::ops::Fn(usize) -> ::std::string::String,
                __bounds: #private::Tolerance,
                __with: #private::With<'_, Self>,
                __found: &mut #private::Differences,
            ) {
                #compare
            }
        }
    }
}
