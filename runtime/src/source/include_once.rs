//! Headers that are meant to be included once, by `#pragma once` or by an include guard.

use super::lex::{directives, lex, words};
use std::path::{Path, PathBuf};

/// The text without its `#pragma once` and `_Pragma("once")`, if it has either. Every other token
/// keeps its line and column.
pub fn without_pragma_once(text: &str) -> Option<String> {
    if !text.contains("once") {
        return None;
    }
    let tokens = lex(text);
    let mut pragmas = Vec::from_iter(
        directives(&tokens).filter(|directive| words(directive) == ["pragma", "once"]),
    );
    for four in tokens.windows(4) {
        let spelled = four.iter().map(|token| token.text);
        if four[0].directive.is_none() && spelled.eq(["_Pragma", "(", "\"once\"", ")"]) {
            pragmas.push(four);
        }
    }
    if pragmas.is_empty() {
        return None;
    }
    let mut blanked = text.to_owned();
    for token in pragmas.into_iter().flatten() {
        if !token.text.starts_with('/') {
            blanked.replace_range(token.start..token.end(), &" ".repeat(token.text.len()));
        }
    }
    Some(blanked)
}

/// Whether a header has `#pragma once`, or opens with an include guard.
pub fn is_guarded(text: &str) -> bool {
    if without_pragma_once(text).is_some() {
        return true;
    }
    let tokens = lex(text);
    let opening: Vec<Vec<&str>> = directives(&tokens).take(2).map(words).collect();
    let [first, second] = &opening[..] else {
        return false;
    };
    matches!((&first[..], &second[..]), (["ifndef", guard], ["define", defined, ..]) if guard == defined)
}

/// The headers with `#pragma once` that have been expanded, and the branches that each was in.
#[derive(Default)]
pub struct IncludedOnce {
    /// A number for each branch of a conditional directive that is open, outermost first.
    branches: Vec<usize>,
    branches_so_far: usize,
    headers: Vec<(PathBuf, Vec<usize>)>,
}

impl IncludedOnce {
    /// Follows a conditional directive with this name.
    pub fn follow(&mut self, directive: &str) {
        if !directive.starts_with("if") {
            self.branches.pop();
        }
        if directive != "endif" {
            self.branches_so_far += 1;
            self.branches.push(self.branches_so_far);
        }
    }

    /// Notes that a header is expanded in the current branch.
    pub fn add(&mut self, header: &Path) {
        self.headers
            .push((header.to_owned(), self.branches.clone()));
    }

    pub fn is_empty(&self) -> bool {
        self.headers.is_empty()
    }

    /// How often a header has been expanded.
    pub fn times(&self, header: &Path) -> usize {
        self.headers
            .iter()
            .filter(|(known, _)| known == header)
            .count()
    }

    /// Whether the compiler has seen this header if it gets here, whichever branches are live.
    pub fn is_certain(&self, header: &Path) -> bool {
        self.headers
            .iter()
            .any(|(known, branches)| known == header && self.branches.starts_with(branches))
    }
}
