//! Clues in a kernel's text. The text is not preprocessed, so each of them may mislead.

use super::naming::stem;
use crate::data::Scalar;
use crate::signature::Type;
use crate::source::mentions;
use crate::source::{Class, Token, find_definitions, is_assignment, lex, reachable};
use std::collections::HashMap;

/// How many macros and typedefs are followed to find a type. They may form a circle.
const ALIAS_DEPTH: usize = 8;

/// The words in a pointer's type that say nothing of its elements.
const QUALIFIERS: [&str; 7] = [
    "global", "__global", "const", "__const", "volatile", "restrict", "unsigned",
];

/// A whole program, without its comments.
pub struct ProgramText<'a> {
    tokens: Vec<Token<'a>>,
    /// The word that each option, macro or typedef stands for. The first definition counts.
    aliases: HashMap<&'a str, &'a str>,
}

impl<'a> ProgramText<'a> {
    pub fn new(text: &'a str, options: &'a str) -> Self {
        let mut aliases = HashMap::new();
        for option in options.split_whitespace() {
            if let Some((name, value)) = option.trim_start_matches("-D").split_once('=') {
                aliases.insert(name, value);
            }
        }
        let mut tokens = lex(text);
        tokens.retain(|token| token.class != Class::Comment);
        for run in tokens.windows(3) {
            if let ["define", name, value] | ["typedef", value, name] =
                [run[0].text, run[1].text, run[2].text]
            {
                aliases.entry(name).or_insert(value);
            }
        }
        Self { tokens, aliases }
    }

    pub fn body(&self, kernel: &str) -> KernelBody<'_> {
        let definitions = find_definitions(0, &self.tokens);
        let mut tokens = Vec::new();
        for definition in reachable(definitions, &[kernel.to_owned()]) {
            match definition.body[..] {
                [brace] if brace.text == "{" => tokens.extend(self.up_to_next_kernel(brace)),
                _ => tokens.extend(definition.body),
            }
        }
        KernelBody {
            tokens,
            aliases: &self.aliases,
        }
    }

    /// A body has no matching brace if each branch of an `#if` opens the same block.
    fn up_to_next_kernel(&self, brace: Token) -> impl Iterator<Item = &Token<'a>> {
        let start = self
            .tokens
            .partition_point(|token| token.start < brace.start);
        let rest = self.tokens[start..].iter();
        rest.take_while(|token| !matches!(token.text, "kernel" | "__kernel"))
    }
}

/// A kernel's body, with the functions and macros that it uses. Those tend to keep its names.
pub struct KernelBody<'a> {
    tokens: Vec<Token<'a>>,
    aliases: &'a HashMap<&'a str, &'a str>,
}

/// What a kernel plainly does to the elements of a buffer.
#[derive(Clone, Copy, Default)]
pub struct BufferUse {
    pub loads: bool,
    pub stores: bool,
    /// Whether one statement both loads and stores an element, as `+=` does.
    pub updates: bool,
}

/// A cast to a pointer to global memory.
struct Cast<'a> {
    /// The type of the elements, as it is spelled.
    pointee: &'a str,
    /// The first name in what is cast.
    operand: &'a str,
}

impl Cast<'_> {
    fn is_to_bytes(&self) -> bool {
        matches!(self.pointee, "char" | "uchar" | "void")
    }

    /// A pointer into `src` is often called something like `src_row`.
    fn is_of(&self, buffer: &str) -> bool {
        let stem = stem(buffer);
        self.operand == buffer || (stem.len() > 2 && self.operand.to_lowercase().contains(&stem))
    }
}

impl KernelBody<'_> {
    pub fn mentions(&self, name: &str) -> bool {
        !self.places(name).is_empty()
    }

    /// The number of dimensions in which it asks for its place in the launch.
    pub fn dimensions(&self) -> usize {
        let mut dimensions = 1;
        for function in ["get_global_id", "get_group_id", "get_local_id"] {
            for at in self.places(function) {
                if let Ok(axis @ 0..3) = self.word(at + 2).parse::<usize>() {
                    dimensions = dimensions.max(axis + 1);
                }
            }
        }
        for at in ["blockIdx", "threadIdx"]
            .into_iter()
            .flat_map(|variable| self.places(variable))
        {
            dimensions = dimensions.max(
                ["x", "y", "z"]
                    .iter()
                    .position(|axis| *axis == self.word(at + 2))
                    .map_or(1, |axis| axis + 1),
            );
        }
        dimensions
    }

    pub fn access(&self, buffer: &str) -> BufferUse {
        let mut access = BufferUse::default();
        for mention in mentions(&self.tokens, buffer) {
            let is_atomic =
                mention.before(2).starts_with("atom") || mention.before(3).starts_with("atom");
            let has_path = !mention.path.is_empty();
            let is_element = has_path || mention.before(1) == "*";
            if is_element && mention.after == "=" {
                // With a type before its star, this declares a pointer.
                access.stores |= has_path || matches!(mention.before(2), ";" | "{" | "}" | ")");
            } else if is_atomic || (is_element && is_update(mention.after)) {
                access.updates = true;
            } else if has_path && mention.before(1) != "&" {
                access.loads = true;
            }
        }
        access
    }

    /// Whether `name` stands in a subscript of the buffer.
    pub fn indexes_with(&self, buffer: &str, name: &str) -> bool {
        mentions(&self.tokens, buffer)
            .iter()
            .flat_map(|mention| mention.path)
            .any(|token| token.text == name)
    }

    /// Whether it divides this number, as it would to turn bytes into elements.
    pub fn divides(&self, name: &str) -> bool {
        let mut places = self.places(name).into_iter();
        places.any(|at| matches!(self.word(at + 1), "/" | ">>" | "/=" | ">>="))
    }

    pub fn casts_to_bytes(&self, buffer: &str) -> bool {
        let mut casts = self.casts().into_iter();
        casts.any(|cast| cast.is_to_bytes() && cast.is_of(buffer))
    }

    /// The type of element that it casts a buffer to.
    pub fn cast_of(&self, buffer: &str) -> Option<Type> {
        let mut casts = self.casts();
        casts.retain(|cast| cast.is_of(buffer));
        casts.iter().find_map(|cast| self.element(cast))
    }

    /// The first type of element that it casts anything to.
    pub fn first_cast(&self) -> Option<Type> {
        self.casts().iter().find_map(|cast| self.element(cast))
    }

    fn element(&self, cast: &Cast) -> Option<Type> {
        if cast.is_to_bytes() {
            return None;
        }
        // A vector that is spelled out is a way to load several elements. One with a name is a
        // pixel.
        if let Type::Builtin(scalar, _) = Type::named(cast.pointee) {
            return Some(Type::Builtin(scalar, 1));
        }
        let mut name = cast.pointee;
        for _ in 0..ALIAS_DEPTH {
            name = self.aliases.get(name)?;
            if let ty @ Type::Builtin(..) = Type::named(name) {
                return Some(ty);
            }
        }
        None
    }

    fn casts(&self) -> Vec<Cast<'_>> {
        let mut casts = Vec::new();
        for open in self.places("(") {
            let mut words = Vec::new();
            let mut star = open + 1;
            while self.is_name(star) {
                words.push(self.word(star));
                star += 1;
            }
            let is_global = words.iter().any(|word| word.ends_with("global"));
            if !is_global || self.word(star) != "*" || self.word(star + 1) != ")" {
                continue;
            }
            let Some(&(mut pointee)) = words.iter().find(|word| !QUALIFIERS.contains(word)) else {
                continue;
            };
            if words.contains(&"unsigned") {
                pointee = unsigned(pointee);
            }
            let operand = self.operand(star + 2);
            casts.push(Cast { pointee, operand });
        }
        casts
    }

    /// The first name from `at` on that is no part of another cast.
    fn operand(&self, mut at: usize) -> &str {
        while matches!(self.word(at), "(" | ")" | "*" | "&")
            || QUALIFIERS.contains(&self.word(at))
            || Type::named(self.word(at)) != Type::Unknown
        {
            at += 1;
        }
        self.word(at)
    }

    /// Where this token stands, other than as the name of a field.
    fn places(&self, text: &str) -> Vec<usize> {
        let mut places = Vec::new();
        for (at, token) in self.tokens.iter().enumerate() {
            if token.text == text && !matches!(self.word(at.wrapping_sub(1)), "." | "->") {
                places.push(at);
            }
        }
        places
    }

    fn is_name(&self, at: usize) -> bool {
        let token = self.tokens.get(at);
        token.is_some_and(|token| token.class == Class::Word)
    }

    fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| token.text)
    }
}

fn is_update(operator: &str) -> bool {
    is_assignment(operator) || matches!(operator, "++" | "--")
}

/// The one word for `unsigned` and this type.
fn unsigned(signed: &str) -> &str {
    let mut names = Scalar::ALL.into_iter().map(Scalar::opencl_name);
    let found = names.find(|name| name.strip_prefix('u') == Some(signed));
    found.unwrap_or(signed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_whose_braces_do_not_match_still_gives_clues() {
        let text = "kernel void a() {\n#if A\n{\n#else\n{\n#endif\n get_global_id(1); } }\nkernel \
                    void b() { get_global_id(2); }";
        assert_eq!(ProgramText::new(text, "").body("a").dimensions(), 2);
    }

    #[test]
    fn casts_are_followed_through_options_macros_and_typedefs() {
        let text = "#define PIXEL T\n#define LOOP LOOP\ntypedef PIXEL pixel;\nkernel void k() \
                    {(global pixel *)(a + 1); (global const unsigned short *)((global char \
                    *)b);(global float4 *)src_row; (global LOOP *)c; }";
        let program = ProgramText::new(text, "-D T=uchar4");
        let body = program.body("k");
        for (buffer, ty) in [("a", "uchar4"), ("b", "ushort"), ("src", "float")] {
            assert_eq!(body.cast_of(buffer), Some(Type::named(ty)), "{buffer}");
        }
        assert_eq!(body.cast_of("c"), None);
        assert!(body.casts_to_bytes("b") && !body.casts_to_bytes("a"));
    }
}
