//! What a kernel's text shows of how it uses its pointers.
//!
//! This only decides whether a case is worth running again, so whatever is not plain from the text
//! counts as possible.

use crate::data::Scalar;
use crate::device::LanguageKind;
use crate::signature::{Param, Signature};
use crate::source::ExpandedSource;
use crate::source::bare_name;
use crate::source::mentions;
use crate::source::{Class, Token, closing, directives, is_assignment, lex};
use crate::source::{find_definitions, parameter_list_len};
use std::collections::HashSet;

/// What a kernel has the chance to do.
pub struct KernelFacts {
    /// What it may do through each parameter.
    pub usage: Vec<Usage>,
    /// Whether each work-item of a 1-D launch touches only its own element of each parameter.
    pub keeps_to_own_element: Vec<bool>,
    pub may_use_local_memory: bool,

    pub casts_to_vectors: bool,
}

/// What a kernel may do through one parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Usage {
    /// The kernel never names the parameter.
    None,
    /// The kernel only assigns to elements, as in `y[i] = ..`.
    Stores,
    Any,
}

/// The tokens of a kernel's body, and the macros around it.
pub struct KernelText<'a> {
    /// The body, or one after another if the kernel is defined in several branches of an `#if`.
    body: Vec<Token<'a>>,
    /// The words that macros and options may bring into the body.
    injected: Vec<&'a str>,
}

impl<'a> KernelText<'a> {
    /// Finds a kernel's text. The result is `None` if the text does not show the kernel, as when a
    /// macro defines it.
    pub fn find(expanded: &'a ExpandedSource, kernel: &str) -> Option<Self> {
        if !expanded.self_contained {
            return None;
        }
        let mut tokens = lex(&expanded.text);
        tokens.retain(|token| token.class != Class::Comment);
        let mut body = Vec::new();
        for definition in find_definitions(0, &tokens) {
            if definition.name == bare_name(kernel) && definition.body[0].directive.is_none() {
                body.extend(definition.body);
            }
        }
        let mut injected: Vec<&str> = expanded
            .options
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .collect();
        for directive in directives(&tokens) {
            injected.extend(free_words(directive));
        }
        (!body.is_empty()).then_some(Self { body, injected })
    }

    pub fn usage(&self, param: &str) -> Usage {
        if self.injected.contains(&param) {
            return Usage::Any;
        }
        let mentions = mentions(&self.body, param);
        if mentions.is_empty() {
            return Usage::None;
        }
        // Either a star or a path leads to the element. With both, the pointer is loaded first.
        if mentions.iter().all(|mention| {
            mention.after == "=" && (mention.before(1) == "*") == mention.path.is_empty()
        }) {
            Usage::Stores
        } else {
            Usage::Any
        }
    }

    /// Whether each work-item of a 1-D launch touches only its own element of this parameter.
    pub fn keeps_to_own_element(&self, param: &str) -> bool {
        if self.injected.contains(&param) {
            return false;
        }
        // Checking a variable reads the whole body, so each is checked once.
        let mut checked = HashSet::new();
        mentions(&self.body, param).iter().all(|mention| {
            let Some(close) = closing(mention.path, 0) else {
                return false;
            };
            let subscript = &mention.path[1..close];
            let is_known = matches!(subscript, [variable] if !checked.insert(variable.text));
            mention.before(1) != "&" && (is_known || self.is_own_id(subscript))
        })
    }

    /// Whether it may declare local memory, which the work-items of a group share.
    pub fn may_share_memory(&self) -> bool {
        let shares = |word: &str| {
            matches!(
                word,
                "local"
                    | "__local"
                    | "barrier"
                    | "work_group_barrier"
                    | "__shared__"
                    | "__syncthreads"
            )
        };
        self.body.iter().any(|token| shares(token.text))
            || self.injected.iter().any(|word| shares(word))
    }

    /// Whether an expression is the global id along the first axis, or a variable that never holds
    /// anything else.
    fn is_own_id(&self, expression: &[Token]) -> bool {
        const SPELLINGS: [&str; 5] = [
            "get_global_id(0)",
            "blockIdx.x*blockDim.x+threadIdx.x",
            "blockDim.x*blockIdx.x+threadIdx.x",
            "threadIdx.x+blockIdx.x*blockDim.x",
            "threadIdx.x+blockDim.x*blockIdx.x",
        ];
        let spells_id = |tokens: &[Token]| {
            SPELLINGS.contains(&String::from_iter(tokens.iter().map(|token| token.text)).as_str())
        };
        let [variable] = expression else {
            return spells_id(expression);
        };
        if self.injected.contains(&variable.text) {
            return false;
        }
        let mut is_assigned = false;
        for at in (1..self.body.len()).filter(|&at| self.word(at) == variable.text) {
            let after = self.word(at + 1);
            if matches!(self.word(at - 1), "++" | "--" | "&") || matches!(after, "++" | "--") {
                return false;
            }
            if !is_assignment(after) {
                continue;
            }
            let mut value = at + 2;
            // A cast to one word changes nothing.
            if self.word(value) == "(" && self.word(value + 2) == ")" {
                value += 3;
            }
            let end = (value..self.body.len()).find(|&end| matches!(self.word(end), ";" | ","));
            if after != "=" || !end.is_some_and(|end| spells_id(&self.body[value..end])) {
                return false;
            }
            is_assigned = true;
        }
        is_assigned
    }

    fn word(&self, at: usize) -> &'a str {
        self.body.get(at).map_or("", |token| token.text)
    }
}

/// The facts of a kernel, as far as its text shows them.
pub fn facts(expanded: &ExpandedSource, signature: &Signature) -> KernelFacts {
    // A shader's variables belong to its module, so any function may use them.
    let text = KernelText::find(expanded, &signature.name)
        .filter(|_| expanded.language != LanguageKind::Wgsl);
    let text = text.as_ref();
    let usage = |param: &Param| match text.map_or(Usage::Any, |text| text.usage(&param.name)) {
        Usage::Any if param.write_only => Usage::Stores,
        other => other,
    };
    let keeps_to_own_element = |param: &Param| {
        param.is_pointer() && text.is_some_and(|text| text.keeps_to_own_element(&param.name))
    };
    KernelFacts {
        usage: signature.params.iter().map(usage).collect(),
        keeps_to_own_element: signature.params.iter().map(keeps_to_own_element).collect(),
        may_use_local_memory: text.is_none_or(KernelText::may_share_memory),
        // C++ has too many ways to spell a cast.
        casts_to_vectors: expanded.language == LanguageKind::Cuda
            || casts_to_vectors(&expanded.text),
    }
}

/// Whether a program may declare a variable without a value, as `float s;`, `int a, b;` and any
/// local memory do.
pub fn may_leave_uninitialised(program: &str) -> bool {
    let mut tokens = lex(program);
    tokens.retain(|token| token.class != Class::Comment);
    let mut depth = 0;
    tokens.windows(3).any(|three| {
        depth += i32::from(three[1].text == "(") - i32::from(three[1].text == ")");
        let follows_type =
            three[0].text == "," || (three[0].class == Class::Word && three[0].text != "return");
        let is_bare = three[1].class == Class::Word
            && follows_type
            && matches!(three[2].text, ";" | "," | "[");
        (is_bare && depth == 0) || matches!(three[1].text, "local" | "__local" | "__shared__")
    })
}

/// The words of a `#define` that are not its own parameters. Other directives have none.
fn free_words<'a>(directive: &[Token<'a>]) -> Vec<&'a str> {
    let [_hash, keyword, name, rest @ ..] = directive else {
        return Vec::new();
    };
    if keyword.text != "define" {
        return Vec::new();
    }
    let (params, body) = rest.split_at(parameter_list_len(name, rest));
    let mut words = vec![name.text];
    for token in body {
        if token.class == Class::Word && params.iter().all(|param| param.text != token.text) {
            words.push(token.text);
        }
    }
    words
}

/// Whether a program casts something to a pointer to a vector, as in `(global float4 *)p`.
pub fn casts_to_vectors(program: &str) -> bool {
    let is_vector = |word: &str| {
        let scalar = word.trim_end_matches(|c: char| c.is_ascii_digit());
        scalar != word
            && Scalar::ALL
                .iter()
                .any(|known| known.opencl_name() == scalar)
    };
    (program.contains("*)") || program.contains("* )"))
        && lex(program)
            .windows(3)
            .any(|three| three[1].text == "*" && three[2].text == ")" && is_vector(three[0].text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{ProgramSpec, Source, expand};

    fn usage_of_y(before: &str, body: &str) -> Option<Usage> {
        let text = format!("{before}\nkernel void k(global int *y) {{ {body} }}");
        let program_spec = ProgramSpec {
            sources: vec![Source::text(text)],
            ..ProgramSpec::default()
        };
        Some(
            KernelText::find(
                &expand(Default::default(), &program_spec, &[]).unwrap(),
                "k",
            )?
            .usage("y"),
        )
    }

    fn keeps_to_own_element(body: &str) -> bool {
        let text = format!("kernel void k(global int *y) {{ {body} }}");
        let program_spec = ProgramSpec {
            sources: vec![Source::text(text)],
            ..ProgramSpec::default()
        };
        KernelText::find(
            &expand(Default::default(), &program_spec, &[]).unwrap(),
            "k",
        )
        .unwrap()
        .keeps_to_own_element("y")
    }

    #[test]
    fn only_the_global_id_itself_is_a_work_items_own_element() {
        assert!(keeps_to_own_element("y[get_global_id(0)]++;"));
        assert!(keeps_to_own_element(
            "int i = blockIdx.x * blockDim.x + threadIdx.x; y[i]++;"
        ));
        assert!(keeps_to_own_element(
            "int i = (int)get_global_id(0), j = i / 2; if (i <= 9) y[i].x += j;"
        ));
        for body in [
            "int i = get_global_id(0); y[i] = y[i + 1];",
            "int i = get_global_id(0) / 2; y[i] = 1;",
            "int i = get_global_id(0); i /= 2; y[i] = 1;",
            "int i = get_global_id(0); y[i] = 1; --i; y[i] = 2;",
            "int i = get_global_id(0); f(&y[i]);",
            "int i = get_global_id(0); y += 1; y[i] = 1;",
            "int i = get_local_id(0); y[i] = 1;",
            "y[0] = 1;",
        ] {
            assert!(!keeps_to_own_element(body), "{body}");
        }
    }

    #[test]
    fn plain_assignments_are_stores() {
        for body in [
            "y[i] = p.y;",
            "*y = 1; /* y[0] + */",
            "y[x[i]].bins[2] = 0;",
            "y->a = 1;",
        ] {
            assert_eq!(
                usage_of_y("#define F(y) y + 1", body),
                Some(Usage::Stores),
                "{body}"
            );
        }
        assert_eq!(
            usage_of_y("int f(int y) { return y; }", "p.y = 1;"),
            Some(Usage::None)
        );
    }

    #[test]
    fn anything_else_may_be_a_read() {
        for body in [
            "y[i] += 1;",
            "y[y[0]] = 1;",
            "f(y);",
            "y[i] == 1;",
            "y = p;",
            "*y[0] = 1;",
        ] {
            assert_eq!(usage_of_y("", body), Some(Usage::Any), "{body}");
        }
        assert_eq!(
            usage_of_y("#define OLD y[i]", "y[i] = OLD;"),
            Some(Usage::Any)
        );
        assert_eq!(usage_of_y("#include MISSING", "y[i] = 1;"), None);
    }
}
