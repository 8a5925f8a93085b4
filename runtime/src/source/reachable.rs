//! The functions and macros that a kernel uses.

use super::lex::{Class, Token, closing, directives};

/// A function or a macro: its name, its file, and the tokens of its body.
pub struct Definition<'a> {
    pub name: &'a str,
    pub file: usize,
    pub body: Vec<Token<'a>>,
}

pub fn find_definitions<'a>(file: usize, tokens: &[Token<'a>]) -> Vec<Definition<'a>> {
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
