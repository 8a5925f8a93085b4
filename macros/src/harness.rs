//! Which harness runs the tests, and the checks that a target with `harness = false` needs.

use crate::{runtime, rustc};
use proc_macro2::TokenStream;
use quote::quote;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// What runs the tests of the crate that is being compiled.
#[derive(Clone, Copy, PartialEq)]
pub enum Harness {
    /// The standard one.
    Libtest,
    /// The target is a test with `harness = false`.
    Own,
    /// The crate is not compiled as a test, or not by rustc.
    Unknown,
}

impl Harness {
    /// No `cfg` tells the harnesses apart, but rustc's own arguments do.
    pub fn of_this_crate() -> Self {
        static HARNESS: LazyLock<Harness> = LazyLock::new(|| {
            let arguments = rustc::arguments();
            if arguments.iter().any(|argument| argument == "--test") {
                Harness::Libtest
            } else if arguments.windows(2).any(|pair| pair == ["--cfg", "test"]) {
                Harness::Own
            } else {
                Harness::Unknown
            }
        });
        *HARNESS
    }
}

/// Code that fails to compile, with advice, if the target has no `main`. Only the first test gets
/// it.
pub fn require_main() -> TokenStream {
    static IS_FIRST: AtomicBool = AtomicBool::new(true);
    if Harness::of_this_crate() != Harness::Own || !IS_FIRST.swap(false, Ordering::Relaxed) {
        return TokenStream::new();
    }
    let private = runtime::private();
    // The glob import hides the stand-in if the crate's root has a `main`.
    quote! {
        const _: () = {
            use #private::missing_main as main;
            {
                use crate::*;
                #private::require_main(&main);
            }
        };
    }
}

/// Without libtest, a plain `#[test]` would vanish. This puts [`refuse_plain_test`] in its place.
pub fn refuse_plain_tests() -> TokenStream {
    if Harness::of_this_crate() == Harness::Libtest {
        return TokenStream::new();
    }
    let name = runtime::name();
    quote! {
        #[macro_use(test)]
        extern crate #name as _;
    }
}

/// The error that stands in for a plain `#[test]`.
pub fn refuse_plain_test() -> TokenStream {
    quote! {
        ::core::compile_error!(
            "a plain `#[test]` never runs in a target with `harness = false`; write `#[kernel_test]` instead, \
             or remove `harness = false` and `kernel_test::main!();`"
        );
    }
}
