//! Finding out which branches of a program's `#if`s are compiled.
//!
//! Only the driver's preprocessor knows. So one build defines a macro in every branch, and ends
//! with an empty kernel for each of those macros that is defined. The names of the built program's
//! kernels then list the live branches.

use super::expanded::ExpandedSource;
use super::lex::{Class, Token, directives, is_conditional, lex, words};
use super::pass::Pass;
use crate::device::LanguageKind;

/// Defines a macro of its own in each branch.
pub struct MarkBranches;

impl Pass for MarkBranches {
    fn branch_marker(&self, file: usize, line: usize) -> Option<String> {
        Some(format!("#define {}", marker(file, line)))
    }
}

fn marker(file: usize, line: usize) -> String {
    format!("KT_LIVE_{file}_{line}")
}

/// The name of the kernel that exists if the branch that starts at this line is compiled.
pub fn live_kernel(file: usize, line: usize) -> String {
    format!("is_{}", marker(file, line))
}

/// The first line of each stretch of a file between conditional directives.
pub fn branch_starts(tokens: &[Token]) -> Vec<usize> {
    let mut starts = vec![1];
    for directive in directives(tokens) {
        if words(directive)
            .first()
            .is_some_and(|name| is_conditional(name))
        {
            starts.push(directive[directive.len() - 1].next_line());
        }
    }
    starts
}

/// The kernels to append to an expanded source that [`MarkBranches`] has marked, or `None` if it
/// has no conditional directive.
pub fn liveness_probe(expanded: &ExpandedSource) -> Option<String> {
    let mut probe = String::new();
    let mut branches = 0;
    for (file, source) in expanded.files.iter().enumerate() {
        for line in branch_starts(&lex(&source.text)) {
            probe += &kernel_if_defined(
                &marker(file, line),
                &live_kernel(file, line),
                expanded.language,
            );
            branches += 1;
        }
    }
    (branches > expanded.files.len()).then_some(probe)
}

/// An empty kernel that a program has only if the macro `marker` is defined.
pub fn kernel_if_defined(marker: &str, kernel: &str, language: LanguageKind) -> String {
    let qualifier = language.kernel_qualifier();
    format!("#ifdef {marker}\n{qualifier} void {kernel}(void) {{}}\n#endif\n")
}

/// A file's tokens without its comments, and without the branches that are not compiled.
pub fn live_code<'a>(
    file: usize,
    mut tokens: Vec<Token<'a>>,
    live: Option<&[String]>,
) -> Vec<Token<'a>> {
    let starts = branch_starts(&tokens);
    let mut is_live = Vec::new();
    for &start in &starts {
        is_live.push(live.is_none_or(|live| live.contains(&live_kernel(file, start))));
    }
    tokens.retain(|token| {
        let branch = starts.partition_point(|&start| start <= token.line) - 1;
        token.class != Class::Comment && is_live[branch]
    });
    tokens
}
