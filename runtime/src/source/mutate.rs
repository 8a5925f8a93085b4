//! The small wrong edits that can be made at one token of a kernel.

use super::lex::{Class, Token, closing, is_keyword};
use std::collections::BTreeSet;
use std::ops::Range;

fn is_builtin_type(word: &str) -> bool {
    let scalar = word.trim_end_matches(|c: char| c.is_ascii_digit());
    crate::data::Scalar::ALL
        .iter()
        .any(|known| known.opencl_name() == scalar)
        || matches!(word, "void" | "const" | "size_t")
}

/// The bytes to replace, the text to put there, and the edit in words.
type Edit = (Range<usize>, String, String);

pub struct Editor<'a> {
    pub tokens: &'a [Token<'a>],
    pub text: &'a str,
    pub types: &'a BTreeSet<&'a str>,
}

impl Editor<'_> {
    fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    fn span(&self, first: usize, last: usize) -> Range<usize> {
        self.tokens[first].start..self.tokens[last].end()
    }

    fn quote(&self, first: usize, last: usize) -> String {
        self.text[self.span(first, last)]
            .split_whitespace()
            .filter(|word| *word != "\\")
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn replace(&self, first: usize, last: usize, replacement: &str) -> Edit {
        (
            self.span(first, last),
            replacement.to_owned(),
            format!("`{}` to `{replacement}`", self.quote(first, last)),
        )
    }

    fn is_type(&self, word: &str) -> bool {
        is_builtin_type(word) || self.types.contains(word)
    }

    /// Whether the token before `at` ends an operand, which makes an operator at `at` binary.
    fn follows_operand(&self, at: usize) -> bool {
        at.checked_sub(1)
            .map(|before| self.tokens[before])
            .is_some_and(|before| match before.class {
                Class::Word => !is_keyword(before.text) && !self.is_type(before.text),
                Class::Punctuation => {
                    before.text == "]"
                        || (before.text == ")"
                            && !self.is_type(self.word(at.wrapping_sub(2)))
                            && self.word(at.wrapping_sub(2)) != "*")
                }
                _ => true,
            })
    }

    /// Whether the star at `at` follows a name that opens a statement or follows a qualifier.
    fn declares_pointer(&self, at: usize) -> bool {
        let before = self.word(at.wrapping_sub(2));
        self.tokens[at - 1].class == Class::Word
            && (matches!(before, ";" | "{" | "}") || self.is_type(before))
    }

    pub fn edits(&self, at: usize) -> Vec<Edit> {
        let swaps: &[&str] = match self.word(at) {
            "<" => &["<="],
            "<=" => &["<"],
            ">" => &[">="],
            ">=" => &[">"],
            "==" => &["!="],
            "!=" => &["=="],
            "&&" => &["||"],
            "||" => &["&&"],
            "+=" => &["-="],
            "-=" => &["+="],
            "*=" | "<<=" => &["+="],
            "/=" => &["*="],
            "<<" => &[">>"],
            ">>" => &["<<"],
            ">>=" => &["<<="],
            "+" if self.follows_operand(at) => &["-"],
            "-" if self.follows_operand(at) => &["+"],
            "*" if self.follows_operand(at) && !self.declares_pointer(at) => &["+"],
            "&" if self.follows_operand(at) => &["|"],
            "/" => &["*"],
            "%" => &["/"],
            "|" | "^" => &["&"],
            name if self.word(at + 1) == "(" => match name {
                "min" => &["max"],
                "max" => &["min"],
                "fmin" => &["fmax"],
                "fmax" => &["fmin"],
                "atomic_min" => &["atomic_max"],
                "atomic_max" => &["atomic_min"],
                "get_global_id" => &["get_local_id"],
                "get_local_id" => &["get_global_id"],
                "get_group_id" => &["get_local_id"],
                "get_local_size" => &["get_global_size"],
                "get_global_size" | "get_num_groups" => &["get_local_size"],
                _ => &[],
            },
            _ => &[],
        };
        let mut edits: Vec<Edit> = swaps
            .iter()
            .map(|swap| self.replace(at, at, swap))
            .collect();
        edits.extend(
            [
                self.constant(at),
                self.call(at),
                self.bounds_check(at),
                self.store(at),
            ]
            .into_iter()
            .flatten(),
        );
        edits
    }

    fn constant(&self, at: usize) -> Option<Edit> {
        let value: u64 = self
            .word(at)
            .trim_end_matches(['u', 'U', 'l', 'L'])
            .parse()
            .ok()?;
        let before = |back: usize| self.word(at.wrapping_sub(back));
        if before(1) == "(" && before(2).starts_with("get_") && self.word(at + 1) == ")" {
            return Some(self.replace(
                at - 2,
                at + 1,
                &format!("{}({})", before(2), u64::from(value == 0)),
            ));
        }
        // A larger array is never wrong.
        let sizes_an_array = before(1) == "[" && self.is_type(before(3));
        let suffix = self
            .word(at)
            .trim_start_matches(|c: char| c.is_ascii_digit());
        (!sizes_an_array)
            .then(|| self.replace(at, at, &format!("{}{suffix}", value.wrapping_add(1))))
    }

    fn call(&self, at: usize) -> Option<Edit> {
        let close = closing(self.tokens, at + 1).filter(|_| self.word(at + 1) == "(")?;
        let name = self.word(at);
        let whole = self.quote(at, close);
        if matches!(name, "barrier" | "work_group_barrier")
            || name.starts_with("vstore")
            || name.starts_with("write_image")
        {
            return Some((
                self.span(at, close),
                "(void)0".to_owned(),
                format!("dropped `{whole}`"),
            ));
        }
        let operation = name
            .strip_prefix("atomic_")
            .or(name.strip_prefix("atom_"))?;
        let mut comma = at + 2;
        while comma < close && self.word(comma) != "," {
            comma = closing(self.tokens, comma).unwrap_or(comma) + 1;
        }
        let target = format!("(*({}))", self.quote(at + 2, comma - 1));
        let operand = if comma + 1 < close {
            format!("({})", self.quote(comma + 1, close - 1))
        } else {
            String::new()
        };
        let plain = match operation {
            "inc" => format!("{target}++"),
            "dec" => format!("{target}--"),
            "add" => format!("(({target} += {operand}) - {operand})"),
            "sub" => format!("(({target} -= {operand}) + {operand})"),
            "min" | "max" => format!("({target} = {operation}({target}, {operand}))"),
            "or" => format!("({target} |= {operand})"),
            "and" => format!("({target} &= {operand})"),
            "xor" => format!("({target} ^= {operand})"),
            _ => return None,
        };
        Some((self.span(at, close), plain, format!("`{whole}` made plain")))
    }

    fn bounds_check(&self, at: usize) -> Option<Edit> {
        let close = closing(self.tokens, at + 1).filter(|_| self.word(at) == "if")?;
        (at..close).find(|&inside| matches!(self.word(inside), "<" | "<=" | ">" | ">="))?;
        let then = if self.word(close + 1) == "{" {
            close + 2
        } else {
            close + 1
        };
        let leaves = matches!(self.word(then), "return" | "continue" | "break");
        let always = if leaves { "if (0)" } else { "if (1)" };
        Some((
            self.span(at, close),
            always.to_owned(),
            format!("dropped the check `{}`", self.quote(at, close)),
        ))
    }

    /// Drops a statement such as `y[i] = ..;`, `p->x += ..;` or `*out = ..;`.
    fn store(&self, at: usize) -> Option<Edit> {
        if !matches!(
            self.word(at.checked_sub(1)?),
            ";" | "{" | "}" | ")" | "else" | ":"
        ) {
            return None;
        }
        let mut indirect = self.word(at) == "*" && self.word(at - 1) != ")";
        let mut next = at + usize::from(indirect);
        self.tokens
            .get(next)
            .filter(|name| name.class == Class::Word)?;
        next += 1;
        while matches!(self.word(next), "[" | "." | "->") {
            indirect |= self.word(next) != ".";
            next = closing(self.tokens, next).unwrap_or(next + 1) + 1;
        }
        let assigns =
            self.word(next).ends_with('=') && !matches!(self.word(next), "==" | "!=" | "<=" | ">=");
        let end = (next..self.tokens.len())
            .find(|&end| self.word(end) == ";")
            .filter(|_| indirect && assigns)?;
        Some((
            self.span(at, end - 1),
            "(void)0".to_owned(),
            format!("dropped the store `{}`", self.quote(at, end - 1)),
        ))
    }
}
