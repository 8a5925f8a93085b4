//! What every part of the expansion shares.

use crate::ast::Test;
use proc_macro2::{Ident, Span, TokenStream};

pub struct Expander<'a> {
    pub test: &'a Test,
    pub private: TokenStream,
    pub public: TokenStream,
}

/// A name of our own.
pub fn own(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}
