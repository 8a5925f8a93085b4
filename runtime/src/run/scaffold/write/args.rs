//! A test's `args(..)`: the numbers that tensors give, and what does not bind by its name.

use super::LINE_WIDTH;
use super::names::Names;
use crate::run::scaffold::claims::Claim;
use crate::run::scaffold::draft::{Declared, DraftRole};
use crate::run::scaffold::naming::{Convention, NameKind, Unit, readings};
use crate::signature::Signature;

/// ggml passes up to eight such numbers for each tensor, too many to spell out.
pub const AXES_FUNCTION: &str = r#"/// A tensor's extents and byte strides under ggml's names, whose axis 0 is the innermost.
fn ggml_axes<T>(source: &str, tensor: &Tensor<T>) -> Vec<(String, usize)> {
    let mut args = Vec::new();
    for (i, axis) in (0..tensor.shape().len()).rev().enumerate() {
        args.push((format!("ne{source}{i}"), tensor.shape()[axis]));
        args.push((format!("nb{source}{i}"), tensor.byte_stride(axis)));
    }
    args
}
"#;

/// Whether [`AXES_FUNCTION`] gives the argument for a parameter with this role.
pub fn is_spread(signature: &Signature, role: &DraftRole) -> bool {
    matches!(role, DraftRole::Describes(claim) if claim.reading.convention == Convention::Ggml)
        && binds_by_name(signature)
}

/// The names may be missing, or hold a `$`.
fn binds_by_name(signature: &Signature) -> bool {
    let names = signature.names();
    !names
        .iter()
        .any(|name| matches!(*name, "" | "_") || name.contains('$'))
}

/// The lines of the key. There are none if every parameter binds itself.
pub fn lines(signature: &Signature, test: &Declared, names: &Names) -> Vec<String> {
    let mut inner = Vec::new();
    if binds_by_name(signature) {
        for position in 0..test.roles.len() {
            inner.extend(wrap(&numbers_of(signature, test, names, position)));
        }
        inner.extend(wrap(&renamed(signature, test, names)));
    } else {
        inner.extend(wrap(&by_position(test, names)));
    }
    if inner.is_empty() {
        return inner;
    }

    let mut lines = vec!["args(".to_owned()];
    if claims(test).next().is_some() {
        lines.push("    // guess: what each number describes, and in which unit".to_owned());
    }
    for claim in claims(test).filter(|claim| claim.is_shared) {
        let name = &signature.params[claim.integer].name;
        lines.push(format!(
            "    // guess: several buffers share `{name}`, so it is not varied"
        ));
    }
    lines.extend(inner);
    lines.push("),".to_owned());
    lines
}

fn claims(test: &Declared) -> impl Iterator<Item = &Claim> {
    test.roles.iter().filter_map(|role| match role {
        DraftRole::Describes(claim) => Some(claim),
        _ => None,
    })
}

/// The arguments that the tensor at this position gives.
fn numbers_of(signature: &Signature, test: &Declared, names: &Names, buffer: usize) -> Vec<String> {
    let mut args = Vec::new();
    for claim in claims(test).filter(|claim| claim.buffer == buffer) {
        let arg = if claim.reading.convention == Convention::Ggml {
            let source = claim.reading.owner.trim_start_matches("dst");
            format!("..ggml_axes({source:?}, {})", names.param(buffer))
        } else {
            let name = &signature.params[claim.integer].name;
            format!("{name} = {}", number(claim, test, names))
        };
        if !args.contains(&arg) {
            args.push(arg);
        }
    }
    args
}

/// The arguments that the kernel would not find under the test's names for them.
fn renamed(signature: &Signature, test: &Declared, names: &Names) -> Vec<String> {
    let has_spread = test.roles.iter().any(|role| is_spread(signature, role));
    let mut args = Vec::new();
    for (position, param) in signature.params.iter().enumerate() {
        let name = names.param(position);
        let is_lost = match test.roles[position] {
            DraftRole::Describes(_) => continue,
            DraftRole::Size => false,
            // A spread would come before the test's own parameter, even one that is no integer.
            _ => has_spread && has_ggml_name(&param.name),
        };
        if is_lost || signature.find(name.trim_start_matches("r#")) != Some(position) {
            args.push(format!("{} = {name}", param.name));
        }
    }
    args
}

fn has_ggml_name(name: &str) -> bool {
    let mut readings = readings(name).into_iter();
    readings.any(|reading| reading.convention == Convention::Ggml)
}

fn by_position(test: &Declared, names: &Names) -> Vec<String> {
    let mut args = Vec::new();
    for (position, role) in test.roles.iter().enumerate() {
        args.push(match role {
            DraftRole::Describes(claim) => number(claim, test, names),
            _ => names.param(position).to_owned(),
        });
    }
    args
}

/// The expression that asks a tensor for one of its numbers.
fn number(claim: &Claim, test: &Declared, names: &Names) -> String {
    let buffer = test.buffer(claim.buffer);
    let shape = &buffer.shape;
    let aspect = claim.reading.aspect;
    let unit = claim.reading.unit.unwrap_or(buffer.unit);
    let call = match (aspect, aspect.stride_axis(shape.rank()), unit) {
        (NameKind::Extent(axis), ..) => format!("shape()[{}]", shape.place_of(axis)),
        (_, Some(1), Unit::Elements) => "pitch()".to_owned(),
        (_, Some(axis), Unit::Elements) => format!("stride({})", shape.place_of(axis)),
        (_, Some(axis), Unit::Bytes) => format!("byte_stride({})", shape.place_of(axis)),
        (_, None, Unit::Elements) => "offset()".to_owned(),
        (_, None, Unit::Bytes) => "byte_offset()".to_owned(),
    };
    format!("{}.{call}", names.param(claim.buffer))
}

/// Fills lines with arguments.
fn wrap(args: &[String]) -> Vec<String> {
    // The whole key is indented once more.
    let width = LINE_WIDTH - "    ".len();
    let mut lines: Vec<String> = Vec::new();
    for arg in args {
        let next = format!(" {arg},");
        match lines.last_mut() {
            Some(line) if line.len() + next.len() <= width => *line += &next,
            _ => lines.push(format!("    {arg},")),
        }
    }
    lines
}
