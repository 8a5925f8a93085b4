//! Asking a driver for a kernel's signature.

use crate::signature::{AddressSpace, Param, Signature, Type};
use opencl3::kernel::{self as cl, Kernel};
use opencl3::types::cl_device_id;

/// PoCL renames the built-ins with macros, which also catch a parameter or a kernel called `step`.
pub fn as_written(name: &str) -> &str {
    name.strip_prefix("_cl_").unwrap_or(name)
}

/// Types that are not built in stay unknown until they are probed.
pub fn signature(name: &str, kernel: &Kernel, device: cl_device_id) -> Signature {
    let mut params = Vec::new();
    for index in 0..kernel.num_args().unwrap_or(0) {
        params.push(param(kernel, index));
    }
    // A kernel that requires no group size reports zeros.
    let required_group = match kernel.get_compile_work_group_size(device).as_deref() {
        Ok(&[x, y, z]) if x * y * z > 0 => Some([x, y, z]),
        _ => None,
    };
    Signature {
        name: as_written(name).to_owned(),
        params,
        required_group,
        local_bytes: kernel.get_local_mem_size(device).unwrap_or(0) as usize,
    }
}

fn param(kernel: &Kernel, index: u32) -> Param {
    let type_name = kernel.get_arg_type_name(index).unwrap_or_default();
    let space = match kernel.get_arg_address_qualifier(index) {
        Ok(cl::CL_KERNEL_ARG_ADDRESS_GLOBAL) => Some(AddressSpace::Global),
        Ok(cl::CL_KERNEL_ARG_ADDRESS_CONSTANT) => Some(AddressSpace::Constant),
        Ok(cl::CL_KERNEL_ARG_ADDRESS_LOCAL) => Some(AddressSpace::Local),
        Ok(_) => Some(AddressSpace::Private),
        Err(_) => None,
    };
    let qualifiers = kernel.get_arg_type_qualifier(index).unwrap_or(0);
    let access = kernel.get_arg_access_qualifier(index);
    let read_only = qualifiers & u64::from(cl::CL_KERNEL_ARG_TYPE_CONST) != 0
        || space == Some(AddressSpace::Constant)
        || access == Ok(cl::CL_KERNEL_ARG_ACCESS_READ_ONLY);
    Param {
        name: as_written(&kernel.get_arg_name(index).unwrap_or_default()).to_owned(),
        ty: Type::named(type_name.trim_end_matches(['*', ' '])),
        type_name,
        space,
        read_only,
        write_only: access == Ok(cl::CL_KERNEL_ARG_ACCESS_WRITE_ONLY),
        signless: false,
    }
}
