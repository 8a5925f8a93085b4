//! OpenCL C that is kept in C++ raw strings, so that a host program can `#include` it.

use crate::failure::{Result, bail};
use crate::source::{Class, Token, lex};
use std::cmp::Reverse;
use std::path::Path;

/// The C++ of such a file. It is a list of texts to remove, because a test can do that in one line.
#[derive(Debug, PartialEq)]
pub struct Wrapping {
    /// Each text, such as `R"(`, and the line ends in it, which stay. They are replaced in order.
    pub replacements: Vec<(String, String)>,
}

/// One raw string, with the C++ that leads up to it.
struct RawString<'a> {
    /// All from the first token that is no comment to the opening bracket.
    opening: &'a str,
    contents: &'a str,
    /// The closing bracket, the delimiter and the quote.
    closing: String,
    /// The text after that.
    rest: &'a str,
}

impl Wrapping {
    /// Finds the raw string around a kernel. The result is `None` for a file of plain OpenCL C.
    pub fn find(path: &Path, text: &str) -> Result<Option<Self>> {
        let mut strings = Vec::new();
        let mut rest = text;
        while let Some(string) = next_raw_string(path, rest)? {
            rest = string.rest;
            strings.push(string);
        }
        let Some(last) = strings.last_mut() else {
            return Ok(None);
        };
        if let Some(end) = code_tokens(rest).last() {
            last.closing += &rest[..end.end()];
        }

        // One text may be a part of another, so the longer goes first.
        let mut openings: Vec<&str> = strings.iter().map(|string| string.opening).collect();
        let mut closings: Vec<&str> = strings.iter().map(|string| &*string.closing).collect();
        openings.sort_by_key(|opening| Reverse(opening.len()));
        closings.sort_by_key(|closing| Reverse(closing.len()));
        let mut replacements = Vec::new();
        for mark in openings.into_iter().chain(closings) {
            if strings.iter().any(|string| string.contents.contains(mark)) {
                bail!(
                    "`{}` has `{mark}` both around its OpenCL C and in it; give all its raw \
                     strings the same delimiter",
                    path.display()
                );
            }
            let replacement = (mark.to_owned(), mark.matches('\n').collect());
            if !replacements.contains(&replacement) {
                replacements.push(replacement);
            }
        }
        Ok(Some(Self { replacements }))
    }

    pub fn remove(&self, mut text: String) -> String {
        for (mark, line_ends) in &self.replacements {
            text = text.replace(mark, line_ends);
        }
        text
    }
}

fn next_raw_string<'a>(path: &Path, text: &'a str) -> Result<Option<RawString<'a>>> {
    let tokens = code_tokens(text);
    for token in &tokens {
        // A string that comes after a parameter list is a part of some function.
        if token.text == "(" {
            break;
        }
        if !matches!(token.text, "R" | "u8R") {
            continue;
        }
        let Some(quoted) = text[token.end()..].strip_prefix('"') else {
            continue;
        };
        let Some((delimiter, after)) = quoted.split_once('(') else {
            continue;
        };
        let closing = format!("){delimiter}\"");
        let Some((contents, rest)) = after.split_once(&closing) else {
            bail!(
                "a raw string in `{}` is never closed with `{closing}`",
                path.display()
            );
        };
        return Ok(Some(RawString {
            opening: &text[tokens[0].start..text.len() - after.len()],
            contents,
            closing,
            rest,
        }));
    }
    Ok(None)
}

/// Comments outside the strings mean the same in OpenCL C, so they can stay.
fn code_tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = lex(text);
    tokens.retain(|token| token.class != Class::Comment);
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unwrapped(text: &str) -> Option<String> {
        let wrapping = Wrapping::find(Path::new("k.cl"), text).unwrap()?;
        Some(wrapping.remove(text.to_owned()))
    }

    #[test]
    fn lines_stay_in_place() {
        for (text, expected) in [
            ("// It's R\"x(\nR\"(\na\n)\"\n", "// It's R\"x(\n\na\n\n"),
            ("R\"CL(f(\"(a)\");)CL\"", "f(\"(a)\");"),
            ("R\"(a\n)\"\n// b\nR\"x(c)x\"", "a\n\n// b\nc"),
            ("#pragma once\nauto a =\nR\"(a;)\";\n", "\n\na;\n"),
            ("auto a = R\"(a)\";\nauto b = u8R\"(b)\";", "a\nb"),
        ] {
            assert_eq!(unwrapped(text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn plain_files_are_not_wrapped() {
        for text in ["// R\"(\nint a;", "void f() { g(R\"(a)\"); }", "int R;"] {
            assert_eq!(unwrapped(text), None);
        }
    }

    #[test]
    fn what_cannot_be_unwrapped_is_refused() {
        for text in ["R\"x( a )\"", "R\"(a)\" R\"x( \"()\" )x\""] {
            assert!(Wrapping::find(Path::new("k.cl"), text).is_err(), "{text}");
        }
    }
}
