//! The places at which code names a variable, and what stands around each.

use super::lex::{Token, closing};

/// One place at which code names a variable.
pub struct Mention<'t, 'a> {
    /// The tokens before the name.
    earlier: &'t [Token<'a>],
    /// The subscripts and fields that follow it.
    pub path: &'t [Token<'a>],
    /// The token after those.
    pub after: &'a str,
}

impl<'a> Mention<'_, 'a> {
    /// The token that stands this far before the name.
    pub fn before(&self, distance: usize) -> &'a str {
        self.earlier
            .iter()
            .nth_back(distance - 1)
            .map_or("", |token| token.text)
    }
}

/// Each place at which `name` stands, other than as the name of a field.
pub fn mentions<'t, 'a>(tokens: &'t [Token<'a>], name: &str) -> Vec<Mention<'t, 'a>> {
    let word = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let is_mention =
        |&at: &usize| word(at) == name && !matches!(word(at.wrapping_sub(1)), "." | "->");
    let mention = |at: usize| {
        let mut end = at + 1;
        while matches!(word(end), "[" | "." | "->") {
            end = closing(tokens, end).unwrap_or(end + 1) + 1;
        }
        Mention {
            earlier: &tokens[..at],
            path: &tokens[at + 1..end.min(tokens.len())],
            after: word(end),
        }
    };
    (0..tokens.len()).filter(is_mention).map(mention).collect()
}
