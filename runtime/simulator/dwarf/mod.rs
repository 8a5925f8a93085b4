//! What the debugging information of `nvcc -G` says: the parameters of kernels, and the variables
//! in each frame.

mod entries;

use crate::field::{Field, FieldKind, MOST_FIELDS};
use std::collections::{BTreeMap, HashMap};

use entries::{Attribute, Entry};

/// The numbers that the DWARF standard gives to tags.
mod tag {
    pub const ARRAY: u64 = 0x01;
    pub const CLASS: u64 = 0x02;
    pub const ENUMERATION: u64 = 0x04;
    pub const PARAMETER: u64 = 0x05;
    pub const MEMBER: u64 = 0x0d;
    pub const POINTER: u64 = 0x0f;
    pub const REFERENCE: u64 = 0x10;
    pub const STRUCT: u64 = 0x13;
    pub const TYPEDEF: u64 = 0x16;
    pub const INHERITANCE: u64 = 0x1c;
    pub const BASE: u64 = 0x24;
    pub const CONST: u64 = 0x26;
    pub const SUBPROGRAM: u64 = 0x2e;
    pub const VOLATILE: u64 = 0x35;
    pub const RESTRICT: u64 = 0x37;
}

/// The numbers that it gives to attributes.
mod attribute {
    pub const LOCATION: u64 = 0x02;
    pub const NAME: u64 = 0x03;
    pub const BYTE_SIZE: u64 = 0x0b;
    pub const BIT_SIZE: u64 = 0x0d;
    pub const UPPER_BOUND: u64 = 0x2f;
    pub const ABSTRACT_ORIGIN: u64 = 0x31;
    pub const COUNT: u64 = 0x37;
    pub const MEMBER_LOCATION: u64 = 0x38;
    pub const ENCODING: u64 = 0x3e;
    pub const TYPE: u64 = 0x49;
    pub const LINKAGE_NAME: u64 = 0x2007;
}

/// The numbers that it gives to the encodings of base types.
mod encoding {
    pub const FLOAT: usize = 0x04;
    pub const SIGNED: usize = 0x05;
    pub const SIGNED_CHAR: usize = 0x06;
}

/// `DW_OP_plus_uconst`, which adds the number that follows it.
const PLUS_UCONST: u8 = 0x23;

/// No type is followed through more entries than this, so that a cycle in damaged input ends.
const DEEPEST: usize = 64;

/// A `__global__` function.
#[derive(Debug)]
pub struct CudaKernel {
    /// Its name in the PTX.
    pub symbol: String,
    /// Its name in the source, without any namespace.
    pub name: String,
    /// Its parameters.
    pub params: Vec<CudaParam>,
}

/// One parameter of a kernel.
#[derive(Debug)]
pub struct CudaParam {
    /// Its name, which is empty if it has none.
    pub name: String,
    /// Its type as the source spells it, less any qualifier.
    pub type_name: String,
    /// Whether it is a pointer, and then whether to `const`.
    pub points_to_const: Option<bool>,
    /// Its type, or the one that it points to.
    pub ty: CudaType,
}

/// A type with its typedefs resolved.
#[derive(Debug, Default)]
pub struct CudaType {
    /// The name of the struct or the scalar.
    pub name: String,
    /// Its size in bytes, which is zero for `void` and for an incomplete type.
    pub size: usize,
    /// Its scalars. There are none if it holds a union or a bit-field.
    pub fields: Vec<Field>,
}

/// A variable in a function's frame.
pub struct Variable {
    pub name: String,
    pub offset: usize,
    pub size: usize,
}

struct Entries<'a>(BTreeMap<usize, Entry<'a>>);

/// The kernels of a module that `nvcc -G` has compiled.
pub fn describe_kernels(ptx: &str) -> Vec<CudaKernel> {
    let entries = Entries(entries::read(ptx).unwrap_or_default());
    let symbols: Vec<&str> = ptx
        .lines()
        .filter_map(|line| {
            Some(
                line.split_once(".entry ")?
                    .1
                    .trim_end_matches(['(', ')', ' ']),
            )
        })
        .collect();
    let describe = |function: &Entry| {
        let name = entries.name(function);
        let symbol = function
            .text(attribute::LINKAGE_NAME)
            .unwrap_or(&name)
            .to_owned();
        let params = entries
            .children(function)
            .filter(|child| child.tag == tag::PARAMETER);
        symbols.contains(&symbol.as_str()).then(|| CudaKernel {
            symbol,
            name,
            params: params.map(|param| entries.param(param)).collect(),
        })
    };
    entries
        .0
        .values()
        .filter(|entry| entry.tag == tag::SUBPROGRAM)
        .filter_map(describe)
        .collect()
}

/// The variables of each frame, by the frame's symbol.
pub fn frames(ptx: &str) -> HashMap<&str, Vec<Variable>> {
    let entries = Entries(entries::read(ptx).unwrap_or_default());
    let mut frames: HashMap<_, Vec<_>> = HashMap::new();
    for entry in entries.0.values() {
        // The location is `DW_OP_addr` with the frame, and then `DW_OP_plus_uconst`.
        if let Some(Attribute::Block(bytes, Some(frame))) = entry.get(attribute::LOCATION)
            && let Some([PLUS_UCONST, offset @ ..]) = bytes.get(1 + size_of::<u64>()..)
        {
            let (name, size) = (entries.name(entry), entries.size(entries.type_of(entry), 0));
            frames.entry(*frame).or_default().push(Variable {
                name,
                offset: entries::leb128(offset) as usize,
                size,
            });
        }
    }
    frames
}

impl<'a> Entries<'a> {
    fn children(&self, entry: &Entry) -> impl Iterator<Item = &Entry<'a>> + use<'_, 'a> {
        entry
            .children
            .clone()
            .into_iter()
            .filter_map(|offset| self.0.get(&offset))
    }

    /// An inlined variable has its name and its type in another entry.
    fn declaration<'e>(&'e self, entry: &'e Entry<'a>) -> &'e Entry<'a> {
        entry
            .number(attribute::ABSTRACT_ORIGIN)
            .and_then(|origin| self.0.get(&origin))
            .unwrap_or(entry)
    }

    fn name(&self, entry: &Entry<'a>) -> String {
        self.declaration(entry)
            .text(attribute::NAME)
            .unwrap_or_default()
            .to_owned()
    }

    fn type_of(&self, entry: &Entry<'a>) -> Option<&Entry<'a>> {
        self.0
            .get(&self.declaration(entry).number(attribute::TYPE)?)
    }

    /// A type, and each that it qualifies or names, down to one that is neither.
    fn aliases<'e>(&'e self, ty: Option<&'e Entry<'a>>) -> impl Iterator<Item = &'e Entry<'a>> {
        let is_alias = |ty: &Entry| {
            matches!(
                ty.tag,
                tag::TYPEDEF | tag::CONST | tag::VOLATILE | tag::RESTRICT
            )
        };
        std::iter::successors(ty, move |ty| self.type_of(ty).filter(|_| is_alias(ty))).take(DEEPEST)
    }

    fn array_len(&self, array: &Entry) -> usize {
        let len = |axis: &Entry| {
            axis.number(attribute::COUNT).or(axis
                .number(attribute::UPPER_BOUND)
                .map(|last| last.wrapping_add(1)))
        };
        self.children(array).fold(1, |product, axis| {
            product.saturating_mul(len(axis).unwrap_or(0))
        })
    }

    fn size(&self, ty: Option<&Entry<'a>>, depth: usize) -> usize {
        match self.aliases(ty).last().filter(|_| depth < DEEPEST) {
            Some(ty) if ty.tag == tag::ARRAY => self
                .array_len(ty)
                .saturating_mul(self.size(self.type_of(ty), depth + 1)),
            Some(ty) if matches!(ty.tag, tag::POINTER | tag::REFERENCE) => size_of::<u64>(),
            ty => ty
                .and_then(|ty| ty.number(attribute::BYTE_SIZE))
                .unwrap_or(0),
        }
    }

    fn param(&self, param: &Entry<'a>) -> CudaParam {
        let pointer = self
            .aliases(self.type_of(param))
            .last()
            .filter(|ty| ty.tag == tag::POINTER);
        let ty = self.type_of(pointer.unwrap_or(param));
        let spelled = self
            .aliases(ty)
            .find_map(|ty| ty.text(attribute::NAME))
            .unwrap_or("void");
        let mut fields = Vec::new();
        if self.add_fields(ty, "", 0, &mut fields).is_none() {
            fields.clear();
        }
        CudaParam {
            name: self.name(param),
            type_name: format!("{spelled}{}", if pointer.is_some() { "*" } else { "" }),
            points_to_const: pointer.map(|_| self.aliases(ty).any(|ty| ty.tag == tag::CONST)),
            ty: CudaType {
                name: self
                    .aliases(ty)
                    .filter_map(|ty| ty.text(attribute::NAME))
                    .last()
                    .unwrap_or("void")
                    .to_owned(),
                size: self.size(ty, 0),
                fields,
            },
        }
    }

    /// Adds the scalars of a type. The result is `None` if it has too many, or cannot be described.
    fn add_fields(
        &self,
        ty: Option<&Entry<'a>>,
        path: &str,
        offset: usize,
        fields: &mut Vec<Field>,
    ) -> Option<()> {
        let ty = self
            .aliases(ty)
            .last()
            .filter(|_| fields.len() < MOST_FIELDS && path.len() < 8 * DEEPEST)?;
        let kind = match (ty.tag, ty.text(attribute::NAME)) {
            (_, Some("__half")) => FieldKind::Float,
            (_, Some("__nv_bfloat16")) => FieldKind::BrainFloat,
            (tag::BASE, _) => match ty.number(attribute::ENCODING)? {
                encoding::FLOAT => FieldKind::Float,
                encoding::SIGNED | encoding::SIGNED_CHAR => FieldKind::Signed,
                _ => FieldKind::Unsigned,
            },
            (tag::ENUMERATION, _) => FieldKind::Enumeration,
            (tag::POINTER, _) => FieldKind::Unsigned,
            (tag::ARRAY, _) => {
                let (element, len) = (self.type_of(ty), self.array_len(ty).min(MOST_FIELDS + 1));
                let size = self.size(element, 0);
                return (0..len).try_for_each(|at| {
                    self.add_fields(
                        element,
                        &format!("{path}[{at}]"),
                        offset.checked_add(at.checked_mul(size)?)?,
                        fields,
                    )
                });
            }
            (tag::STRUCT | tag::CLASS, _) => {
                for member in self
                    .children(ty)
                    .filter(|child| matches!(child.tag, tag::MEMBER | tag::INHERITANCE))
                {
                    // A static member has no place.
                    let Some(Attribute::Block(place, _)) = member.get(attribute::MEMBER_LOCATION)
                    else {
                        continue;
                    };
                    // The place is `DW_OP_plus_uconst` and the member's offset.
                    let offset = offset.checked_add(entries::leb128(place.get(1..)?) as usize)?;
                    let is_bit_field = member.get(attribute::BIT_SIZE).is_some();
                    if is_bit_field {
                        return None;
                    }
                    self.add_fields(
                        self.type_of(member),
                        &format!("{path}.{}", self.name(member)),
                        offset,
                        fields,
                    )?;
                }
                return Some(());
            }
            _ => return None,
        };
        fields.push(Field {
            path: path.to_owned(),
            offset,
            size: self.size(Some(ty), 0),
            kind,
        });
        Some(())
    }
}
