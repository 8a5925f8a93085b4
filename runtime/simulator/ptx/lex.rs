//! Splitting PTX into tokens.

use crate::value::Scalar;

/// These directives end with their line, and each is one token.
const LINE_DIRECTIVES: [&str; 5] = [".loc", ".file", ".version", ".target", ".address_size"];

pub struct Tokens<'a> {
    tokens: Vec<&'a str>,
    next: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(ptx: &'a str) -> Self {
        let is_in_word = |c: char| c.is_alphanumeric() || "_$%.-".contains(c);
        let mut tokens = Vec::new();
        let mut is_in_section = false;
        for line in ptx.lines().map(str::trim) {
            // A section holds debugging information, which is most of the text.
            if is_in_section || line.starts_with(".section") {
                is_in_section = !line.ends_with('}');
                continue;
            }
            if line
                .split_whitespace()
                .next()
                .is_some_and(|word| LINE_DIRECTIVES.contains(&word))
            {
                tokens.push(line);
                continue;
            }
            let mut rest = line.split("//").next().unwrap_or_default();
            while let Some(first) = rest.chars().next() {
                let word_end = |from: usize| {
                    rest[from..]
                        .find(|c| !is_in_word(c))
                        .map_or(rest.len(), |len| from + len)
                };
                let mut word = word_end(0);
                // A modifier may have parts, as `shared::cta` has.
                while rest[word..].starts_with("::") {
                    word = word_end(word + 2);
                }
                let (token, after) = rest.split_at(word.max(first.len_utf8()));
                tokens.push(token);
                rest = after.trim_start();
            }
        }
        Self { tokens, next: 0 }
    }

    /// The token this many after the next, which is empty past the end.
    pub fn peek(&self, ahead: usize) -> &'a str {
        self.tokens
            .get(self.next + ahead)
            .copied()
            .unwrap_or_default()
    }

    pub fn take(&mut self) -> Result<&'a str, String> {
        let token = self.tokens.get(self.next).ok_or("the PTX ends too early")?;
        self.next += 1;
        Ok(token)
    }

    /// Takes the next token if it is this one.
    pub fn accept(&mut self, token: &str) -> bool {
        let is_next = self.peek(0) == token;
        self.next += usize::from(is_next);
        is_next
    }

    /// Takes the tokens before `end`, and that too.
    pub fn until(&mut self, end: &str) -> Result<Vec<&'a str>, String> {
        let mut taken = Vec::new();
        while !self.accept(end) {
            taken.push(self.take()?);
        }
        Ok(taken)
    }
}

/// The bits of an integer, or of a float in hexadecimal.
pub fn number(token: &str) -> Option<u64> {
    let digits = token.trim_end_matches('U');
    match digits.get(..2) {
        Some("0f" | "0F" | "0d" | "0D" | "0x" | "0X") => u64::from_str_radix(&digits[2..], 16).ok(),
        Some("0b") => u64::from_str_radix(&digits[2..], 2).ok(),
        _ => digits.parse::<i128>().ok().map(|number| number as u64),
    }
}

/// The type that a word such as `u32` names.
pub fn scalar(word: &str) -> Option<Scalar> {
    let (class, width) = word.split_at_checked(1)?;
    match (class, width.parse()) {
        _ if word == "pred" => Some(Scalar::PREDICATE),
        _ if word == "f16x2" => Some(Scalar::U32),
        ("s", Ok(width @ (8 | 16 | 32 | 64))) => Some(Scalar::signed(width)),
        ("u" | "b", Ok(width @ (8 | 16 | 32 | 64))) => Some(Scalar::unsigned(width)),
        ("f", Ok(width @ (16 | 32 | 64))) => Some(Scalar::float(width)),
        _ => None,
    }
}
