//! A kernel's struct as a Rust one.

use super::names;
use crate::data::Scalar;
use crate::signature::KernelField;

/// One field of the Rust struct: a scalar, or an array of `len` of them.
struct Member {
    name: String,
    scalar: Scalar,
    len: usize,
}

impl Member {
    fn bytes(name: &str, len: usize) -> Self {
        Self {
            name: name.to_owned(),
            scalar: Scalar::U8,
            len,
        }
    }
}

/// Nested structs are flattened, and padding that Rust would not add is spelled out. A struct whose
/// fields are not known is its bytes.
pub fn declaration(name: &str, size: usize, fields: &[KernelField]) -> String {
    let is_packed = fields.iter().any(|field| {
        !field.offset.is_multiple_of(field.scalar.size())
            || !size.is_multiple_of(field.scalar.size())
    });
    let members = members(size, fields, is_packed);
    let wanted: Vec<&str> = members.iter().map(|member| &*member.name).collect();

    let repr = if is_packed { "C, packed" } else { "C" };
    let mut text = format!("#[derive(Clone, Copy, Element)]\n#[repr({repr})]\nstruct {name} {{\n");
    for (member, identifier) in members.iter().zip(names::snake_case(&wanted)) {
        if !member.scalar.is_float() {
            text += "    #[random(any)]\n";
        }
        let scalar = member.scalar.rust_name();
        text += &match member.len {
            1 => format!("    {identifier}: {scalar},\n"),
            len => format!("    {identifier}: [{scalar}; {len}],\n"),
        };
    }
    text + "}\n"
}

fn members(size: usize, fields: &[KernelField], is_packed: bool) -> Vec<Member> {
    // This is where Rust would put what follows a field that ends at `end`.
    let aligned = |end: usize, alignment: usize| {
        if is_packed {
            end
        } else {
            end.next_multiple_of(alignment)
        }
    };
    let is_one_array = |a: &KernelField, b: &KernelField| {
        array_name(a) == array_name(b) && a.offset + a.scalar.size() == b.offset
    };
    let mut members = Vec::new();
    let mut end = 0;
    for run in fields.chunk_by(is_one_array) {
        let KernelField { offset, scalar, .. } = run[0];
        if offset > aligned(end, scalar.size()) {
            members.push(Member::bytes("padding", offset - end));
        }
        members.push(Member {
            name: array_name(&run[0]).to_owned(),
            scalar,
            len: run.len(),
        });
        end = offset + run.len() * scalar.size();
    }
    let widest = fields.iter().map(|field| field.scalar.size()).max();
    if size > aligned(end, widest.unwrap_or(1)) {
        let name = if end == 0 { "bytes" } else { "padding" };
        members.push(Member::bytes(name, size - end));
    }
    members
}

/// The path of a field, less the subscript that it ends with, if any.
fn array_name(field: &KernelField) -> &str {
    let split = field
        .path
        .strip_suffix(']')
        .and_then(|path| path.rsplit_once('['));
    split.map_or(&field.path, |(name, _)| name)
}
