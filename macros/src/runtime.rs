//! How generated code reaches the runtime, and its two defences against tests that never run.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use std::path::Path;
use std::sync::LazyLock;

/// The runtime's name in the crate being compiled. Cargo tells rustc of a renamed dependency with
/// `--extern NAME=PATH`, which is exact where reading the manifest would not be.
fn name() -> Ident {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        let renamed = |argument: String| {
            let (name, path) = argument.split_once('=')?;
            let is_ours = Path::new(path)
                .file_name()?
                .to_str()?
                .starts_with("libkernel_test-");
            is_ours.then(|| name.rsplit(':').next().unwrap_or(name).to_owned())
        };
        std::env::args_os()
            .filter_map(|argument| argument.into_string().ok())
            .find_map(renamed)
            .unwrap_or("kernel_test".to_owned())
    });
    Ident::new(&NAME, Span::call_site())
}

pub fn public() -> TokenStream {
    let name = name();
    quote!(::#name)
}

pub fn private() -> TokenStream {
    let name = name();
    quote!(::#name::__private)
}

/// A test that only libtest sees, so that it runs, and fails, only if `harness = false` is missing.
pub fn harness_guard(name: &Ident) -> TokenStream {
    quote! {
        #[::core::prelude::v1::test]
        fn #name() {
            ::core::panic!(
                "kernel tests did not run. Add this to Cargo.toml:\n\n[[test]]\nname = {:?}\nharness = false\n\nand end the file with `kernel_test::main!();`\n",
                ::core::env!("CARGO_CRATE_NAME"),
            )
        }
    }
}

/// Importing a second `test` from a macro makes every `#[test]` in the crate ambiguous, which is an
/// error. The import's name is all that we can say in it.
pub fn refuse_plain_tests() -> TokenStream {
    let (name, guard) = (
        name(),
        harness_guard(&Ident::new("needs_harness_false", Span::call_site())),
    );
    quote! {
        #[macro_use(test)]
        extern crate #name as _;
        #guard
    }
}
