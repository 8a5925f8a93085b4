//! A kernel's struct as a Rust one.

use super::names;
use crate::data::Scalar;
use crate::signature::KernelField;

/// Nested structs are flattened, and padding that Rust would not add is spelled out. A struct whose
/// fields are not known is its bytes.
pub fn declaration(name: &str, size: usize, fields: &[KernelField]) -> String {
    let stem = |field: &KernelField| {
        field
            .path
            .strip_suffix(']')
            .and_then(|path| path.rsplit_once('['))
            .map_or(field.path.clone(), |(stem, _)| stem.to_owned())
    };
    let mut members: Vec<(String, Scalar, usize)> = Vec::new();
    let is_packed = fields.iter().any(|field| {
        !field.offset.is_multiple_of(field.scalar.size())
            || !size.is_multiple_of(field.scalar.size())
    });
    let aligned = |end: usize, alignment: usize| {
        if is_packed {
            end
        } else {
            end.next_multiple_of(alignment)
        }
    };
    let mut end = 0;
    let is_one_array = |a: &KernelField, b: &KernelField| {
        stem(a) == stem(b) && a.offset + a.scalar.size() == b.offset
    };
    for run in fields.chunk_by(is_one_array) {
        let KernelField { offset, scalar, .. } = run[0];
        members.extend(
            (offset > aligned(end, scalar.size()))
                .then(|| ("padding".to_owned(), Scalar::U8, offset - end)),
        );
        members.push((stem(&run[0]), scalar, run.len()));
        end = offset + run.len() * scalar.size();
    }
    members.extend(
        (size
            > aligned(
                end,
                fields
                    .iter()
                    .map(|field| field.scalar.size())
                    .max()
                    .unwrap_or(1),
            ))
        .then(|| {
            (
                if end == 0 { "bytes" } else { "padding" }.to_owned(),
                Scalar::U8,
                size - end,
            )
        }),
    );

    let mut text = format!(
        "#[derive(Clone, Copy, Element)]\n#[repr(C{})]\nstruct {name} {{\n",
        if is_packed { ", packed" } else { "" }
    );
    let identifiers = names::snake_case(&Vec::from_iter(
        members.iter().map(|member| member.0.as_str()),
    ));
    for ((_, scalar, len), identifier) in members.iter().zip(identifiers) {
        let ty = if *len == 1 {
            scalar.rust_name().to_owned()
        } else {
            format!("[{}; {len}]", scalar.rust_name())
        };
        text += &format!(
            "{}    {identifier}: {ty},\n",
            if scalar.is_float() {
                ""
            } else {
                "    #[random(any)]\n"
            }
        );
    }
    text + "}\n"
}
