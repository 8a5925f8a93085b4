//! Finding the names that the user's tokens refer to.
//!
//! The search knows nothing of scopes, so a closure's parameter can pass for a test's.

use proc_macro2::{Ident, Literal, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;

/// The first place where `tokens` has one of `names`, also inside a format string.
pub fn mention(tokens: &impl ToTokens, names: &[Ident]) -> Option<Ident> {
    let mut dots = 0;
    for token in tokens.to_token_stream() {
        // One dot leads to a field or a method; two are a range.
        let is_member = dots == 1;
        let found = match &token {
            TokenTree::Ident(word) if !is_member && names.contains(word) => Some(word.clone()),
            TokenTree::Group(group) => mention(&group.stream(), names),
            TokenTree::Literal(literal) => placeholder(literal, names),
            _ => None,
        };
        if found.is_some() {
            return found;
        }
        match token {
            TokenTree::Punct(punct) if punct.as_char() == '.' => dots += 1,
            _ => dots = 0,
        }
    }
    None
}

/// The first of `names` that `literal` holds as `{name}` or `{name:..}`, with the literal's span.
fn placeholder(literal: &Literal, names: &[Ident]) -> Option<Ident> {
    let text = literal.to_string();
    for name in names {
        if text.contains(&format!("{{{name}}}")) || text.contains(&format!("{{{name}:")) {
            return Some(Ident::new(&name.unraw().to_string(), literal.span()));
        }
    }
    None
}
