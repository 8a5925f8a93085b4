//! Finding the names that the user's tokens refer to.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::Ident;
use syn::ext::IdentExt;

/// Where `tokens` first names one of `names`, also inside a format string.
pub fn mention(tokens: &impl ToTokens, names: &[&Ident]) -> Option<Ident> {
    let mut dots = 0;
    tokens.to_token_stream().into_iter().find_map(|token| {
        // One dot leads to a field or a method; two are a range.
        let is_field = dots == 1;
        dots = if matches!(&token, TokenTree::Punct(dot) if dot.as_char() == '.') {
            dots + 1
        } else {
            0
        };
        match &token {
            TokenTree::Ident(word) if !is_field => names.contains(&word).then(|| word.clone()),
            TokenTree::Group(group) => mention(&group.stream(), names),
            TokenTree::Literal(literal) => {
                let is_formatted = |name: &&&Ident| {
                    ['}', ':']
                        .iter()
                        .any(|end| literal.to_string().contains(&format!("{{{name}{end}")))
                };
                names
                    .iter()
                    .find(is_formatted)
                    .map(|name| Ident::new(&name.unraw().to_string(), literal.span()))
            }
            _ => None,
        }
    })
}
