//! Source text split into C's tokens, far enough to find directives and to edit expressions.
//!
//! `logos` would add a macro crate to every user's build, and would not track directives.

/// The kind of a token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// A name or a keyword.
    Word,
    /// An integer or a float, with its suffix.
    Number,
    /// A string or a character, with its quotes.
    Quoted,
    Comment,
    /// An operator, a bracket, or any other character.
    Punctuation,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    /// The offset of its first byte in the text.
    pub start: usize,
    /// The line on which it starts, counted from 1.
    pub line: usize,
    /// The offset of the `#` of the preprocessor directive that it belongs to, if any.
    pub directive: Option<usize>,
}

impl Token<'_> {
    /// The offset just after its last byte.
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The number of the line after the one on which the token ends.
    pub fn next_line(&self) -> usize {
        self.line + self.text.matches('\n').count() + 1
    }
}

/// The tokens of a text whose lines end in `\n`. The text need not be a valid program.
pub fn lex(text: &str) -> Vec<Token<'_>> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::new();
    let mut at = 0;
    let mut line = 1;
    let mut directive = None;
    // A `#` starts a directive only if nothing but comments comes before it on its line.
    let mut line_is_blank = true;
    while at < bytes.len() {
        match bytes[at] {
            b'\n' => {
                at += 1;
                line += 1;
                directive = None;
                line_is_blank = true;
            }
            b'\\' if continuation_len(&bytes[at..]) > 0 => {
                at += continuation_len(&bytes[at..]);
                line += 1;
            }
            b' ' | b'\t' | b'\x0b' | b'\x0c' => at += 1,
            first => {
                let (class, len) = next_token(&bytes[at..]);
                if line_is_blank && (first == b'#' || bytes[at..].starts_with(b"%:")) {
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

/// The class and the length of the token that `rest` starts with.
fn next_token(rest: &[u8]) -> (Class, usize) {
    match rest {
        [b'/', b'/', ..] => (Class::Comment, line_comment_len(rest)),
        [b'/', b'*', ..] => (Class::Comment, block_comment_len(rest)),
        [b'"' | b'\'', ..] => (Class::Quoted, quoted_len(rest)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Class::Number, number_len(rest)),
        [first, ..] if is_word_byte(*first) => (Class::Word, word_len(rest)),
        _ => (Class::Punctuation, punctuation_len(rest)),
    }
}

/// A backslash at the end of a line carries the comment on to the next.
fn line_comment_len(rest: &[u8]) -> usize {
    let mut len = "//".len();
    while len < rest.len() && rest[len] != b'\n' {
        len += if rest[len] == b'\\' {
            continuation_len(&rest[len..]).max(1)
        } else {
            1
        };
    }
    len
}

/// The length of a backslash and the line end after it, or zero if none follows. Clang allows
/// spaces between the two.
fn continuation_len(backslash: &[u8]) -> usize {
    let spaces = backslash[1..]
        .iter()
        .take_while(|byte| matches!(byte, b' ' | b'\t'))
        .count();
    if backslash.get(1 + spaces) == Some(&b'\n') {
        spaces + 2
    } else {
        0
    }
}

/// A comment that is never closed takes the rest of the text.
fn block_comment_len(rest: &[u8]) -> usize {
    let mut len = "/**/".len();
    while len < rest.len() {
        if rest[len - 2] == b'*' && rest[len - 1] == b'/' {
            return len;
        }
        len += 1;
    }
    rest.len()
}

/// An apostrophe in `#error` or in dead code has no partner, so the end of a line ends it too.
fn quoted_len(rest: &[u8]) -> usize {
    let quote = rest[0];
    let mut len = 1;
    while len < rest.len() {
        match rest[len] {
            b'\n' => return len,
            b'\\' => len += 2,
            byte if byte == quote => return len + 1,
            _ => len += 1,
        }
    }
    rest.len()
}

/// As in the preprocessor, a number takes in letters, dots and the sign of an exponent.
fn number_len(rest: &[u8]) -> usize {
    let mut len = 1;
    while len < rest.len() {
        let continues = match rest[len] {
            b'.' => true,
            b'+' | b'-' => matches!(rest[len - 1], b'e' | b'E' | b'p' | b'P'),
            byte => is_word_byte(byte),
        };
        if !continues {
            break;
        }
        len += 1;
    }
    len
}

fn word_len(rest: &[u8]) -> usize {
    let mut len = 1;
    while len < rest.len() && is_word_byte(rest[len]) {
        len += 1;
    }
    len
}

/// Every byte outside ASCII counts, so that no token ends inside a character.
fn is_word_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80..)
}

fn punctuation_len(rest: &[u8]) -> usize {
    match *rest {
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => 3,
        [b'-', b'>', ..] | [b'%', b':', ..] => 2,
        [first, b'=', ..] if b"+-*/%&|^<>=!".contains(&first) => 2,
        [first, second, ..] if first == second && b"+-&|<>#".contains(&first) => 2,
        _ => 1,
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

/// Whether a directive with this name starts or ends a branch of the preprocessor.
pub fn is_conditional(name: &str) -> bool {
    matches!(name, "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif")
}

/// The position of the bracket that closes the one at `open`. It is `None` if that token opens
/// nothing, or is never closed.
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

/// Whether this keyword can stand right before an operand, without being a type or a value.
pub fn is_keyword(word: &str) -> bool {
    matches!(word, "return" | "else" | "case" | "do" | "goto" | "sizeof")
}

/// Whether this operator is `=` or a compound assignment, such as `+=`.
pub fn is_assignment(operator: &str) -> bool {
    operator.ends_with('=') && !matches!(operator, "==" | "!=" | "<=" | ">=")
}
