//! The mutants of a program, for `--mutants`: copies of it that each have one wrong edit.

use super::assembly::Assembly;
use super::branches::{branch_starts, live_kernel};
use super::lex::{Class, is_keyword, lex};
use super::listed::GENERATED;
use super::mutate::Editor;
use super::pass::Pass;
use super::reachable::{Definition, find_definitions};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use xxhash_rust::xxh3::xxh3_64;

/// In a comment, it exempts its own line, or the next one if it stands alone.
const HARMLESS: &str = "mutants: skip";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mutant {
    pub file: String,
    pub line: usize,
    start: usize,
    end: usize,
    replacement: String,
    pub edit: String,
    /// The line as the user wrote it.
    pub source: String,
    /// Of the whole text that the offsets are into.
    text_hash: u64,
}

impl Pass for Mutant {
    /// The text with this edit made, if it is the text that the edit is for.
    fn edit(&self, text: &str) -> Option<String> {
        if xxh3_64(text.as_bytes()) != self.text_hash {
            return None;
        }
        // The replacement has one line, so the lines that it replaces are kept as continuations.
        let line_ends = "\\\n".repeat(text[self.start..self.end].matches('\n').count());
        let (before, after) = (&text[..self.start], &text[self.end..]);
        Some(format!("{before} {}{line_ends} {after}", self.replacement))
    }
}

/// Every edit to `kernels` and to what they use. `live` holds the kernel names of the liveness
/// probe, if there was one.
pub fn mutants(assembly: &Assembly, kernels: &[String], live: Option<&[String]>) -> Vec<Mutant> {
    let (mut definitions, mut exempt, mut types) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for (file, source) in assembly.files.iter().enumerate() {
        let mut tokens = lex(&source.text);
        for (at, comment) in tokens
            .iter()
            .enumerate()
            .filter(|(_, token)| token.class == Class::Comment && token.text.contains(HARMLESS))
        {
            let trailing = at > 0 && tokens[at - 1].line == comment.line;
            let next = tokens[at..]
                .iter()
                .find(|token| token.class != Class::Comment)
                .filter(|_| !trailing);
            exempt.insert((file, next.unwrap_or(comment).line));
        }
        let starts = branch_starts(&tokens);
        let is_live =
            |start: &usize| live.is_none_or(|live| live.contains(&live_kernel(file, *start)));
        let active: Vec<bool> = starts.iter().map(is_live).collect();
        tokens.retain(|token| {
            token.class != Class::Comment
                && active[starts.partition_point(|&start| start <= token.line) - 1]
        });
        // In `real *p`, the star is no product.
        types.extend(
            tokens
                .windows(2)
                .filter(|pair| {
                    pair[0].class == Class::Word
                        && pair[1].class == Class::Word
                        && !is_keyword(pair[0].text)
                        && pair[0].directive.is_none()
                })
                .map(|pair| pair[0].text),
        );
        definitions.extend(find_definitions(file, &tokens));
    }

    let mut used: BTreeSet<&str> = kernels.iter().map(String::as_str).collect();
    // A kernel whose name a macro pastes together could be any function.
    if !used.iter().all(|kernel| {
        definitions
            .iter()
            .any(|definition| definition.name == *kernel)
    }) {
        used.extend(definitions.iter().map(|definition| definition.name));
    }
    let mut mutants = Vec::new();
    while let Some(position) = definitions
        .iter()
        .position(|definition| used.contains(definition.name))
    {
        let Definition { file, body, .. } = definitions.swap_remove(position);
        used.extend(
            body.iter()
                .filter(|token| token.class == Class::Word)
                .map(|token| token.text),
        );
        let source = &assembly.files[file];
        if source.name == GENERATED {
            continue;
        }
        let text_hash = xxh3_64(source.text.as_bytes());
        let editor = Editor {
            tokens: &body,
            text: &source.text,
            types: &types,
        };
        for (at, token) in body
            .iter()
            .enumerate()
            .filter(|(_, token)| !exempt.contains(&(file, token.line)))
        {
            mutants.extend(
                editor
                    .edits(at)
                    .into_iter()
                    .map(|(span, replacement, edit)| Mutant {
                        file: source.name.clone(),
                        line: token.line,
                        start: span.start,
                        end: span.end,
                        replacement,
                        edit,
                        source: source
                            .text
                            .lines()
                            .nth(token.line - 1)
                            .unwrap_or_default()
                            .trim()
                            .to_owned(),
                        text_hash,
                    }),
            );
        }
    }
    mutants.sort();
    mutants
}
