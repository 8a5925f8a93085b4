//! Edits to clang's unoptimised LLVM IR, which keep faults visible once it is PTX.
//!
//! The kernels' signatures and the fields of their structs are read from its metadata too.
//!
//! The IR is edited as text, a line at a time. A line that is not understood stays as it is.

mod fields;
mod kernels;
mod variables;
mod vectors;

pub use fields::param_fields;
pub use kernels::{KernelInfo, ParamInfo};
pub use variables::{PRIVATE_PREFIX, UNDEFINE, UNDEFINED};

use std::collections::{HashMap, HashSet};

/// The IR to compile to PTX, and its kernels.
pub fn prepare(ir: &str) -> (String, Vec<KernelInfo>) {
    let mut items = Vec::new();
    let mut lines = ir.lines();
    let mut privates = 0;
    while let Some(line) = lines.next() {
        if !line.starts_with("define ") {
            items.push(line.to_owned());
            continue;
        }
        let body: Vec<&str> = lines.by_ref().take_while(|&line| line != "}").collect();
        let body = vectors::narrow_accesses(&body);
        let (body, globals) = variables::expose(&body, &mut privates);
        items.push(format!("{line}\n{}\n}}", body.join("\n")));
        items.extend(globals);
    }
    items.extend(variables::declarations());
    (without_unused(&items), kernels::describe(ir))
}

/// Each `%name` or `@name` in some text.
fn names(text: &str, sigil: char) -> impl Iterator<Item = &str> {
    text.match_indices(sigil).map(|(at, _)| {
        let rest = &text[at + 1..];
        let len = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map_or(0, |end| end + 2),
            None => rest
                .find(|c: char| !c.is_alphanumeric() && !"._$-".contains(c))
                .unwrap_or(rest.len()),
        };
        &text[at..at + 1 + len]
    })
}

/// Splits at the commas that stand outside all brackets.
fn operands(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c| {
        match c {
            '(' | '[' | '{' | '<' => depth += 1,
            ')' | ']' | '}' | '>' => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).collect()
}

/// One line of a function's body.
struct Line<'a> {
    /// The value that it defines, or nothing.
    result: &'a str,
    opcode: &'a str,
    operands: Vec<&'a str>,
}

impl<'a> Line<'a> {
    fn parse(text: &'a str) -> Self {
        let text = text.trim();
        let (result, rest) = text
            .split_once(" = ")
            .filter(|_| text.starts_with('%'))
            .unwrap_or(("", text));
        let (opcode, rest) = rest.split_once(' ').unwrap_or((rest, ""));
        Self {
            result,
            opcode,
            operands: operands(rest),
        }
    }

    fn operand(&self, position: usize) -> &'a str {
        self.operands.get(position).copied().unwrap_or_default()
    }

    /// The line's place in the source, as the text to end another line with.
    fn location(&self) -> String {
        let location = self
            .operands
            .iter()
            .find(|operand| operand.starts_with("!dbg "));
        location
            .map(|location| format!(", {location}"))
            .unwrap_or_default()
    }
}

/// Drops the functions and variables that no kernel needs. Compiling a large library's would take
/// ten times as long as the rest.
fn without_unused(items: &[String]) -> String {
    fn defined(item: &str) -> Option<&str> {
        let is_definition = item.starts_with('@') || item.starts_with("define ");
        names(item, '@')
            .next()
            .filter(|name| is_definition && !name.starts_with("@llvm."))
    }
    let definitions: HashMap<&str, &String> = items
        .iter()
        .filter_map(|item| Some((defined(item)?, item)))
        .collect();
    let is_root = |item: &&String| defined(item).is_none() || kernels::is_kernel(item);
    let mut pending: Vec<&String> = items.iter().filter(is_root).collect();
    let mut used = HashSet::new();
    while let Some(item) = pending.pop() {
        for name in names(item, '@') {
            if used.insert(name) {
                pending.extend(definitions.get(name));
            }
        }
    }
    let kept = items
        .iter()
        .filter(|item| defined(item).is_none_or(|name| used.contains(name)));
    kept.flat_map(|item| [item, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_kernel_needs_is_kept() {
        let ir = "@a = global i32 0\n@b = global i32 0\n\
                  define void @f() {\n  store i32 1, ptr @a\n}\n\
                  define void @g() {\n  store i32 1, ptr @b\n}\n\
                  define void @k() !kernel_arg_addr_space !1 {\n  call void @f()\n}\n";
        let (prepared, kernels) = prepare(ir);
        assert_eq!(kernels[0].name, "k");
        let kept = ["@a", "@f", "@b", "@g"].map(|name| prepared.contains(name));
        assert_eq!(kept, [true, true, false, false]);
    }
}
