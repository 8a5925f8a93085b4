//! The functions and macros that a kernel uses.

use super::lex::{Class, Token, closing, directives, lex};
use std::collections::BTreeSet;

/// A function or a macro.
pub struct Definition<'a> {
    pub name: &'a str,
    /// The position of its file among the expanded source's files.
    pub file: usize,
    /// A function's braces and all between them, or the text that a macro stands for.
    pub body: Vec<Token<'a>>,
}

/// The definitions of `kernels`, and of all that they name, directly or not.
pub fn reachable<'a>(
    mut unreached: Vec<Definition<'a>>,
    kernels: &[String],
) -> Vec<Definition<'a>> {
    let mut named: BTreeSet<&str> = kernels.iter().map(|kernel| bare_name(kernel)).collect();
    // A kernel whose name a macro pastes together could be any function.
    if !named
        .iter()
        .all(|name| unreached.iter().any(|definition| definition.name == *name))
    {
        return unreached;
    }
    // A template's arguments may name functions too.
    named.extend(
        kernels
            .iter()
            .flat_map(|kernel| kernel.split(|c: char| !c.is_alphanumeric() && c != '_')),
    );
    let mut reached = Vec::new();
    while let Some(position) = unreached.iter().position(|next| named.contains(next.name)) {
        let definition = unreached.swap_remove(position);
        for token in &definition.body {
            if token.class == Class::Word {
                named.insert(token.text);
            }
        }
        reached.push(definition);
    }
    reached
}

/// The macros and functions among the tokens of one file, which must hold no comments.
pub fn find_definitions<'a>(file: usize, tokens: &[Token<'a>]) -> Vec<Definition<'a>> {
    let mut found = Vec::new();
    for directive in directives(tokens) {
        found.extend(macro_definition(file, directive));
    }
    let mut code = tokens.to_vec();
    code.retain(|token| token.directive.is_none());
    found.extend(function_definitions(file, &code));
    found
}

/// The macro that a directive defines, if it is one that is worth editing.
fn macro_definition<'a>(file: usize, directive: &[Token<'a>]) -> Option<Definition<'a>> {
    let [_hash, keyword, name, rest @ ..] = directive else {
        return None;
    };
    if keyword.text != "define" {
        return None;
    }
    let body = &rest[parameter_list_len(name, rest)..];
    // A lone constant is a setting, such as a tile size, that is right at any value. A lone word
    // is kept, because it may name a function.
    let ends_in_word = rest.last().is_some_and(|last| last.class == Class::Word);
    if body.len() <= 1 && !ends_in_word {
        return None;
    }
    Some(Definition {
        name: name.text,
        file,
        body: body.to_vec(),
    })
}

/// How many of the tokens after a macro's name are its parameters and their brackets.
pub fn parameter_list_len(name: &Token, rest: &[Token]) -> usize {
    // After a space, a bracket belongs to the body.
    let has_parameters = rest
        .first()
        .is_some_and(|open| open.text == "(" && open.start == name.end());
    if !has_parameters {
        return 0;
    }
    match closing(rest, 0) {
        Some(close) => close + 1,
        None => rest.len(),
    }
}

/// Finds each `name(..) { .. }` that is inside no other bracket.
fn function_definitions<'a>(file: usize, code: &[Token<'a>]) -> Vec<Definition<'a>> {
    let mut found = Vec::new();
    // This is the name before the last parameter list, until its declaration ends.
    let mut pending = None;
    let mut at = 0;
    while at < code.len() {
        let last = closing(code, at).unwrap_or(at);
        match code[at].text {
            "(" if at > 0 && can_name_a_function(&code[at - 1]) => {
                pending = Some(code[at - 1].text);
            }
            "{" => match pending.take() {
                Some(name) => found.push(Definition {
                    name,
                    file,
                    body: code[at..=last].to_vec(),
                }),
                // In C++, functions also stand in namespaces, in `extern "C"` and in classes.
                None if last > at => found.extend(function_definitions(file, &code[at + 1..last])),
                None => {}
            },
            ";" | "=" => pending = None,
            _ => {}
        }
        at = last + 1;
    }
    found
}

/// A function that a program declares and calls, and does not define.
pub fn undefined_function(text: &str) -> Option<&str> {
    let mut code = lex(text);
    code.retain(|token| token.class != Class::Comment && token.directive.is_none());
    let defined = function_definitions(0, &code);
    let is_called = |name: &str| {
        defined
            .iter()
            .any(|function| function.body.iter().any(|token| token.text == name))
    };
    let mut at = 2;
    while at < code.len() {
        let last = closing(&code, at).unwrap_or(at);
        let name = code[at - 1].text;
        let is_declaration = code[at].text == "("
            && can_name_a_function(&code[at - 1])
            && code[at - 2].text != "="
            && code.get(last + 1).is_some_and(|next| next.text == ";");
        if is_declaration && is_called(name) && defined.iter().all(|function| function.name != name)
        {
            return Some(name);
        }
        at = last + 1;
    }
    None
}

fn can_name_a_function(token: &Token) -> bool {
    token.class == Class::Word
        && !matches!(
            token.text,
            "__attribute__" | "__launch_bounds__" | "__align__" | "alignas"
        )
}

/// A C++ name without its namespaces and its template arguments.
pub fn bare_name(name: &str) -> &str {
    name.split('<')
        .next()
        .and_then(|path| path.rsplit("::").next())
        .unwrap_or(name)
        .trim()
}
