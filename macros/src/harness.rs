//! What the compiler's arguments tell: which harness runs the tests, and what the runtime is
//! called.
//!
//! A `crate = path` key, as serde has, would make each test and derive of a renamed dependency say
//! so.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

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
    /// No `cfg` tells the two apart, but rustc's own arguments do.
    pub fn of_this_crate() -> Self {
        static HARNESS: LazyLock<Harness> = LazyLock::new(|| {
            let arguments = compiler_arguments();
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

/// The arguments of the compiler that runs this macro. Bazel passes them in a file, as `@path`.
pub fn compiler_arguments() -> Vec<String> {
    let mut arguments = Vec::new();
    for argument in std::env::args_os() {
        let argument = argument.to_string_lossy();
        match argument.strip_prefix('@').map(std::fs::read_to_string) {
            Some(Ok(file)) => arguments.extend(file.lines().map(str::to_owned)),
            _ => arguments.push(argument.into_owned()),
        }
    }
    arguments
}

/// Code that fails to compile, with advice, if the target has no `main`. Only the first test gets
/// it.
pub fn require_main() -> TokenStream {
    static IS_FIRST: AtomicBool = AtomicBool::new(true);
    if Harness::of_this_crate() != Harness::Own || !IS_FIRST.swap(false, Ordering::Relaxed) {
        return TokenStream::new();
    }
    let private = private();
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
    let name = name();
    quote! {
        #[macro_use(test)]
        extern crate #name as _;
    }
}

pub fn refuse_plain_test() -> TokenStream {
    quote! {
        ::core::compile_error!(
            "a plain `#[test]` never runs in a target with `harness = false`; write `#[kernel_test]` instead, \
             or remove `harness = false` and `kernel_test::main!();`"
        );
    }
}

/// The runtime's name in the crate being compiled. Cargo tells rustc of a renamed dependency with
/// `--extern NAME=PATH`, which is exact where reading the manifest would not be.
pub fn name() -> Ident {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        for argument in crate::harness::compiler_arguments() {
            if let Some(name) = extern_name(&argument) {
                return name.to_owned();
            }
        }
        "kernel_test".to_owned()
    });
    Ident::new(&NAME, Span::call_site())
}

/// The `NAME` of an argument `[OPTIONS:]NAME=PATH`, if the path is that of the runtime.
fn extern_name(argument: &str) -> Option<&str> {
    let (name, path) = argument.trim_start_matches("--extern=").split_once('=')?;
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
