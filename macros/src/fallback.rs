//! The user's function as plain Rust. It is emitted even beside an error, so that one slip does
//! not cascade.

use crate::attr::{is_builtin, is_ours};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Error, FnArg, ItemFn, parse_quote};

pub fn expand(function: &ItemFn, error: Error) -> TokenStream {
    let error = error.into_compile_error();
    let function = plain_function(function);
    quote! {
        #error

        #[allow(dead_code)]
        #function
    }
}

/// The user's function without the attributes that the macro consumes.
pub fn plain_function(function: &ItemFn) -> ItemFn {
    let mut plain = function.clone();
    plain.attrs.retain(|attr| !describes_test(attr));
    for input in &mut plain.sig.inputs {
        if let FnArg::Typed(param) = input {
            param.attrs.retain(is_builtin);
            // A parameter has the kernel's name for it, and perhaps only the kernel uses it.
            let allow = parse_quote!(#[allow(unused_variables, non_snake_case)]);
            param.attrs.push(allow);
        }
    }
    for param in plain.sig.generics.type_params_mut() {
        param.attrs.retain(|attr| !is_ours(attr));
    }
    // The body has the kernel's parameters and loops like a kernel, and a type parameter may serve
    // only to define a macro.
    plain.attrs.push(parse_quote! {
        #[allow(
            clippy::too_many_arguments,
            clippy::needless_range_loop,
            clippy::manual_memcpy,
            clippy::extra_unused_type_parameters,
        )]
    });
    plain
}

fn describes_test(attr: &Attribute) -> bool {
    let path = attr.path();
    path.is_ident("ignore") || path.is_ident("should_panic") || path.is_ident("result")
}
