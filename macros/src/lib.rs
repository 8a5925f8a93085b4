//! The procedural macros of `kernel-test`, which re-exports and documents them.
//!
//! Each one parses, validates and expands. They emit data and a call to the user's function, and
//! know nothing of devices. A test expands to code that runs under the standard harness, or under
//! `kernel_test::main!()` in a target with `harness = false`.
//!
#![doc = include_str!("../README.md")]

mod assertion;
mod ast;
mod attr;
mod bounds;
mod derive;
mod entry;
mod error;
mod exemption;
mod expand;
mod fallback;
mod harness;
mod keys;
mod launch;
mod mention;
mod param;
mod python;
mod runtime;
mod rustc;
mod tokens;
mod ty;
mod valid;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as TokenStream2;
use syn::{DeriveInput, Error, ItemFn, Result, parse_macro_input};

/// Implemented in `kernel-test-macros`.
#[proc_macro_attribute]
pub fn kernel_test(keys: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as ItemFn);
    try_expand(keys.into(), &function)
        .unwrap_or_else(|error| fallback::expand(&function, error))
        .into()
}

fn try_expand(keys: TokenStream2, function: &ItemFn) -> Result<TokenStream2> {
    let test = ast::Test::parse(keys, function)?;
    valid::check(&test)?;
    Ok(expand::test(&test, function))
}

/// Implemented in `kernel-test-macros`.
#[proc_macro_derive(Element, attributes(random, result))]
pub fn derive_element(input: TokenStream) -> TokenStream {
    derive::element(&parse_macro_input!(input as DeriveInput))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// Implemented in `kernel-test-macros`.
#[proc_macro_derive(Results, attributes(result))]
pub fn derive_results(input: TokenStream) -> TokenStream {
    derive::results(&parse_macro_input!(input as DeriveInput))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

#[doc(hidden)]
#[proc_macro]
pub fn compare_results(input: TokenStream) -> TokenStream {
    parse_macro_input!(input with assertion::assertion).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn refuse_plain_tests(_: TokenStream) -> TokenStream {
    harness::refuse_plain_tests().into()
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn refuse_plain_test(_: TokenStream, _: TokenStream) -> TokenStream {
    harness::refuse_plain_test().into()
}
