//! OpenCL C split into tokens, far enough to find directives and to edit expressions.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Word,
    Number,
    Quoted,
    Comment,
    Punctuation,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub start: usize,
    /// From 1.
    pub line: usize,
    /// For a token of a preprocessor directive: where that directive's `#` is.
    pub directive: Option<usize>,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The number of the line after the one on which the token ends.
    pub fn next_line(&self) -> usize {
        self.line + self.text.matches('\n').count() + 1
    }
}

pub fn lex(text: &str) -> Vec<Token<'_>> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::new();
    let (mut at, mut line, mut directive, mut line_is_blank) = (0, 1, None, true);
    while at < bytes.len() {
        match bytes[at] {
            b'\n' => (at, line, directive, line_is_blank) = (at + 1, line + 1, None, true),
            b'\\' if bytes.get(at + 1) == Some(&b'\n') => (at, line) = (at + 2, line + 1),
            b' ' | b'\t' | b'\x0b' | b'\x0c' => at += 1,
            first => {
                let (class, len) = next_token(&bytes[at..]);
                if first == b'#' && line_is_blank {
                    directive = Some(at);
                }
                let token = Token {
                    class,
                    text: &text[at..at + len],
                    start: at,
                    line,
                    directive,
                };
                if matches!(class, Class::Comment | Class::Quoted) {
                    line += token.text.matches('\n').count();
                }
                line_is_blank &= class == Class::Comment;
                at += len;
                tokens.push(token);
            }
        }
    }
    tokens
}

fn next_token(rest: &[u8]) -> (Class, usize) {
    let until = |from: usize, ends: &dyn Fn(usize) -> bool| {
        (from..rest.len())
            .find(|&at| ends(at))
            .unwrap_or(rest.len())
    };
    let in_word =
        |byte: u8| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80..);
    match rest {
        [b'/', b'/', ..] => (
            Class::Comment,
            until(2, &|at| rest[at] == b'\n' && rest[at - 1] != b'\\'),
        ),
        [b'/', b'*', ..] => (
            Class::Comment,
            until(4, &|at| rest[at - 2] == b'*' && rest[at - 1] == b'/'),
        ),
        [quote @ (b'"' | b'\''), ..] => {
            // An apostrophe in `#error` or in dead code has no partner, so a line ends it too.
            let mut at = 1;
            while at < rest.len() && rest[at] != *quote && rest[at] != b'\n' {
                at += if rest[at] == b'\\' { 2 } else { 1 };
            }
            (
                Class::Quoted,
                if rest.get(at) == Some(quote) {
                    at + 1
                } else {
                    at.min(rest.len())
                },
            )
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let exponent_sign = |at: usize| {
                matches!(
                    (rest[at - 1], rest[at]),
                    (b'e' | b'E' | b'p' | b'P', b'+' | b'-')
                )
            };
            (
                Class::Number,
                until(1, &|at| {
                    !(in_word(rest[at]) || rest[at] == b'.' || exponent_sign(at))
                }),
            )
        }
        [first, ..] if in_word(*first) => (Class::Word, until(1, &|at| !in_word(rest[at]))),
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => (Class::Punctuation, 3),
        [b'-', b'>', ..]
        | [
            b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!',
            b'=',
            ..,
        ] => (Class::Punctuation, 2),
        [
            first @ (b'+' | b'-' | b'&' | b'|' | b'<' | b'>' | b'#'),
            second,
            ..,
        ] if first == second => (Class::Punctuation, 2),
        _ => (Class::Punctuation, 1),
    }
}

/// The tokens of each preprocessor directive, comments included.
pub fn directives<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    tokens
        .chunk_by(|a, b| a.directive == b.directive)
        .filter(|run| run[0].directive.is_some())
}

/// The words of a directive after its `#`.
pub fn words<'a>(directive: &[Token<'a>]) -> Vec<&'a str> {
    directive[1..]
        .iter()
        .filter(|token| token.class != Class::Comment)
        .map(|token| token.text)
        .collect()
}

pub fn is_conditional(name: &str) -> bool {
    matches!(name, "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif")
}

/// The bracket that closes the one at `open`.
pub fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(open) {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" if depth == 1 => return Some(at),
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            break;
        }
    }
    None
}

pub fn is_keyword(word: &str) -> bool {
    matches!(word, "return" | "else" | "case" | "do" | "goto" | "sizeof")
}
