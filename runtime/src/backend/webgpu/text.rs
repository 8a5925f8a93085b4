//! Turning an expanded source, which has C's directives, into WGSL with the same lines.

use std::ops::Range;

use crate::source::{Class, Token, lex};

/// Immediates are read from this binding of the first group, which has the same layout.
const IMMEDIATES: &str = "@group(0) @binding(998) var<storage>";

/// The first line gains the functions of `checks.wgsl`, since naga wants a callee before its
/// callers. Overrides become constants.
pub fn to_wgsl(expanded: &str) -> String {
    let (mut text, mut defines) = take_defines(expanded);
    let mut tokens = lex(&text);
    tokens.retain(|token| token.class != Class::Comment);
    let (mut directives, mut edits) = (String::new(), Vec::new());
    let mut is_at_start = true;
    for statement in tokens.split_inclusive(|token| matches!(token.text, ";" | "}")) {
        // WGSL wants its directives before any declaration, so they move ahead of the checks.
        is_at_start &= matches!(statement[0].text, "enable" | "requires" | "diagnostic");
        if is_at_start {
            // naga has the functions of subgroups, and refuses the directive that asks for them.
            let words = statement
                .iter()
                .map(|token| token.text)
                .filter(|word| !matches!(*word, "subgroups" | "enable" | "," | ";"));
            match statement[0].text {
                "enable" => {
                    directives.extend(words.map(|extension| format!("enable {extension}; ")))
                }
                _ => directives += &text[span(statement)].replace('\n', " "),
            }
            edits.push((span(statement), String::new()));
        }
        edits.extend(as_constant(statement, &text, &mut defines));
        let immediate = statement.windows(4).find(|four| {
            four[0].text == "var" && matches!(four[2].text, "immediate" | "push_constant")
        });
        edits.extend(immediate.map(|four| (span(four), IMMEDIATES.to_owned())));
    }
    for (range, replacement) in edits.into_iter().rev() {
        let lines = text[range.clone()].matches('\n').count();
        text.replace_range(range, &(replacement + &"\n".repeat(lines)));
    }
    let checks = include_str!("checks.wgsl")
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let declarations = defines
        .into_iter()
        .map(|(name, value)| match type_named(value) {
            Some(ty) => format!("alias {name} = {ty};"),
            None => format!("const {name} = {value};"),
        });
    directives + &String::from_iter(checks) + &String::from_iter(declarations) + &text
}

/// The text with blank lines in place of our `#define` and `#line` directives, and the name and the
/// value of each define.
fn take_defines(expanded: &str) -> (String, Vec<(&str, &str)>) {
    let mut defines = Vec::new();
    let mut text = String::new();
    for (nth, line) in expanded.lines().enumerate() {
        // The defines follow the first line, and come before any of the user's.
        let define = line
            .strip_prefix("#define ")
            .filter(|_| nth == defines.len() + 1);
        defines.extend(define.and_then(|define| define.split_once(' ')));
        if define.is_none() && !line.starts_with("#line ") {
            text += line;
        }
        text.push('\n');
    }
    (text, defines)
}

fn span(tokens: &[Token]) -> Range<usize> {
    tokens[0].start..tokens[tokens.len() - 1].end()
}

/// `#[define]` spells a type as OpenCL C does.
fn type_named(value: &str) -> Option<&'static str> {
    let types = [
        ("float", "f32"),
        ("double", "f64"),
        ("half", "f16"),
        ("int", "i32"),
        ("uint", "u32"),
        ("long", "i64"),
        ("ulong", "u64"),
    ];
    types
        .into_iter()
        .find(|(name, _)| *name == value)
        .map(|(_, ty)| ty)
}

/// The edit that fixes an override at its define, which it takes from `defines`, or else at its
/// default.
fn as_constant(
    statement: &[Token],
    text: &str,
    defines: &mut Vec<(&str, &str)>,
) -> Option<(Range<usize>, String)> {
    let keyword = statement
        .iter()
        .position(|token| token.text == "override")?;
    let [name, rest @ .., _semicolon] = &statement[keyword + 1..] else {
        return None;
    };
    // What follows the name is `: type`, `= default`, or both.
    let equals = rest.iter().position(|token| token.text == "=");
    let (typed, default) = rest.split_at(equals.unwrap_or(rest.len()));
    let [ty, default] = [typed, default].map(|part| {
        (part.len() > 1).then(|| {
            text[span(&part[1..])]
                .lines()
                .map(|line| line.split("//").next().unwrap_or(line))
                .collect::<String>()
        })
    });
    let given = defines
        .extract_if(.., |(defined, _)| *defined == name.text)
        .next()
        .map(|(_, value)| value);
    let value = match (ty, default, given) {
        (Some(ty), _, Some(given)) => format!("{ty}({given})"),
        (Some(ty), Some(default), None) => format!("{ty}({default})"),
        (None, Some(default), Some(given)) if matches!(default.as_str(), "true" | "false") => {
            format!("bool({given})")
        }
        // The value takes the type of the default.
        (None, Some(default), Some(given)) => format!("select({default}, {given}, true)"),
        (None, Some(default), None) => default,
        _ => return None,
    };
    Some((span(statement), format!("const {} = {value};", name.text)))
}
