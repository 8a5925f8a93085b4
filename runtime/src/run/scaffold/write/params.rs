//! A test's parameters, and the `args` that bind those which do not bind by name.

use super::LINE_WIDTH;
use super::names::{Names, struct_name};
use crate::data::Scalar;
use crate::run::scaffold::buffers::{Direction, DraftBuffer, DraftLayout};
use crate::run::scaffold::claims::Claim;
use crate::run::scaffold::draft::{Declared, DraftRole};
use crate::run::scaffold::naming::{Convention, NameKind, Unit, readings};
use crate::run::scaffold::shapes::DraftShape;
use crate::signature::{Param, Signature, Type};

/// One parameter of a test, without its name.
struct Parameter {
    attributes: Vec<String>,
    ty: String,
}

pub fn lines(signature: &Signature, test: &Declared, names: &Names) -> Vec<String> {
    let mut lines = Vec::new();
    for &(size, greatest) in &test.sizes {
        let name = names.size(size);
        lines.push(format!("#[sizes(1..={greatest})] {name}: usize,"));
    }
    for (position, param) in signature.params.iter().enumerate() {
        let parameter = match &test.roles[position] {
            DraftRole::Size | DraftRole::Describes(_) | DraftRole::Unused => continue,
            DraftRole::Buffer(guessed) => buffer(param, guessed, names),

            DraftRole::Value => value(param),
            DraftRole::Local => local(param, test.launch.group.iter().product()),
            DraftRole::Sampler => Parameter::new(
                "init(Sampler::nearest(Addressing::ClampToEdge))",
                "Sampler".to_owned(),
            ),
        };
        lines.extend(parameter.lines(names.param(position)));
    }
    lines
}

impl Parameter {
    fn new(attribute: &str, ty: String) -> Self {
        Self {
            attributes: vec![attribute.to_owned()],
            ty,
        }
    }

    fn lines(&self, name: &str) -> Vec<String> {
        let mut lines = Vec::new();
        let declaration = format!("{name}: {},", self.ty);
        if let [only] = &self.attributes[..] {
            let one_line = format!("#[{only}] {declaration}");
            if "    ".len() + one_line.len() <= LINE_WIDTH {
                lines.push(one_line);
                return lines;
            }
        }
        for attribute in &self.attributes {
            lines.push(format!("#[{attribute}]"));
        }
        lines.push(declaration);
        lines
    }
}

fn value(param: &Param) -> Parameter {
    let attribute = match param.ty {
        Type::Builtin(scalar, _) if scalar.is_float() => "random",
        Type::Builtin(..) => "random(range = 1..=4)",
        Type::Struct(_) => "random",
        _ => "random(any)",
    };
    Parameter::new(attribute, element(param))
}

fn local(param: &Param, len: usize) -> Parameter {
    let element = if param.ty == Type::Void {
        "f32".to_owned()
    } else {
        element(param)
    };
    Parameter::new(&format!("local(len = {len})"), format!("Local<{element}>"))
}

fn buffer(param: &Param, buffer: &DraftBuffer, names: &Names) -> Parameter {
    let ty = match (param.ty, buffer.element) {
        (Type::Image(_), _) => Type::Builtin(Scalar::F32, 4),
        (declared, guessed) => guessed.unwrap_or(declared),
    };

    let extent = extent(&buffer.shape, names);
    let mut attributes = Vec::new();
    if buffer.direction == Direction::Output {
        attributes.push(format!("result({extent})"));
    } else {
        let domain = match ty {
            Type::Builtin(scalar, _) if scalar.is_float() => "",
            Type::Builtin(..) => ", range = 0..100",
            Type::Struct(_) => "",
            _ => ", any",
        };
        attributes.push(format!("random({extent}{domain})"));
    }
    if buffer.direction == Direction::InOut {
        attributes.push("result".to_owned());
    }
    if let Some(tensor) = buffer.tensor {
        attributes.extend(layout(tensor, &buffer.shape));
    }
    if buffer.element.is_some() {
        attributes.push("unchecked".to_owned());
    }
    let element = element(&Param {
        ty,
        ..param.clone()
    });
    Parameter {
        attributes,
        ty: buffer_type(param, buffer, &element),
    }
}

fn buffer_type(param: &Param, buffer: &DraftBuffer, element: &str) -> String {
    let container = match param.ty {
        Type::Image(1) => format!("Image1dBuffer<{element}>"),
        Type::Image(rank) => format!("Image{rank}d<{element}>"),
        _ if buffer.tensor.is_some() => format!("Tensor<{element}>"),
        _ => format!("[{element}]"),
    };
    match buffer.direction {
        Direction::Input => format!("&{container}"),
        Direction::Output | Direction::InOut => format!("&mut {container}"),
    }
}

/// `len = ..` or `shape = [..]`.
fn extent(shape: &DraftShape, names: &Names) -> String {
    let mut extents = vec![String::new(); shape.rank()];
    for (axis, extent) in shape.axes.iter().enumerate() {
        extents[shape.place_of(axis)] = names.extent(extent);
    }
    match &extents[..] {
        [len] => format!("len = {len}"),
        _ => format!("shape = [{}]", extents.join(", ")),
    }
}

fn layout(tensor: DraftLayout, shape: &DraftShape) -> Option<String> {
    let mut keys = Vec::new();
    for (key, is_free) in [
        ("offset", tensor.offset),
        ("pitch", tensor.pitch),
        ("stride", tensor.stride),
    ] {
        if is_free {
            keys.push(key.to_owned());
        }
    }
    if shape.is_column_major {
        let outermost_first = (0..shape.rank()).rev();
        let order: Vec<usize> = outermost_first.map(|axis| shape.place_of(axis)).collect();
        keys.push(format!("order = {order:?}"));
    }
    (!keys.is_empty()).then(|| format!("layout({})", keys.join(", ")))
}

/// The Rust type of a value, or of one element of a buffer.
fn element(param: &Param) -> String {
    match param.ty {
        Type::Struct(_) => struct_name(param),
        _ => param.rust_element().unwrap_or("u8".to_owned()),
    }
}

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
pub fn args_lines(signature: &Signature, test: &Declared, names: &Names) -> Vec<String> {
    let mut inner = Vec::new();
    if binds_by_name(signature) {
        for position in 0..test.roles.len() {
            inner.extend(wrap(&numbers_of(signature, test, names, position)));
        }
        inner.extend(wrap(&renamed(signature, test, names)));
    } else {
        inner.extend(wrap(&by_position(signature, test, names)));
    }
    if inner.is_empty() {
        return inner;
    }

    let mut lines = vec!["args(".to_owned()];
    for claim in claims(test).filter(|claim| claim.is_shared) {
        let name = &signature.params[claim.integer].name;
        lines.push(format!(
            "    // Several buffers share `{name}`, so it is not varied"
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
            DraftRole::Describes(_) | DraftRole::Unused => continue,
            DraftRole::Size => false,
            // A spread would come before the test's own parameter, even one that is no integer.
            _ => has_spread && has_ggml_name(&param.name),
        };
        if is_lost || signature.find(name.trim_start_matches("r#")) != Some(position) {
            args.push(format!("{} = {name}", param.name));
        }
    }
    args.extend(
        test.roles
            .iter()
            .any(|role| matches!(role, DraftRole::Unused))
            .then(|| "_ = Null".to_owned()),
    );
    args
}

fn has_ggml_name(name: &str) -> bool {
    let mut readings = readings(name).into_iter();
    readings.any(|reading| reading.convention == Convention::Ggml)
}

fn by_position(signature: &Signature, test: &Declared, names: &Names) -> Vec<String> {
    let mut args = Vec::new();
    for (position, role) in test.roles.iter().enumerate() {
        args.push(match role {
            DraftRole::Describes(claim) => number(claim, test, names),
            DraftRole::Unused if signature.params[position].is_pointer() => "Null".to_owned(),
            DraftRole::Unused => "0".to_owned(),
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
