//! What both derives emit.

use crate::runtime;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Generics, parse_quote};

/// A copy of `generics` in which every type parameter must implement the trait `required`.
pub fn requiring(generics: &Generics, required: TokenStream) -> Generics {
    let mut generics = generics.clone();
    for param in generics.type_params_mut() {
        param.bounds.push(parse_quote!(#required));
    }
    generics
}

/// The impls that let `assert_results_eq!` compare the struct.
///
/// `marker` names a type of the runtime that keeps the impls of the two derives apart. `compare`
/// is the body of `Item::compare`, and uses the parameters that are declared here.
pub fn comparable(
    input: &DeriveInput,
    generics: &Generics,
    marker: TokenStream,
    compare: TokenStream,
) -> TokenStream {
    let public = runtime::public();
    let private = runtime::private();
    let name = &input.ident;
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let ty = quote!(#name #type_generics);
    quote! {
        #[automatically_derived]
        impl #impl_generics #public::Results<#private::#marker> for #ty #where_clause {
            #public::__gather_as_item!();
        }

        #[automatically_derived]
        impl #impl_generics #private::MadeOf<#private::#marker, Self> for #ty #where_clause {}

        #[automatically_derived]
        impl #impl_generics #private::Item<#private::#marker> for #ty #where_clause {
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
