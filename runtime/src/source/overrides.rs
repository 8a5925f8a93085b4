//! Finding the directives of a program that override one of the test's defines.
//!
//! Most `#define`s of such a name are defaults inside an `#ifndef`, and only the driver's
//! preprocessor knows which are compiled. So each is preceded by a marker, and the program ends
//! with an empty kernel for each marker that is defined.

use super::branches::kernel_if_defined;
use super::lex::{Class, Token, lex, words};
use crate::device::LanguageKind;

/// A directive that overrides one of the test's defines, if it is compiled.
#[derive(Clone)]
pub struct Override {
    /// The name of the macro.
    pub name: String,
    /// The directive's place, as `FILE:LINE`.
    pub place: String,
}

/// The macro that is defined if the override at this position is compiled.
pub(super) fn marker(position: usize) -> String {
    format!("KT_OVERRIDE_{position}")
}

/// The kernel that the program has if the override at this position is compiled.
pub fn override_kernel(position: usize) -> String {
    format!("kt_override_{position}")
}

/// The text that ends a program with this many overrides.
pub(super) fn epilogue(count: usize, language: LanguageKind) -> String {
    (0..count)
        .map(|position| kernel_if_defined(&marker(position), &override_kernel(position), language))
        .collect()
}

/// The one of `defines` that this directive would override. `later` is the rest of its file.
pub(super) fn overridden<'d>(
    directive: &[Token],
    later: &[Token],
    defines: &'d [(String, String)],
) -> Option<&'d str> {
    let words = words(directive);
    let (name, value) = defines
        .iter()
        .find(|(name, _)| words.get(1) == Some(&name.as_str()))?;
    let overrides = match words[0] {
        "define" => !lex(value)
            .iter()
            .map(|token| token.text)
            .eq(words[2..].iter().copied()),
        // A header may tidy up after itself. That matters only if the macro is then used, and not
        // defined again, which is judged by itself.
        "undef" => {
            let next = later
                .iter()
                .position(|token| token.class == Class::Word && token.text == name);
            next.is_some_and(|at| at == 0 || later[at - 1].text != "define")
        }
        _ => false,
    };
    overrides.then_some(name)
}
