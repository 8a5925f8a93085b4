//! The kernels' signatures, from the metadata that `-cl-kernel-arg-info` adds.

use super::{names, operands};
use std::collections::HashMap;

/// What the source declares of one kernel.
pub struct KernelInfo {
    /// Its name.
    pub name: String,
    /// Its parameters.
    pub params: Vec<ParamInfo>,
    /// Its `reqd_work_group_size`.
    pub required_group: Option<[usize; 3]>,
    /// Its `intel_reqd_sub_group_size`.
    pub required_sub_group: Option<usize>,
}

/// What the source declares of one parameter, in the words of `clGetKernelArgInfo`.
pub struct ParamInfo {
    /// Its name.
    pub name: String,
    /// Its type as it is written, such as `real*`.
    pub type_name: String,
    /// The same with typedefs resolved, such as `float*`.
    pub base_type: String,
    /// SPIR's number for its address space: private, global, constant and local count from zero.
    pub address_space: usize,
    /// The access of an image, such as `read_only`.
    pub access: String,
    /// Its qualifiers, such as `restrict const`.
    pub qualifiers: String,
    /// Whether the kernel does nothing with it.
    pub is_unused: bool,
}

pub fn is_kernel(definition: &str) -> bool {
    let header = definition.lines().next().unwrap_or_default();
    header.starts_with("define ") && header.contains("!kernel_arg_addr_space")
}

pub fn describe(ir: &str) -> Vec<KernelInfo> {
    let nodes: HashMap<&str, &str> = ir
        .lines()
        .filter_map(|line| line.split_once(" = !{"))
        .collect();
    let describe_one = |header: &str| {
        let body = ir[header.as_ptr().addr() - ir.as_ptr().addr()..]
            .split("\n}")
            .next()
            .unwrap_or_default();
        let list = |key: &str| -> Vec<&str> {
            let node = header
                .split(' ')
                .skip_while(|word| word.strip_prefix('!') != Some(key))
                .nth(1);
            let text = node
                .and_then(|node| nodes.get(node)?.strip_suffix('}'))
                .unwrap_or_default();
            let entries = operands(text).into_iter().filter(|entry| !entry.is_empty());
            entries
                .map(|entry| entry.trim_start_matches("i32 ").trim_matches(['!', '"']))
                .collect()
        };
        let numbers = |key| {
            Vec::from_iter(
                list(key)
                    .iter()
                    .filter_map(|entry| entry.parse::<usize>().ok()),
            )
        };
        let param = |(position, address_space): (usize, usize)| {
            let entry = |key| {
                list(key)
                    .get(position)
                    .copied()
                    .unwrap_or_default()
                    .to_owned()
            };
            ParamInfo {
                name: entry("kernel_arg_name"),
                type_name: entry("kernel_arg_type"),
                base_type: entry("kernel_arg_base_type"),
                address_space,
                access: entry("kernel_arg_access_qual"),
                qualifiers: entry("kernel_arg_type_qual"),
                // Unoptimised, each parameter but a struct is stored in a variable of its own,
                // which takes two lines.
                is_unused: body
                    .matches(&format!("%{}.addr", entry("kernel_arg_name")))
                    .count()
                    == 2,
            }
        };
        Some(KernelInfo {
            name: names(header, '@').next()?[1..].to_owned(),
            params: numbers("kernel_arg_addr_space")
                .into_iter()
                .enumerate()
                .map(param)
                .collect(),
            required_group: numbers("reqd_work_group_size").try_into().ok(),
            required_sub_group: numbers("intel_reqd_sub_group_size").pop(),
        })
    };
    // Newer releases of clang give each kernel a twin for other kernels to call.
    let is_entry = |line: &&str| is_kernel(line) && !line.contains("@__clang_ocl_kern_imp_");
    ir.lines()
        .filter(is_entry)
        .filter_map(describe_one)
        .collect()
}
