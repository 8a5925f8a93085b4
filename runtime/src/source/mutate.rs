//! The small wrong edits that can be made at one token of a kernel.

use super::lex::{Class, Token, closing, is_assignment, is_keyword};
use super::type_names::TypeNames;
use crate::device::LanguageKind;
use std::ops::Range;

/// One wrong edit.
pub struct Edit {
    /// The bytes of the file that are replaced.
    pub span: Range<usize>,
    /// The text that takes their place. It has one line.
    pub replacement: String,
    /// The edit in words, for the user.
    pub description: String,
}

/// Finds the edits to one function or macro. Its methods take positions in `tokens`.
pub struct Editor<'a> {
    /// The body, without comments.
    pub tokens: &'a [Token<'a>],
    /// The whole file that the tokens come from.
    pub text: &'a str,
    /// The types of the whole program.
    pub types: &'a TypeNames<'a>,
    pub language: LanguageKind,
}

impl Editor<'_> {
    /// Every edit that the token at `at` gives rise to.
    pub fn edits(&self, at: usize) -> Vec<Edit> {
        let mut edits = Vec::new();
        edits.extend(self.swap_operator(at));
        edits.extend(self.swap_function(at));
        edits.extend(self.swap_index(at));
        edits.extend(self.change_constant(at));
        edits.extend(self.drop_call(at));
        edits.extend(self.make_atomic_plain(at));
        edits.extend(self.drop_bounds_check(at));
        edits.extend(self.drop_store(at));
        edits
    }

    fn swap_operator(&self, at: usize) -> Option<Edit> {
        let other = match self.token(at) {
            "<" => "<=",
            "<=" => "<",
            ">" => ">=",
            ">=" => ">",
            "==" => "!=",
            "!=" => "==",
            "&&" => "||",
            "||" => "&&",
            "+=" => "-=",
            "-=" | "*=" | "<<=" => "+=",
            "/=" => "*=",
            "<<" => ">>",
            ">>" => "<<",
            ">>=" => "<<=",
            "+" if self.follows_operand(at) => "-",
            "-" if self.follows_operand(at) => "+",
            "*" if self.follows_operand(at) && !self.declares_pointer(at) => "+",
            "&" if self.follows_operand(at) => "|",
            "/" => "*",
            "%" => "/",
            "|" | "^" => "&",
            _ => return None,
        };
        Some(self.replace(at, at, other))
    }

    /// Calls a built-in that is easily mistaken for the one that is called.
    fn swap_function(&self, at: usize) -> Option<Edit> {
        if self.token(at + 1) != "(" {
            return None;
        }
        let other = match self.token(at) {
            "min" => "max",
            "max" => "min",
            "fmin" => "fmax",
            "fmax" => "fmin",
            "atomic_min" => "atomic_max",
            "atomic_max" => "atomic_min",
            "get_global_id" | "get_group_id" => "get_local_id",
            "get_local_id" => "get_global_id",
            "atomicMin" => "atomicMax",
            "atomicMax" => "atomicMin",
            "fminf" => "fmaxf",
            "fmaxf" => "fminf",
            "get_local_size" => "get_global_size",
            "get_global_size" | "get_num_groups" => "get_local_size",
            _ => return None,
        };
        Some(self.replace(at, at, other))
    }

    /// Takes a CUDA thread's index for its block's, or the other way round.
    fn swap_index(&self, at: usize) -> Option<Edit> {
        let other = match self.token(at) {
            "threadIdx" => "blockIdx",
            "blockIdx" => "threadIdx",
            _ => return None,
        };
        Some(self.replace(at, at, other))
    }

    /// Adds one to a decimal integer, or gives a call such as `get_global_id(0)` another axis.
    fn change_constant(&self, at: usize) -> Option<Edit> {
        let literal = self.token(at);
        let digits = literal.trim_end_matches(['u', 'U', 'l', 'L']);
        let value: u64 = digits.parse().ok()?;

        let function = self.token_before(at, 2);
        let is_only_argument = self.token_before(at, 1) == "(" && self.token(at + 1) == ")";
        if is_only_argument && function.starts_with("get_") {
            let other_axis = if value == 0 { 1 } else { 0 };
            return Some(self.replace(at - 2, at + 1, &format!("{function}({other_axis})")));
        }
        // In `float tile[16]`, a larger array is never wrong.
        if self.token_before(at, 1) == "[" && self.types.contains(self.token_before(at, 3)) {
            return None;
        }
        let suffix = &literal[digits.len()..];
        Some(self.replace(at, at, &format!("{}{suffix}", value.wrapping_add(1))))
    }

    /// Drops a barrier, or a call that stores something.
    fn drop_call(&self, at: usize) -> Option<Edit> {
        let name = self.token(at);
        let is_barrier = matches!(
            name,
            "barrier"
                | "work_group_barrier"
                | "__syncthreads"
                | "__syncwarp"
                | "workgroupBarrier"
                | "storageBarrier"
        );
        let is_store =
            name.starts_with("vstore") || name.starts_with("write_image") || name == "textureStore";
        if !is_barrier && !is_store {
            return None;
        }
        let close = self.end_of_call(at)?;
        Some(Edit {
            span: self.span(at, close),
            replacement: self.without_effect(at, close),
            description: format!("dropped `{}`", self.quote(at, close)),
        })
    }

    /// Does the work of an atomic function with ordinary operators, which race.
    fn make_atomic_plain(&self, at: usize) -> Option<Edit> {
        let name = self.token(at);
        let operation = ["atomic_", "atom_", "atomic"]
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix))?
            .to_lowercase();
        // CUDA's `atomicInc` and `atomicDec` wrap at a limit, which no operator does.
        if matches!(name, "atomicInc" | "atomicDec") {
            return None;
        }
        let close = self.end_of_call(at)?;
        let first_argument = at + 2;
        if first_argument == close {
            return None;
        }
        let comma = self.end_of_argument(first_argument, close);
        let target = format!("(*({}))", self.quote(first_argument, comma - 1));
        let operand = if comma + 1 < close {
            format!("({})", self.quote(comma + 1, close - 1))
        } else {
            String::new()
        };
        Some(Edit {
            span: self.span(at, close),
            replacement: plain_operation(&operation, &target, &operand)?,
            description: format!("`{}` made plain", self.quote(at, close)),
        })
    }

    /// Lets every work-item past an `if` whose condition has `<`, `<=`, `>` or `>=`.
    fn drop_bounds_check(&self, at: usize) -> Option<Edit> {
        if self.token(at) != "if" {
            return None;
        }
        let close = self.end_of_condition(at)?;
        if !(at..close).any(|inside| matches!(self.token(inside), "<" | "<=" | ">" | ">=")) {
            return None;
        }
        let mut first_statement = close + 1;
        if self.token(first_statement) == "{" {
            first_statement += 1;
        }
        // A check either turns work-items away or admits them.
        let turns_away = matches!(self.token(first_statement), "return" | "continue" | "break");
        let replacement = match (self.language, turns_away) {
            // The condition stays, for the reason that `without_effect` gives.
            (LanguageKind::Wgsl, true) => format!("if ({}) && false", self.code(at + 1, close)),
            (LanguageKind::Wgsl, false) => format!("if ({}) || true", self.code(at + 1, close)),
            (_, true) => "if (0)".to_owned(),
            (_, false) => "if (1)".to_owned(),
        };
        Some(Edit {
            span: self.span(at, close),
            replacement,
            description: format!("dropped the check `{}`", self.quote(at, close)),
        })
    }

    /// Drops a statement such as `y[i] = ..;`, `p->x += ..;` or `*out = ..;`.
    fn drop_store(&self, at: usize) -> Option<Edit> {
        let starts_statement = matches!(
            self.token_before(at, 1),
            ";" | "{" | "}" | ")" | "else" | ":"
        );
        if !starts_statement {
            return None;
        }
        let operator = self.skip_memory_target(at)?;
        if !is_assignment(self.token(operator)) {
            return None;
        }
        let semicolon = (operator..self.tokens.len()).find(|&next| self.token(next) == ";")?;
        Some(Edit {
            span: self.span(at, semicolon - 1),
            replacement: self.without_effect(at, semicolon - 1),
            description: format!("dropped the store `{}`", self.quote(at, semicolon - 1)),
        })
    }

    /// What takes the place of the call or the store from token `first` to token `last`.
    fn without_effect(&self, first: usize, last: usize) -> String {
        match self.language {
            // A variable that a shader does not mention is no parameter. Any test that binds it
            // would then fail, whatever it checks.
            LanguageKind::Wgsl => format!("if false {{ {}; }}", self.code(first, last)),
            LanguageKind::OpenCl | LanguageKind::Cuda => "(void)0".to_owned(),
        }
    }

    /// The last token of the condition of the `if` at `at`. In WGSL, it needs no brackets.
    fn end_of_condition(&self, at: usize) -> Option<usize> {
        match self.language {
            LanguageKind::Wgsl => (at..self.tokens.len()).find(|&last| self.token(last + 1) == "{"),
            LanguageKind::OpenCl | LanguageKind::Cuda => closing(self.tokens, at + 1),
        }
    }

    /// The position after a target that starts at `at` and goes through a pointer or an index. It
    /// is `None` for anything else, such as a plain variable or its field.
    fn skip_memory_target(&self, at: usize) -> Option<usize> {
        // After a bracket, a star may be a product.
        let dereferences = self.token(at) == "*" && self.token_before(at, 1) != ")";
        let name = if dereferences { at + 1 } else { at };
        if self.tokens.get(name)?.class != Class::Word {
            return None;
        }
        let mut is_indirect = dereferences;
        let mut next = name + 1;
        while matches!(self.token(next), "[" | "." | "->") {
            is_indirect |= self.token(next) != ".";
            // An index ends at its bracket, and a field at its name.
            let last = closing(self.tokens, next).unwrap_or(next + 1);
            next = last + 1;
        }
        is_indirect.then_some(next)
    }

    /// The closing bracket of the call whose name is at `at`, if it is a call.
    fn end_of_call(&self, at: usize) -> Option<usize> {
        if self.token(at + 1) != "(" {
            return None;
        }
        closing(self.tokens, at + 1)
    }

    /// The comma after the argument that starts at `first`, or else the call's bracket `close`.
    fn end_of_argument(&self, first: usize, close: usize) -> usize {
        let mut at = first;
        while at < close && self.token(at) != "," {
            at = closing(self.tokens, at).unwrap_or(at) + 1;
        }
        at
    }

    /// Whether the token before `at` ends an operand, which makes an operator at `at` binary.
    fn follows_operand(&self, at: usize) -> bool {
        if at == 0 {
            return false;
        }
        let before = &self.tokens[at - 1];
        match before.class {
            Class::Word => !is_keyword(before.text) && !self.types.contains(before.text),
            Class::Punctuation if before.text == ")" => !self.ends_cast(at - 1),
            Class::Punctuation => before.text == "]",
            Class::Number | Class::Quoted | Class::Comment => true,
        }
    }

    /// Whether the bracket at `close` ends a cast, such as `(int)` or `(real *)`.
    fn ends_cast(&self, close: usize) -> bool {
        let inside = self.token_before(close, 1);
        inside == "*" || self.types.contains(inside)
    }

    /// Whether the star at `at` declares a pointer to a type that is not known as one. That is so
    /// if the word before it opens a statement or follows a qualifier.
    fn declares_pointer(&self, at: usize) -> bool {
        let before_word = self.token_before(at, 2);
        self.tokens[at - 1].class == Class::Word
            && (matches!(before_word, ";" | "{" | "}") || self.types.contains(before_word))
    }

    /// The text of the token at `at`. It is empty outside the body.
    fn token(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    /// The text of the token `distance` places before `at`. It is empty outside the body.
    fn token_before(&self, at: usize, distance: usize) -> &str {
        self.token(at.wrapping_sub(distance))
    }

    /// The bytes from the start of token `first` to the end of token `last`.
    fn span(&self, first: usize, last: usize) -> Range<usize> {
        self.tokens[first].start..self.tokens[last].end()
    }

    /// The text from token `first` to token `last`, on one line.
    fn quote(&self, first: usize, last: usize) -> String {
        let text = &self.text[self.span(first, last)];
        let mut parts: Vec<&str> = text.split_whitespace().collect();
        parts.retain(|&part| part != "\\");
        parts.join(" ")
    }

    /// The tokens from `first` to `last` on one line, without the comments between them.
    fn code(&self, first: usize, last: usize) -> String {
        let words: Vec<&str> = (first..=last).map(|at| self.token(at)).collect();
        words.join(" ")
    }

    fn replace(&self, first: usize, last: usize, replacement: &str) -> Edit {
        Edit {
            span: self.span(first, last),
            replacement: replacement.to_owned(),
            description: format!("`{}` to `{replacement}`", self.quote(first, last)),
        }
    }
}

/// An expression that changes `target` as the atomic function for `operation` would.
fn plain_operation(operation: &str, target: &str, operand: &str) -> Option<String> {
    let plain = match operation {
        "inc" => format!("{target}++"),
        "dec" => format!("{target}--"),
        // Kernels use the old value that these two return, so the expression gives it too.
        "add" => format!("(({target} += {operand}) - {operand})"),
        "sub" => format!("(({target} -= {operand}) + {operand})"),
        "min" | "max" => format!("({target} = {operation}({target}, {operand}))"),
        "or" => format!("({target} |= {operand})"),
        "and" => format!("({target} &= {operand})"),
        "xor" => format!("({target} ^= {operand})"),
        _ => return None,
    };
    Some(plain)
}
