//! What is emitted beside an error, so that one slip does not cascade.

use crate::attr::is_ours;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, FnArg, ItemFn};

/// The user's function without our attributes. Parameters that only the kernel uses are not unused.
pub fn plain_function(function: &ItemFn) -> ItemFn {
    let mut plain = function.clone();
    plain.attrs.retain(|attr| {
        !["ignore", "should_panic", "result"]
            .iter()
            .any(|name| attr.path().is_ident(name))
    });
    for input in &mut plain.sig.inputs {
        if let FnArg::Typed(param) = input {
            param
                .attrs
                .retain(|attr| !is_ours(attr) && crate::attr::is_builtin(attr));
            param
                .attrs
                .push(syn::parse_quote!(#[allow(unused_variables, non_snake_case)]));
        }
    }
    plain
        .sig
        .generics
        .type_params_mut()
        .for_each(|param| param.attrs.retain(|attr| !is_ours(attr)));
    // A reference has the kernel's parameters and loops like a kernel, and a test need not be generic in earnest.
    plain.attrs.push(syn::parse_quote!(#[allow(clippy::too_many_arguments, clippy::needless_range_loop, clippy::manual_memcpy, clippy::extra_unused_type_parameters)]));
    plain
}

pub fn expand(function: &ItemFn, error: Error) -> TokenStream {
    let (function, error) = (plain_function(function), error.into_compile_error());
    quote!(#error #[allow(dead_code)] #function)
}
