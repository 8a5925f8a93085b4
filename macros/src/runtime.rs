//! How generated code reaches the runtime, and its two defences against tests that never run.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use std::path::Path;
use std::sync::LazyLock;

/// The runtime's name in the crate being compiled. Cargo tells rustc of a renamed dependency with
/// `--extern NAME=PATH`, which is exact where reading the manifest would not be.
fn name() -> Ident {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        for argument in std::env::args_os() {
            if let Some(name) = argument.to_str().and_then(extern_name) {
                return name.to_owned();
            }
        }
        "kernel_test".to_owned()
    });
    Ident::new(&NAME, Span::call_site())
}

/// The `NAME` of an argument `[OPTIONS:]NAME=PATH`, if the path is that of the runtime.
fn extern_name(argument: &str) -> Option<&str> {
    let (name, path) = argument.split_once('=')?;
    let file = Path::new(path).file_name()?.to_str()?;
    if !file.starts_with("libkernel_test-") {
        return None;
    }
    name.rsplit(':').next()
}

/// The path of the runtime crate.
pub fn public() -> TokenStream {
    let name = name();
    quote!(::#name)
}

/// The path of the hidden module that the runtime keeps for generated code.
pub fn private() -> TokenStream {
    let name = name();
    quote!(::#name::__private)
}

/// A test that only libtest sees, so that it runs, and fails, only if `harness = false` is missing.
pub fn harness_guard(name: &Ident) -> TokenStream {
    let message = "kernel tests did not run. Add this to Cargo.toml:\n\n\
                   [[test]]\nname = {:?}\nharness = false\n\n\
                   and end the file with `kernel_test::main!();`\n";
    quote! {
        #[::core::prelude::v1::test]
        fn #name() {
            ::core::panic!(#message, ::core::env!("CARGO_CRATE_NAME"))
        }
    }
}

/// Importing a second `test` from a macro makes every `#[test]` in the crate ambiguous, which is an
/// error. The import's name is all that we can say in it.
pub fn refuse_plain_tests() -> TokenStream {
    let name = name();
    let guard = harness_guard(&Ident::new("needs_harness_false", Span::call_site()));
    quote! {
        #[macro_use(test)]
        extern crate #name as _;
        #guard
    }
}
