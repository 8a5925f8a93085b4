//! Small wrong edits to a kernel, for `--mutants`.

use super::assembly::Assembly;
use super::branches::{branch_starts, live_kernel};
use super::lex::{Class, Token, directives, lex};
use super::listed::GENERATED;
use super::pass::Pass;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ops::Range;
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

/// A function or a macro: its name, its file, and the tokens of its body.
struct Definition<'a> {
    name: &'a str,
    file: usize,
    body: Vec<Token<'a>>,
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

fn find_definitions<'a>(file: usize, tokens: &[Token<'a>]) -> Vec<Definition<'a>> {
    let mut found = Vec::new();
    for directive in directives(tokens) {
        if let [_, define, name, rest @ ..] = directive
            && define.text == "define"
        {
            let has_params = rest
                .first()
                .is_some_and(|open| open.text == "(" && open.start == name.end());
            let body = if has_params {
                closing(rest, 0).map_or(rest.len(), |close| close + 1)
            } else {
                0
            };
            // A lone constant is a setting, such as a tile size, that is right at any value.
            if rest.len() > body + 1 || rest.last().is_some_and(|only| only.class == Class::Word) {
                found.push(Definition {
                    name: name.text,
                    file,
                    body: rest[body..].to_vec(),
                });
            }
        }
    }
    let code: Vec<Token> = tokens
        .iter()
        .filter(|token| token.directive.is_none())
        .copied()
        .collect();
    let (mut at, mut name) = (0, None);
    while at < code.len() {
        let close = closing(&code, at).unwrap_or(at);
        match code[at].text {
            "(" if at > 0
                && code[at - 1].class == Class::Word
                && code[at - 1].text != "__attribute__" =>
            {
                name = Some(code[at - 1].text)
            }
            "{" => found.extend(name.take().map(|name| Definition {
                name,
                file,
                body: code[at..=close].to_vec(),
            })),
            ";" | "=" => name = None,
            _ => {}
        }
        at = close + 1;
    }
    found
}

/// The bracket that closes the one at `open`.
fn closing(tokens: &[Token], open: usize) -> Option<usize> {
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

fn is_keyword(word: &str) -> bool {
    matches!(word, "return" | "else" | "case" | "do" | "goto" | "sizeof")
}

fn is_builtin_type(word: &str) -> bool {
    let scalar = word.trim_end_matches(|c: char| c.is_ascii_digit());
    crate::data::Scalar::ALL
        .iter()
        .any(|known| known.opencl_name() == scalar)
        || matches!(word, "void" | "const" | "size_t")
}

/// The bytes to replace, the text to put there, and the edit in words.
type Edit = (Range<usize>, String, String);

struct Editor<'a> {
    tokens: &'a [Token<'a>],
    text: &'a str,
    types: &'a BTreeSet<&'a str>,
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

    fn edits(&self, at: usize) -> Vec<Edit> {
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
