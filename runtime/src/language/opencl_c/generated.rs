//! The kernels that we add to a program: one that calls a function, and one that asks about types.

use crate::data::{Layout, Scalar};
use crate::device::DeviceInfo;
use crate::failure::{Error, Result};
use crate::language::{FunctionCall, QUERY_KERNEL, TypeQuery, WRAPPER_KERNEL};
use crate::signature::{Param, Type};

pub fn wrapper(call: &FunctionCall, returns: &Layout, device: &DeviceInfo) -> Result<String> {
    let mut text = String::new();
    if needs_half(call.operands.iter().copied().chain([returns]), device)? {
        text += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
    }
    let mut params = String::new();
    for (nth, layout) in call.operands.iter().enumerate() {
        params += &format!("__global const {} *kt_in{nth}, ", layout.opencl_name());
    }
    let call = call.spell(|nth, _| format!("kt_in{nth}[get_global_id(0)]"));
    // The name that OpenCL C has for a struct is not known.
    let (element, out) = match returns.builtin {
        Some(_) => (returns.opencl_name(), "kt_out".to_owned()),
        None => (
            "void".to_owned(),
            format!("((__global __typeof__({call}) *)kt_out)"),
        ),
    };
    Ok(format!(
        "{text}__kernel void {WRAPPER_KERNEL}({params}__global {element} *kt_out) {{\n    {out}[get_global_id(0)] = {call};\n}}\n"
    ))
}

/// Whether any of these types holds a half. The error says that the device cannot compute in those.
fn needs_half<'a>(
    mut layouts: impl Iterator<Item = &'a Layout>,
    device: &DeviceInfo,
) -> Result<bool> {
    let is_needed = layouts.any(|layout| layout.holds(Scalar::F16));
    if is_needed && !device.has_extension("cl_khr_fp16") {
        return Err(Error::unsupported("needs cl_khr_fp16"));
    }
    Ok(is_needed)
}

pub fn query_params(params: &[&Param], device: &DeviceInfo) -> TypeQuery {
    let types: Vec<String> = params.iter().map(|param| element_spelling(param)).collect();
    query(&types, builtin_types(device), device)
}

pub fn query_returned(call: &FunctionCall, device: &DeviceInfo) -> Result<TypeQuery> {
    needs_half(call.operands.iter().copied(), device)?;
    let call = call.spell(|_, layout| format!("*(__global {} *)kt_out", layout.opencl_name()));
    let mut candidates = builtin_types(device);
    candidates.push(("bool".to_owned(), Type::Builtin(Scalar::U8, 1)));
    Ok(query(&[format!("__typeof__({call})")], candidates, device))
}

/// Has the compiler compare each of `types` with each candidate, which is given with its name.
fn query(types: &[String], candidates: Vec<(String, Type)>, device: &DeviceInfo) -> TypeQuery {
    let mut text = String::new();
    for extension in ["cl_khr_fp16", "cl_khr_fp64"] {
        if device.has_extension(extension) {
            text += &format!("#pragma OPENCL EXTENSION {extension} : enable\n");
        }
    }
    text += &format!("__kernel void {QUERY_KERNEL}(__global ulong *kt_out) {{\n");
    for (position, spelling) in types.iter().enumerate() {
        let name = format!("kt_type{position}");
        text += &format!(
            "    typedef {spelling} {name};\n    kt_out[{position}] = (ulong)sizeof({name}) << 8 | ("
        );
        for (number, (candidate, _)) in (1..).zip(&candidates) {
            text += &format!("__builtin_types_compatible_p({name}, {candidate}) ? {number} : ");
        }
        text += "0);\n";
    }
    TypeQuery {
        text: text + "}\n",
        count: types.len(),
        candidates: candidates.into_iter().map(|(_, ty)| ty).collect(),
    }
}

/// The type that a parameter has or points to, as OpenCL C.
fn element_spelling(param: &Param) -> String {
    match param.type_name.strip_suffix('*') {
        Some(pointee) => pointee.to_owned(),
        None if param.is_pointer() => format!("__typeof__(*({})0)", param.type_name),
        None => param.type_name.clone(),
    }
}

/// Every scalar type and vector width that the device can name.
fn builtin_types(device: &DeviceInfo) -> Vec<(String, Type)> {
    let mut types = Vec::new();
    for scalar in Scalar::ALL {
        let widths: &[usize] = match scalar {
            // Every device can point to `half`.
            Scalar::F16 if !device.has_extension("cl_khr_fp16") => &[1],
            Scalar::F64 if !device.has_extension("cl_khr_fp64") => &[],
            _ => &Type::WIDTHS,
        };
        types.extend(widths.iter().map(|&width| {
            (
                Type::builtin_name(scalar, width),
                Type::Builtin(scalar, width),
            )
        }));
    }
    types
}
