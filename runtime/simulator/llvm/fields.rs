//! The fields of the structs that kernels take, from the metadata of a build with full debugging
//! information.

use std::collections::HashMap;

use super::{names, operands};
use crate::field::{Field, FieldKind, MOST_FIELDS};

/// The text of each node, by its number with the `!`.
struct Nodes<'a>(HashMap<&'a str, &'a str>);

/// For each function, the scalars of each parameter that is a struct or points to one. A union, a
/// bit-field or a pointer in a struct leaves it with none.
pub fn param_fields(ir: &str) -> HashMap<String, Vec<Vec<Field>>> {
    let nodes = Nodes(
        ir.lines()
            .filter(|line| line.starts_with('!'))
            .filter_map(|line| line.split_once(" = "))
            .collect(),
    );
    let describe = |header: &str| {
        let function = header.split_once("!dbg ")?.1.split(' ').next()?;
        let types = nodes.list(nodes.get(nodes.get(function, "type")?, "types")?);
        Some((
            names(header, '@').next()?[1..].to_owned(),
            types
                .into_iter()
                .skip(1)
                .map(|ty| nodes.fields_of_param(ty).unwrap_or_default())
                .collect(),
        ))
    };
    ir.lines()
        .filter(|line| line.starts_with("define "))
        .filter_map(describe)
        .collect()
}

impl<'a> Nodes<'a> {
    fn get(&self, node: &str, key: &str) -> Option<&'a str> {
        let entries = self.0.get(node)?.split_once('(')?.1.strip_suffix(')')?;
        operands(entries)
            .into_iter()
            .find_map(|entry| entry.strip_prefix(key)?.strip_prefix(": "))
    }

    fn list(&self, node: &str) -> Vec<&'a str> {
        self.0
            .get(node)
            .and_then(|text| text.strip_prefix("!{")?.strip_suffix('}'))
            .map_or(Vec::new(), operands)
    }

    /// A size or an offset, which the metadata counts in bits.
    fn bytes(&self, node: &str, key: &str) -> usize {
        self.get(node, key)
            .and_then(|bits| bits.parse::<usize>().ok())
            .unwrap_or(0)
            / 8
    }

    /// A type without its typedefs and qualifiers, and its tag.
    fn resolved(&self, ty: &'a str) -> Option<(&'a str, &'a str)> {
        match self
            .get(ty, "tag")
            .unwrap_or_default()
            .trim_start_matches("DW_TAG_")
        {
            "typedef" | "const_type" | "volatile_type" | "restrict_type" | "atomic_type" => {
                self.resolved(self.get(ty, "baseType")?)
            }
            tag => Some((ty, tag)),
        }
    }

    fn fields_of_param(&self, ty: &'a str) -> Option<Vec<Field>> {
        let (ty, tag) = match self.resolved(ty)? {
            (pointer, "pointer_type") => self.resolved(self.get(pointer, "baseType")?)?,
            other => other,
        };
        let mut fields = Vec::new();
        (tag == "structure_type").then(|| self.add_fields(ty, "", 0, &mut fields))??;
        Some(fields)
    }

    /// Adds the scalars of a type. The result is `None` if it has too many, or cannot be described.
    fn add_fields(
        &self,
        ty: &'a str,
        path: &str,
        offset: usize,
        fields: &mut Vec<Field>,
    ) -> Option<()> {
        let (ty, tag) = self.resolved(ty).filter(|_| fields.len() < MOST_FIELDS)?;
        let elements = || {
            self.get(ty, "elements")
                .map_or(Vec::new(), |list| self.list(list))
        };
        let kind = match (tag, self.get(ty, "encoding")) {
            ("structure_type", _) => {
                return elements().into_iter().try_for_each(|member| {
                    let is_whole = self
                        .get(member, "flags")
                        .is_none_or(|flags| !flags.contains("BitField"));
                    let name = self
                        .get(member, "name")
                        .filter(|_| is_whole)?
                        .trim_matches('"');
                    self.add_fields(
                        self.get(member, "baseType")?,
                        &format!("{path}.{name}"),
                        offset + self.bytes(member, "offset"),
                        fields,
                    )
                });
            }
            // A vector is an array here too.
            ("array_type", _) => {
                let (element, _) = self.resolved(self.get(ty, "baseType")?)?;
                let len = elements()
                    .into_iter()
                    .map(|axis| self.get(axis, "count")?.parse::<usize>().ok())
                    .product::<Option<usize>>()?;
                return (0..len).try_for_each(|at| {
                    self.add_fields(
                        element,
                        &format!("{path}[{at}]"),
                        offset + at * self.bytes(element, "size"),
                        fields,
                    )
                });
            }
            ("enumeration_type", _) => FieldKind::Enumeration,
            (_, Some("DW_ATE_float")) => FieldKind::Float,
            (_, Some("DW_ATE_signed" | "DW_ATE_signed_char")) => FieldKind::Signed,
            (_, Some(_)) => FieldKind::Unsigned,
            _ => return None,
        };
        fields.push(Field {
            path: path.to_owned(),
            offset,
            size: self.bytes(ty, "size"),
            kind,
        });
        Some(())
    }
}
