//! The mutants of a program, for `--mutants`: copies of it that each have one wrong edit.

use super::branches::live_code;
use super::expanded::{ExpandedSource, SourceFile};
use super::lex::{Class, Token, lex};
use super::listed::GENERATED;
use super::mutate::Editor;
use super::pass::Pass;
use super::reachable::{find_definitions, reachable};
use super::type_names::TypeNames;
use crate::coverage::hash_of;
use crate::device::LanguageKind;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A comment with this text exempts its own line, or the next line of code if it stands alone.
const SKIP_MARKER: &str = "mutants: skip";

/// One wrong edit to one file. Mutants sort by their fields, and so by their place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mutant {
    /// The name of the file.
    pub file: String,
    /// The line of the edit, counted from 1.
    pub line: usize,
    /// The offset of the first byte that is replaced.
    start: usize,
    /// The offset just after the last byte that is replaced.
    end: usize,
    /// The text that takes the place of those bytes.
    replacement: String,
    /// The edit in words.
    pub edit: String,
    /// The line as the user wrote it.
    pub source: String,
    /// The hash of the file's whole text, by which the file is recognised in a later build.
    text_hash: String,
    /// Whether it edits a macro, whose lines must be continued.
    is_in_macro: bool,
}

impl Mutant {
    /// Whether it edits the text with this hash.
    pub fn is_of(&self, hash: &str) -> bool {
        self.text_hash == hash
    }
}

impl Pass for Mutant {
    /// The text with this edit made, if it is the text that the edit is for.
    fn edit(&self, text: &str) -> Option<String> {
        if !self.is_of(&hash_of(text)) {
            return None;
        }
        // The replacement has one line, so the ends of the lines that it replaces are kept.
        let line_end = if self.is_in_macro { "\\\n" } else { "\n" };
        let line_ends = line_end.repeat(text[self.start..self.end].matches('\n').count());
        let before = &text[..self.start];
        let after = &text[self.end..];
        Some(format!("{before} {}{line_ends} {after}", self.replacement))
    }
}

/// Every edit to `kernels` and to what they use.
///
/// `live` names the kernels of the liveness probe, which tell the branches of `#if`s that are
/// compiled. Without it, every branch counts as compiled.
pub fn mutants(
    expanded: &ExpandedSource,
    kernels: &[String],
    live: Option<&[String]>,
) -> Vec<Mutant> {
    let mut definitions = Vec::new();
    let mut types = TypeNames::default();
    let mut exempt_by_file = Vec::new();
    for (file, source) in expanded.files.iter().enumerate() {
        let tokens = lex(&source.text);
        exempt_by_file.push(exempt_lines(&tokens));
        let code = live_code(file, tokens, live);
        types.learn(&code);
        definitions.extend(find_definitions(file, &code));
    }

    let mut mutants = Vec::new();
    for definition in reachable(definitions, kernels) {
        let source = &expanded.files[definition.file];
        if source.name != GENERATED {
            let exempt = &exempt_by_file[definition.file];
            mutants.extend(mutants_of_body(
                &definition.body,
                source,
                &types,
                expanded.language,
                exempt,
            ));
        }
    }
    mutants.sort();
    mutants
}

/// The lines that the user has marked with [`SKIP_MARKER`].
fn exempt_lines(tokens: &[Token]) -> BTreeSet<usize> {
    let mut lines = BTreeSet::new();
    for (at, token) in tokens.iter().enumerate() {
        if token.class == Class::Comment && token.text.contains(SKIP_MARKER) {
            lines.insert(marked_line(tokens, at));
        }
    }
    lines
}

/// The line that the comment at `at` is about.
fn marked_line(tokens: &[Token], at: usize) -> usize {
    let comment = &tokens[at];
    let stands_alone = at == 0 || tokens[at - 1].line != comment.line;
    if !stands_alone {
        return comment.line;
    }
    let next_code = tokens[at..]
        .iter()
        .find(|token| token.class != Class::Comment);
    next_code.unwrap_or(comment).line
}

/// The mutants of one function or macro of `source`.
fn mutants_of_body(
    body: &[Token],
    source: &SourceFile,
    types: &TypeNames,
    language: LanguageKind,
    exempt: &BTreeSet<usize>,
) -> Vec<Mutant> {
    let text_hash = hash_of(&source.text);
    let editor = Editor {
        tokens: body,
        text: &source.text,
        types,
        language,
    };
    let mut mutants = Vec::new();
    for (at, token) in body.iter().enumerate() {
        if exempt.contains(&token.line) {
            continue;
        }
        for edit in editor.edits(at) {
            let written = source.text.lines().nth(token.line - 1).unwrap_or_default();
            mutants.push(Mutant {
                file: source.name.clone(),
                line: token.line,
                start: edit.span.start,
                end: edit.span.end,
                replacement: edit.replacement,
                edit: edit.description,
                source: written.trim().to_owned(),
                text_hash: text_hash.clone(),
                is_in_macro: token.directive.is_some(),
            });
        }
    }
    mutants
}
