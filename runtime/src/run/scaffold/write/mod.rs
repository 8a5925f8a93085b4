//! Drafts as Rust text, laid out as rustfmt would.

mod args;
mod names;
mod params;
mod program;
mod test;

use super::draft::{Draft, DraftRole};
use super::files::File;
use crate::signature::Type;
use program::DraftProgram;
use std::collections::BTreeMap;

/// rustfmt's limit for a line.
const LINE_WIDTH: usize = 100;

/// rustfmt's limit for a list or a chain of calls on one line.
const LIST_WIDTH: usize = 60;

/// All of a test file but its `main`.
pub fn test_file(files: &[File], options: &str, drafts: &[Draft]) -> String {
    let program = DraftProgram::new(files, options, drafts.len());
    let mut imports = "use kernel_test::prelude::*;\n".to_owned();
    let mut needs_axes = false;
    let mut needs_tensor = false;
    let mut structs = BTreeMap::new();
    for draft in drafts {
        let Some(test) = &draft.test else {
            continue;
        };
        for (param, role) in draft.signature.params.iter().zip(&test.roles) {
            needs_tensor |=
                matches!(role, DraftRole::DraftBuffer(buffer) if buffer.tensor.is_some());
            needs_axes |= args::is_spread(draft.signature, role);
            if let Type::Struct(size) = param.ty {
                structs.insert(names::struct_name(param), size);
            }
        }
    }
    if needs_tensor {
        imports.insert_str(0, "use kernel_test::Tensor;\n");
    }

    let mut items = vec![imports];
    items.extend(program.items.iter().cloned());
    if needs_axes {
        items.push(args::AXES_FUNCTION.to_owned());
    }
    for (name, size) in structs {
        items.push(stand_in(&name, size));
    }
    let kernels: Vec<&str> = drafts.iter().map(|draft| &*draft.signature.name).collect();
    for (draft, function) in drafts.iter().zip(names::functions(&kernels)) {
        items.push(match &draft.test {
            Some(test) => test::declarative(&program, draft.signature, test, &function),
            None => test::imperative(&program, draft.signature, &function),
        });
    }
    items.join("\n")
}

/// A driver tells only the size of a struct.
fn stand_in(name: &str, size: usize) -> String {
    format!(
        "#[derive(Clone, Copy, Element)]
#[repr(C)]
struct {name} {{
    // guess: bytes, in the place of the struct's fields
    bytes: [u8; {size}],
}}
"
    )
}

/// One item as it is, and several as an array.
fn one_or_array(items: &[String]) -> String {
    match items {
        [only] => only.clone(),
        _ => format!("[{}]", items.join(", ")),
    }
}

/// An array with a line for each item, which starts on a line with this indent.
fn tall_array(items: &[String], indent: &str) -> String {
    let mut text = "[\n".to_owned();
    for item in items {
        text += &format!("{indent}    {item},\n");
    }
    text + indent + "]"
}
