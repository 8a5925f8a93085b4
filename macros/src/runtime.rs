//! The paths by which generated code names the runtime crate, which a user may have renamed.
//!
//! The name comes from the compiler's arguments. A `crate = path` key, as serde has, would have to
//! be repeated on every test and derive.

use crate::rustc;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use std::path::Path;
use std::sync::LazyLock;

/// The runtime's name in the crate being compiled. Cargo tells rustc of a renamed dependency with
/// `--extern NAME=PATH`, which is exact where reading the manifest would not be.
pub fn name() -> Ident {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        for argument in rustc::arguments() {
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
