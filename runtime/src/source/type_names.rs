//! Guessing which words of a program name types.
//!
//! Mutation needs this because the star in `real *p` is no product, and `(real)-x` no difference.

use super::lex::{Class, Token, is_keyword};
use crate::data::Scalar;
use std::collections::BTreeSet;

/// The words that a program seems to use as types or qualifiers.
#[derive(Default)]
pub struct TypeNames<'a> {
    /// Those that were seen in declarations. The built-in types need not be among them.
    declared: BTreeSet<&'a str>,
}

impl<'a> TypeNames<'a> {
    /// Notes each word that stands right before another, as `real` does in `real x`.
    pub fn learn(&mut self, tokens: &[Token<'a>]) {
        for pair in tokens.windows(2) {
            let first = &pair[0];
            let are_words = first.class == Class::Word && pair[1].class == Class::Word;
            if are_words && !is_keyword(first.text) && first.directive.is_none() {
                self.declared.insert(first.text);
            }
        }
    }

    pub fn contains(&self, word: &str) -> bool {
        is_builtin(word) || self.declared.contains(word)
    }
}

fn is_builtin(word: &str) -> bool {
    if matches!(word, "void" | "const" | "size_t") {
        return true;
    }
    let without_width = word.trim_end_matches(|c: char| c.is_ascii_digit());
    Scalar::ALL
        .iter()
        .any(|scalar| scalar.opencl_name() == without_width)
}
