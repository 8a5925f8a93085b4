//! Asking the compiler what drivers do not report: what a typedef means and how large a struct is.

use super::program::compile;
use super::{Context, Signature, Type};
use crate::data::Scalar;
use crate::source::Assembly;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};
use std::ptr;

/// Fills in the unknown types. One that cannot be probed, such as an opaque struct, stays unknown.
pub fn resolve_types(
    context: &Context,
    assembly: &Assembly,
    options: &str,
    signatures: &mut [Signature],
) {
    let mut unknown: Vec<_> = signatures
        .iter_mut()
        .flat_map(|signature| &mut signature.params)
        .filter(|param| param.ty == Type::Unknown && !param.type_name.is_empty())
        .collect();
    let spelling = |param: &super::Param| match param.type_name.strip_suffix('*') {
        Some(pointee) => pointee.to_owned(),
        None if param.is_pointer() => format!("__typeof__(*({})0)", param.type_name),
        None => param.type_name.clone(),
    };
    let mut names: Vec<String> = unknown.iter().map(|param| spelling(param)).collect();
    names.sort();
    names.dedup();
    if names.is_empty() {
        return;
    }
    let probe = |names: &[String]| probe_types(context, assembly, options, names);
    let types = probe(&names).unwrap_or_else(|| {
        names
            .chunks(1)
            .map(|name| probe(name).map_or(Type::Unknown, |types| types[0]))
            .collect()
    });
    for param in &mut unknown {
        param.ty = names
            .binary_search(&spelling(param))
            .map_or(Type::Unknown, |position| types[position]);
    }
}

fn probe_types(
    context: &Context,
    assembly: &Assembly,
    options: &str,
    names: &[String],
) -> Option<Vec<Type>> {
    let mut text = format!("{}\n", assembly.text);
    let info = &context.queues[0].info;
    let mut candidates = Vec::new();
    for scalar in Scalar::ALL {
        let extension = match scalar {
            Scalar::F16 => Some("cl_khr_fp16"),
            Scalar::F64 => Some("cl_khr_fp64"),
            _ => None,
        };
        let widths = match extension {
            Some(extension) if info.has_extension(extension) => {
                text += &format!("#pragma OPENCL EXTENSION {extension} : enable\n");
                &Type::WIDTHS[..]
            }
            // Every device can point to `half`.
            Some(_) => &Type::WIDTHS[..usize::from(scalar == Scalar::F16)],
            None => &Type::WIDTHS[..],
        };
        candidates.extend(widths.iter().map(|&width| (scalar, width)));
    }
    text += "__kernel void kt_probe(__global ulong *kt_out) {\n";
    for (position, name) in names.iter().enumerate() {
        let test = |(code, (scalar, width)): (usize, &(Scalar, usize))| {
            let width = if *width == 1 {
                String::new()
            } else {
                width.to_string()
            };
            format!(
                "__builtin_types_compatible_p({name}, {}{width}) ? {} : ",
                scalar.opencl_name(),
                code + 1
            )
        };
        let tests: String = candidates.iter().enumerate().map(test).collect();
        text += &format!("kt_out[{position}] = (ulong)sizeof({name}) << 8 | ({tests}0);\n");
    }
    let decode = |answer: u64| match (answer & 0xff).checked_sub(1) {
        Some(code) => candidates
            .get(code as usize)
            .map_or(Type::Unknown, |&(scalar, width)| {
                Type::Builtin(scalar, width)
            }),
        None => Type::Struct((answer >> 8) as usize),
    };
    Some(
        run_probe(context, &(text + "}\n"), options, None, names.len())?
            .into_iter()
            .map(decode)
            .collect(),
    )
}

/// The address at which the device sees `buffer`.
pub fn device_address(context: &Context, buffer: cl_mem) -> Option<u64> {
    let text = "__kernel void kt_probe(__global ulong *out, __global char *buffer) { out[0] = (ulong)buffer; }";
    Some(run_probe(context, text, "", Some(buffer), 1)?[0])
}

/// Runs one work-item of `kt_probe`, which writes `count` answers.
fn run_probe(
    context: &Context,
    text: &str,
    options: &str,
    subject: Option<cl_mem>,
    count: usize,
) -> Option<Vec<u64>> {
    let program = compile(context, &[0], text, options).ok()?;
    let kernel = Kernel::create(&program, "kt_probe").ok()?;
    let (queue, mut answers) = (&context.queues[0].raw, vec![0; count]);
    // SAFETY: the arguments are those that the probe declares, it stays within `count` answers, and
    // the read blocks until `answers` is filled.
    unsafe {
        let out =
            Buffer::<u64>::create(&context.raw, CL_MEM_READ_WRITE, count, ptr::null_mut()).ok()?;
        kernel.set_arg(0, &out.get()).ok()?;
        subject
            .map(|subject| kernel.set_arg(1, &subject))
            .transpose()
            .ok()?;
        queue
            .enqueue_nd_range_kernel(kernel.get(), 1, ptr::null(), &1, ptr::null(), &[])
            .ok()?;
        queue
            .enqueue_read_buffer(&out, CL_BLOCKING, 0, &mut answers, &[])
            .ok()?;
    }
    Some(answers)
}
