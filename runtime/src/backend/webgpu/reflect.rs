//! An entry point's variables as the parameters of a kernel.

use wgpu::naga::valid::FunctionInfo;
use wgpu::naga::{
    self, ArraySize, GlobalVariable, Handle, ImageClass, Module, ScalarKind, StorageAccess,
    TypeInner,
};

use super::packing::{Elements, Packing};
use crate::data::Scalar;
use crate::device::LanguageKind;
use crate::signature::{AddressSpace, KernelField, Param, Signature, Type};

/// Where one parameter lies.
pub struct Place {
    pub variable: Handle<GlobalVariable>,
    pub packing: Packing,
}

/// The signature, and the place of each of its parameters. The variables that the entry point uses
/// come first, and then the members of those that are structs.
pub fn describe(
    module: &Module,
    entry: &naga::EntryPoint,
    info: &FunctionInfo,
) -> (Signature, Vec<Place>) {
    let is_bound = |(handle, variable): &(Handle<GlobalVariable>, &GlobalVariable)| {
        variable.binding.is_some() && !info[*handle].is_empty()
    };
    let variables: Vec<_> = module.global_variables.iter().filter(is_bound).collect();
    let mut described = Vec::new();
    for &(handle, variable) in &variables {
        described.push(describe_part(
            module,
            handle,
            variable.name.as_deref(),
            variable.ty,
            0,
        ));
    }
    for (parent, &(handle, variable)) in variables.iter().enumerate() {
        if let TypeInner::Struct { members, .. } = &module.types[variable.ty].inner {
            for member in members {
                let (param, place) = describe_part(
                    module,
                    handle,
                    member.name.as_deref(),
                    member.ty,
                    member.offset as usize,
                );
                described.push((
                    Param {
                        member_of: Some(parent),
                        ..param
                    },
                    place,
                ));
            }
        }
    }
    let (mut params, places): (Vec<Param>, _) = described.into_iter().unzip();
    let names: Vec<String> = params.iter().map(|param| param.name.clone()).collect();
    for param in &mut params {
        if let Some(parent) = param
            .member_of
            .filter(|_| names.iter().filter(|name| **name == param.name).count() > 1)
        {
            param.name = format!("{}_{}", names[parent], param.name);
        }
    }
    let required_group = Some(entry.workgroup_size.map(|size| size as usize));
    (
        Signature {
            name: entry.name.clone(),
            params,
            required_group,
            local_bytes: 0,
            language: LanguageKind::Wgsl,
        },
        places,
    )
}

/// The parameter for a variable, or for its member of the type `ty` at `offset`.
fn describe_part(
    module: &Module,
    variable: Handle<GlobalVariable>,
    name: Option<&str>,
    ty: Handle<naga::Type>,
    offset: usize,
) -> (Param, Place) {
    let (packing, element) = packing(module, ty, offset);
    let inner = &module.types[element].inner;
    let access = match *inner {
        TypeInner::Image {
            class: ImageClass::Storage { access, .. },
            ..
        } => access,
        _ => module.global_variables[variable].space.access(),
    };
    let is_array = packing.elements.is_some() || matches!(inner, TypeInner::Image { .. });
    let mut fields = packing.fields.clone();
    fields.extend(
        packing
            .elements
            .iter()
            .flat_map(|elements| elements.fields.clone()),
    );
    let param = Param {
        name: name.unwrap_or_default().to_owned(),
        type_name: naga::common::wgsl::TypeContext::type_to_string(&module.to_ctx(), ty),
        space: Some(if is_array {
            AddressSpace::Global
        } else {
            AddressSpace::Private
        }),
        read_only: !access.contains(StorageAccess::STORE),
        write_only: matches!(inner, TypeInner::Image { .. })
            && !access.contains(StorageAccess::LOAD),
        ty: type_of(module, inner),
        signless: false,
        fields,
        member_of: None,
        is_unused: false,
        language: LanguageKind::Wgsl,
    };
    (param, Place { variable, packing })
}

pub fn type_of(module: &Module, inner: &TypeInner) -> Type {
    match *inner {
        TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
            Type::Builtin(our_scalar(scalar), 1)
        }
        TypeInner::Vector { size, scalar } => Type::Builtin(our_scalar(scalar), size as usize),
        // The layers of an array are the outermost axis of an image.
        TypeInner::Image { dim, arrayed, .. } if arrayed || dim == naga::ImageDimension::D3 => {
            Type::Image(3)
        }
        TypeInner::Image { .. } => Type::Image(2),
        TypeInner::Sampler { .. } => Type::Sampler,
        _ => Type::Struct(inner.size(module.to_ctx()) as usize),
    }
}

/// A `bool` is returned from a function as a `u32`.
fn our_scalar(scalar: naga::Scalar) -> Scalar {
    let is_it = |ours: &Scalar| {
        ours.size() == usize::from(scalar.width)
            && ours.is_float() == (scalar.kind == ScalarKind::Float)
            && (ours.is_float() || ours.is_signed() == (scalar.kind == ScalarKind::Sint))
    };
    Scalar::ALL
        .into_iter()
        .find(is_it)
        .filter(|_| scalar.kind != ScalarKind::Bool)
        .unwrap_or(Scalar::U32)
}

/// The packing of a type that starts at `offset`, and the type of its elements, or itself if it has
/// none.
fn packing(
    module: &Module,
    ty: Handle<naga::Type>,
    offset: usize,
) -> (Packing, Handle<naga::Type>) {
    let inner = &module.types[ty].inner;
    let mut fields = Vec::new();
    match *inner {
        TypeInner::Array { base, size, stride } => {
            add_fields(module, base, "", 0, &mut fields);
            let count = match size {
                ArraySize::Constant(count) => Some(count.get() as usize),
                _ => None,
            };
            let elements = Elements {
                start: 0,
                stride: stride as usize,
                count,
                fields,
            };
            (
                Packing {
                    offset,
                    size: count.unwrap_or(0) * elements.stride,
                    fields: Vec::new(),
                    elements: Some(elements),
                },
                base,
            )
        }
        TypeInner::Struct { ref members, .. }
            if members.len() == 1
                && matches!(module.types[members[0].ty].inner, TypeInner::Array { .. }) =>
        {
            packing(module, members[0].ty, offset)
        }
        _ => {
            add_fields(module, ty, "", 0, &mut fields);
            let last = match inner {
                TypeInner::Struct { members, .. } if inner.is_dynamically_sized(&module.types) => {
                    members.last()
                }
                _ => None,
            };
            let elements = last.and_then(|last| {
                Some(Elements {
                    start: last.offset as usize,
                    ..packing(module, last.ty, 0).0.elements?
                })
            });
            let size = last.map_or(inner.size(module.to_ctx()), |last| last.offset) as usize;
            (
                Packing {
                    offset,
                    size,
                    fields,
                    elements,
                },
                ty,
            )
        }
    }
}

/// Adds each scalar of a type that lies at `path` and `offset`. An array without a length has none.
fn add_fields(
    module: &Module,
    ty: Handle<naga::Type>,
    path: &str,
    offset: usize,
    fields: &mut Vec<KernelField>,
) {
    let mut add = |scalar: naga::Scalar, path: String, nth: usize| {
        fields.push(KernelField {
            path,
            offset: offset + nth * usize::from(scalar.width),
            scalar: our_scalar(scalar),
            signless: false,
        });
    };
    match module.types[ty].inner {
        TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => add(scalar, path.to_owned(), 0),
        TypeInner::Vector { size, scalar } => {
            (0..size as usize).for_each(|lane| add(scalar, format!("{path}[{lane}]"), lane))
        }
        TypeInner::Matrix {
            columns,
            rows,
            scalar,
        } => {
            for (column, row) in (0..columns as usize)
                .flat_map(|column| (0..rows as usize).map(move |row| (column, row)))
            {
                add(
                    scalar,
                    format!("{path}[{column}][{row}]"),
                    column * (rows as usize).next_power_of_two() + row,
                );
            }
        }
        TypeInner::Array {
            base,
            size: ArraySize::Constant(count),
            stride,
        } => {
            for nth in 0..count.get() as usize {
                add_fields(
                    module,
                    base,
                    &format!("{path}[{nth}]"),
                    offset + nth * stride as usize,
                    fields,
                );
            }
        }
        TypeInner::Struct { ref members, .. } => {
            for member in members {
                add_fields(
                    module,
                    member.ty,
                    &format!("{path}.{}", member.name.as_deref().unwrap_or_default()),
                    offset + member.offset as usize,
                    fields,
                );
            }
        }
        _ => {}
    }
}
