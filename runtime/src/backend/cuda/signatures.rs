//! The signatures of a module's kernels, from the debugging information in its PTX.

use kernel_test_simulator::{CudaKernel, CudaParam, CudaType, describe_kernels};

use crate::backend::simulator::program::kernel_fields;
use crate::device::LanguageKind;
use crate::language::instantiated_name;
use crate::signature::{AddressSpace, KernelField, Param, Signature, Type};

/// Each kernel under every name that it can be asked for by, with its mangled name.
pub fn of(ptx: &str) -> Vec<(Signature, String)> {
    let kernels = describe_kernels(ptx);
    let is_unique = |kernel: &&CudaKernel| {
        kernels
            .iter()
            .filter(|other| other.name == kernel.name)
            .count()
            == 1
    };
    let mut named: Vec<(String, &CudaKernel)> = kernels
        .iter()
        .filter(is_unique)
        .map(|kernel| (kernel.name.clone(), kernel))
        .collect();
    for (name, symbol) in ptx.lines().filter_map(instantiation) {
        if named.iter().all(|(known, _)| *known != name)
            && let Some(kernel) = kernels.iter().find(|kernel| kernel.symbol == symbol)
        {
            named.push((name, kernel));
        }
    }
    let describe = |(name, kernel): (String, &CudaKernel)| {
        (
            Signature {
                name,
                params: kernel.params.iter().enumerate().map(param).collect(),
                required_group: None,
                local_bytes: 0,
                language: LanguageKind::Cuda,
            },
            kernel.symbol.clone(),
        )
    };
    named.into_iter().map(describe).collect()
}

/// The name that a kernel was asked for by, and its mangled name, if this line of PTX declares a
/// variable of [`Language::instantiation`](crate::language::Language::instantiation).
fn instantiation(line: &str) -> Option<(String, &str)> {
    let (declaration, symbol) = line.strip_prefix('.')?.split_once(" = ")?;
    let (_, variable) = declaration.rsplit_once(' ')?;
    Some((instantiated_name(variable)?, symbol.trim_end_matches(';')))
}

fn param((position, described): (usize, &CudaParam)) -> Param {
    let fields = kernel_fields(&described.ty.fields);
    let ty = classify(&described.ty, &fields);
    Param {
        name: if described.name.is_empty() {
            format!("_{position}")
        } else {
            described.name.clone()
        },
        type_name: described.type_name.clone(),
        space: Some(if described.points_to_const.is_some() {
            AddressSpace::Global
        } else {
            AddressSpace::Private
        }),
        read_only: described.points_to_const == Some(true),
        write_only: false,
        signless: false,
        fields: if matches!(ty, Type::Struct(_)) {
            fields
        } else {
            Vec::new()
        },
        ty,
        member_of: None,
        is_unused: false,
        language: LanguageKind::Cuda,
    }
}

/// CUDA's vectors are structs, and those of two and four lanes are laid out as OpenCL's.
fn classify(ty: &CudaType, fields: &[KernelField]) -> Type {
    const VECTORS: [&str; 7] = [
        "char", "short", "int", "long", "longlong", "float", "double",
    ];
    let stem = ty
        .name
        .trim_end_matches("_16a")
        .trim_end_matches("_32a")
        .trim_end_matches(['1', '2', '4']);
    let is_vector =
        stem != ty.name && (VECTORS.contains(&stem.trim_start_matches('u')) || stem == "__half");
    match fields {
        _ if ty.size == 0 => Type::Void,
        [only] if only.path.is_empty() => Type::Builtin(only.scalar, 1),
        [first, ..] if is_vector => Type::Builtin(first.scalar, fields.len()),
        _ => Type::Struct(ty.size),
    }
}
