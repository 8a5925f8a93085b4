//! Exposing the bounds and the lifetimes of private variables.
//!
//! PTX puts all of a function's variables in one frame, where one array runs into the next. So each
//! variable that can be indexed becomes a global with a special name, which the engine gives to
//! every work-item anew. OpenCL C has no recursion, so one copy is enough.
//!
//! `-ftrivial-auto-var-init` marks each declaration with a store. That store is replaced by one of
//! an undefined value, so a variable in a loop is undefined again on every trip.

use super::{Line, names};
use std::collections::{HashMap, HashSet};

/// A private variable's symbol is this, a number, an underscore and its name.
pub const PRIVATE_PREFIX: &str = "kt_private_";

/// A load from this symbol gives an undefined value.
pub const UNDEFINED: &str = "kt_undefined";

/// This function makes the whole object at an address undefined.
pub const UNDEFINE: &str = "kt_undefine";

pub fn declarations() -> [String; 2] {
    [
        format!("@{UNDEFINED} = addrspace(1) global [128 x i8] undef, align 128"),
        format!("declare void @{UNDEFINE}(ptr)"),
    ]
}

/// Whether `-ftrivial-auto-var-init` has added this line, which it annotates.
fn is_declaration(line: &Line) -> bool {
    line.operands
        .iter()
        .any(|operand| operand.starts_with("!annotation"))
}

/// The variable that a plain load or store accesses.
fn accessed<'a>(line: &Line<'a>) -> Option<&'a str> {
    line.operand(1)
        .strip_prefix("ptr ")
        .filter(|_| matches!(line.opcode, "load" | "store"))
}

/// The edited body, and the globals that it needs. `count` numbers those across the module.
pub fn expose(body: &[String], count: &mut usize) -> (Vec<String>, Vec<String>) {
    let lines: Vec<Line> = body.iter().map(|text| Line::parse(text)).collect();
    // The first pass finds the type of each variable, the variables whose addresses are taken, and
    // the places at which the source itself stores to each.
    let mut types = HashMap::new();
    let mut addressed = HashSet::new();
    let mut initialised = HashSet::new();
    for (line, text) in lines.iter().zip(body) {
        if line.opcode == "alloca" {
            types.insert(line.result, line.operand(0));
        } else if let Some(variable) = accessed(line) {
            addressed.extend(names(line.operand(0), '%'));
            if line.opcode == "store" && !is_declaration(line) {
                initialised.insert((variable, line.location()));
            }
        } else {
            addressed.extend(names(text, '%'));
        }
    }

    let (mut edited, mut globals) = (Vec::new(), Vec::new());
    for (position, (line, text)) in lines.iter().zip(body).enumerate() {
        let location = line.location();
        let declared = accessed(line).or(names(text, '%').next());
        if line.opcode == "alloca" && addressed.contains(line.result) {
            *count += 1;
            let name = line.result[1..].trim_end_matches(".addr");
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let global = format!("@{PRIVATE_PREFIX}{count}_{name}");
            let (ty, alignment) = (line.operand(0), line.operand(1));
            globals.push(format!(
                "{global} = addrspace(1) global {ty} undef, {alignment}"
            ));
            edited.push(format!(
                "  {} = addrspacecast ptr addrspace(1) {global} to ptr",
                line.result
            ));
        } else if is_declaration(line)
            && let Some((&variable, ty)) = declared.and_then(|name| types.get_key_value(name))
        {
            if addressed.contains(variable) {
                edited.push(format!("  call void @{UNDEFINE}(ptr {variable}){location}"));
            } else if !initialised.contains(&(variable, location.clone())) {
                let value = format!("%kt.undefined.{position}");
                edited.push(format!(
                    "  {value} = load volatile {ty}, ptr addrspace(1) @{UNDEFINED}{location}"
                ));
                edited.push(format!("  store {ty} {value}, ptr {variable}{location}"));
            }
        } else {
            edited.push(text.clone());
        }
    }
    (edited, globals)
}
