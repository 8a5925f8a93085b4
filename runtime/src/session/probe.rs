//! Asking the compiler what drivers do not report: what a typedef means and how large a struct is.

use super::compile::{Code, compile};
use super::device::OpenDevice;
use crate::data::Scalar;
use crate::device::DeviceInfo;
use crate::signature::{Param, Signature, Type};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};
use std::collections::BTreeMap;
use std::ptr;

/// Fills in the unknown types of a program with this text and these options. One that cannot be
/// probed, such as an opaque struct, stays unknown.
pub fn resolve_types(queue: &OpenDevice, text: &str, options: &str, signatures: &mut [Signature]) {
    let mut unknown: BTreeMap<String, Vec<&mut Param>> = BTreeMap::new();
    for param in signatures
        .iter_mut()
        .flat_map(|signature| &mut signature.params)
    {
        if param.ty == Type::Unknown && !param.type_name.is_empty() {
            unknown
                .entry(element_spelling(param))
                .or_default()
                .push(param);
        }
    }
    if unknown.is_empty() {
        return;
    }
    let names: Vec<String> = unknown.keys().cloned().collect();
    let together = probe_types(queue, text, options, &names);
    for (position, params) in unknown.into_values().enumerate() {
        // One type that cannot be probed spoils the whole probe, and then each is tried alone.
        let ty = match &together {
            Some(types) => types[position],
            None => probe_types(queue, text, options, &names[position..=position])
                .map_or(Type::Unknown, |types| types[0]),
        };
        for param in params {
            param.ty = ty;
        }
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

/// Each answer of the probe holds a type's size above eight bits that number its built-in type,
/// from 1.
fn probe_types(
    queue: &OpenDevice,
    program: &str,
    options: &str,
    names: &[String],
) -> Option<Vec<Type>> {
    let mut text = format!("{program}\n");
    for extension in ["cl_khr_fp16", "cl_khr_fp64"] {
        if queue.info.has_extension(extension) {
            text += &format!("#pragma OPENCL EXTENSION {extension} : enable\n");
        }
    }
    let builtins = builtin_types(&queue.info);
    text += "__kernel void kt_probe(__global ulong *kt_out) {\n";
    for (position, name) in names.iter().enumerate() {
        text += &format!("kt_out[{position}] = (ulong)sizeof({name}) << 8 | (");
        for (number, &(scalar, width)) in (1..).zip(&builtins) {
            let builtin = Type::builtin_name(scalar, width);
            text += &format!("__builtin_types_compatible_p({name}, {builtin}) ? {number} : ");
        }
        text += "0);\n";
    }
    text += "}\n";

    let mut types = Vec::new();
    for answer in run_probe(queue, &text, options, None, names.len())? {
        types.push(match (answer & 0xff) as usize {
            0 => Type::Struct((answer >> 8) as usize),
            number => {
                let &(scalar, width) = builtins.get(number - 1)?;
                Type::Builtin(scalar, width)
            }
        });
    }
    Some(types)
}

/// Every scalar type and vector width that the device can name.
fn builtin_types(device: &DeviceInfo) -> Vec<(Scalar, usize)> {
    let mut types = Vec::new();
    for scalar in Scalar::ALL {
        let widths: &[usize] = match scalar {
            // Every device can point to `half`.
            Scalar::F16 if !device.has_extension("cl_khr_fp16") => &[1],
            Scalar::F64 if !device.has_extension("cl_khr_fp64") => &[],
            _ => &Type::WIDTHS,
        };
        types.extend(widths.iter().map(|&width| (scalar, width)));
    }
    types
}

/// The address at which the device sees `buffer`.
pub fn device_address(queue: &OpenDevice, buffer: cl_mem) -> Option<u64> {
    let text = "__kernel void kt_probe(__global ulong *out, __global char *buffer) { out[0] = \
                (ulong)buffer; }";
    Some(run_probe(queue, text, "", Some(buffer), 1)?[0])
}

/// Makes Oclgrind report a finding, with a read past the end of a buffer.
pub fn provoke_finding(queue: &OpenDevice) {
    let text = "__kernel void kt_probe(__global ulong *out) { out[0] = out[1]; }";
    run_probe(queue, text, "", None, 1);
}

/// Runs one work-item of `kt_probe`, which writes `count` answers. `buffer` is its second argument.
fn run_probe(
    queue: &OpenDevice,
    text: &str,
    options: &str,
    buffer: Option<cl_mem>,
    count: usize,
) -> Option<Vec<u64>> {
    let program = compile(&queue.context, &[queue.id], Code::Text(text), options).ok()?;
    let kernel = Kernel::create(&program, "kt_probe").ok()?;
    let mut answers = vec![0; count];
    // SAFETY: the arguments are those that the probe declares, it stays within `count` answers, and
    // the read blocks until `answers` is filled.
    unsafe {
        let out = Buffer::<u64>::create(&queue.context, CL_MEM_READ_WRITE, count, ptr::null_mut())
            .ok()?;
        kernel.set_arg(0, &out.get()).ok()?;
        if let Some(buffer) = buffer {
            kernel.set_arg(1, &buffer).ok()?;
        }
        let queue = &queue.raw;
        queue
            .enqueue_nd_range_kernel(kernel.get(), 1, ptr::null(), &1, ptr::null(), &[])
            .ok()?;
        queue
            .enqueue_read_buffer(&out, CL_BLOCKING, 0, &mut answers, &[])
            .ok()?;
    }
    Some(answers)
}

/// Whether a write past the end of a sub-buffer reaches its parent, where a guard zone sees it. A
/// driver may confine a kernel to the sub-buffer instead. It is `None` if the probe cannot be run.
pub fn stray_writes_reach_zones(queue: &OpenDevice) -> Option<bool> {
    let text = "__kernel void kt_probe(__global ulong *out, __global char *inner) { out[0] = \
                inner[8] = 1; }";
    let mut bytes = [0u8; 16];
    // SAFETY: the stray write stays within the parent, and both transfers block.
    unsafe {
        let mut parent = Buffer::create(
            &queue.context,
            CL_MEM_READ_WRITE,
            bytes.len(),
            ptr::null_mut(),
        )
        .ok()?;
        let inner = parent.create_sub_buffer(CL_MEM_READ_WRITE, 0, 4).ok()?;

        queue
            .raw
            .enqueue_write_buffer(&mut parent, CL_BLOCKING, 0, &bytes, &[])
            .ok()?;
        run_probe(queue, text, "", Some(inner.get()), 1)?;
        queue
            .raw
            .enqueue_read_buffer(&parent, CL_BLOCKING, 0, &mut bytes, &[])
            .ok()?;
    }
    Some(bytes[8] == 1)
}
