//! Drafts as Rust text, laid out as rustfmt would.

mod names;
mod params;
mod program;
mod structs;

use super::draft::{Declared, Draft, DraftRole};
use super::files::File;
use super::launch::DraftLaunch;
use crate::signature::{Signature, Type};
use names::Names;
use program::DraftProgram;
use std::collections::BTreeMap;

const HEADER: &str = "// The names and the types are the kernels' own. Check the rest, which is guessed: the sizes, shapes,\n\
                      // ranges and layouts, which buffers are results, and each launch.\n";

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
            needs_tensor |= matches!(role, DraftRole::Buffer(buffer) if buffer.tensor.is_some());
            needs_axes |= params::is_spread(draft.signature, role);
            if let Type::Struct(size) = param.ty
                && !matches!(role, DraftRole::Unused)
            {
                structs.insert(names::struct_name(param), (size, &param.fields));
            }
        }
    }
    if needs_tensor {
        imports.insert_str(0, "use kernel_test::Tensor;\n");
    }

    let mut items = vec![HEADER.to_owned(), imports];
    items.extend(program.items.iter().cloned());
    if needs_axes {
        items.push(params::AXES_FUNCTION.to_owned());
    }
    items.extend(
        structs
            .iter()
            .map(|(name, (size, fields))| structs::declaration(name, *size, fields)),
    );
    let kernels: Vec<&str> = drafts.iter().map(|draft| &*draft.signature.name).collect();
    for (draft, function) in drafts.iter().zip(names::snake_case(&kernels)) {
        items.push(match &draft.test {
            Some(test) => declarative(&program, draft.signature, test, &function),
            None => imperative(&program, draft.signature, &function),
        });
    }
    items.join("\n")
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

pub fn declarative(
    program: &DraftProgram,
    signature: &Signature,
    test: &Declared,
    function: &str,
) -> String {
    let names = Names::new(signature, &test.sizes);
    let mut keys = vec![format!("source = {},", program.source)];
    if let Some(options) = &program.options {
        keys.push(format!("options = {options},"));
    }
    if function.trim_start_matches("r#") != signature.name {
        keys.push(format!("kernel = {:?},", signature.name));
    }
    keys.extend(launch_keys(&test.launch, &names));
    keys.extend(params::args_lines(signature, test, &names));
    format!(
        "#[kernel_test(
    {}
)]
fn {function}(
    {}
) {{
    todo!(\"compute the results from the inputs\")
}}
",
        keys.join("\n    "),
        params::lines(signature, test, &names).join("\n    "),
    )
}

fn launch_keys(launch: &DraftLaunch, names: &Names) -> Vec<String> {
    let mut global = Vec::new();
    let mut local = Vec::new();
    for (extent, size) in launch.global.iter().zip(launch.group) {
        global.push(names.extent(extent));
        local.push(size.to_string());
    }
    let (global, local) = (one_or_array(&global), one_or_array(&local));
    let mut keys = vec![format!("global = {global},")];
    if launch.has_local {
        keys.push(format!("local = {local},"));
    }
    keys
}

pub fn imperative(program: &DraftProgram, signature: &Signature, function: &str) -> String {
    let mut calls = vec![format!(".program({})", program.source)];
    if let Some(options) = &program.options {
        calls.push(format!(".options({options})"));
    }
    calls.push(".build()?".to_owned());
    let mut chain = format!("device{}", calls.concat());
    if chain.len() > LIST_WIDTH {
        chain = format!("device\n        {}", calls.join("\n        "));
    }
    format!(
        "// This kernel writes no buffer, so there is no result to declare.
#[kernel_test]
fn {function}(device: &Device) -> Result {{
    let program = {chain};
    let _kernel = program.kernel({:?})?;
    todo!(\"launch it, and assert something\")
}}
",
        signature.name
    )
}
