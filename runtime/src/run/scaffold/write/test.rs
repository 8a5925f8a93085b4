//! The function that tests one kernel, and its keys.

use super::names::Names;
use super::program::DraftProgram;
use super::{LIST_WIDTH, args, one_or_array, params};
use crate::run::scaffold::draft::Declared;
use crate::run::scaffold::launch::{DraftLaunch, Split};
use crate::signature::Signature;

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
    keys.extend(args::lines(signature, test, &names));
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
    let guess = match launch.split {
        Split::ItemPerElement => "a work-item for each element",
        Split::ItemPerRow => "a work-item for each row",
        Split::GroupPerRow => "a work-group for each row",
    };
    let (global, local) = (one_or_array(&global), one_or_array(&local));
    let mut keys = vec![format!("global = {global}, // guess: {guess}")];
    if launch.has_local {
        keys.push(format!("local = {local}, // guess: a usual group size"));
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
