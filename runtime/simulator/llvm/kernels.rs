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

/// The text of each list among the metadata, after its `!{`, by its number with the `!`.
type Lists<'a> = HashMap<&'a str, &'a str>;

pub fn describe(ir: &str) -> Vec<KernelInfo> {
    let lists: Lists = ir
        .lines()
        .filter_map(|line| line.split_once(" = !{"))
        .collect();
    // Newer releases of clang give each kernel a twin for other kernels to call.
    let is_entry = |line: &&str| is_kernel(line) && !line.contains("@__clang_ocl_kern_imp_");
    let describe_one = |header: &str| {
        let start = header.as_ptr().addr() - ir.as_ptr().addr();
        let text = ir[start..].split("\n}").next().unwrap_or_default();
        Definition {
            header,
            text,
            lists: &lists,
        }
        .describe()
    };
    ir.lines()
        .filter(is_entry)
        .filter_map(describe_one)
        .collect()
}

/// The definition of one kernel.
struct Definition<'a> {
    /// Its first line, which names its metadata.
    header: &'a str,
    /// All its lines.
    text: &'a str,
    lists: &'a Lists<'a>,
}

impl Definition<'_> {
    fn describe(&self) -> Option<KernelInfo> {
        let address_spaces = self.numbers("kernel_arg_addr_space").into_iter();
        Some(KernelInfo {
            name: names(self.header, '@').next()?[1..].to_owned(),
            params: address_spaces
                .enumerate()
                .map(|(position, address_space)| self.param(position, address_space))
                .collect(),
            required_group: self.numbers("reqd_work_group_size").try_into().ok(),
            required_sub_group: self.numbers("intel_reqd_sub_group_size").pop(),
        })
    }

    fn param(&self, position: usize, address_space: usize) -> ParamInfo {
        let entry = |key| {
            self.list(key)
                .get(position)
                .copied()
                .unwrap_or_default()
                .to_owned()
        };
        let name = entry("kernel_arg_name");
        // Unoptimised code keeps each parameter but a struct in a variable of its own. One that is
        // unused is named only by its `alloca` and by the store that fills it.
        let is_unused = self.text.matches(&format!("%{name}.addr")).count() == 2;
        ParamInfo {
            name,
            type_name: entry("kernel_arg_type"),
            base_type: entry("kernel_arg_base_type"),
            address_space,
            access: entry("kernel_arg_access_qual"),
            qualifiers: entry("kernel_arg_type_qual"),
            is_unused,
        }
    }

    /// The entries of the list that the header attaches as `!key !7`.
    fn list(&self, key: &str) -> Vec<&str> {
        let node = self
            .header
            .split(' ')
            .skip_while(|word| word.strip_prefix('!') != Some(key))
            .nth(1);
        let text = node
            .and_then(|node| self.lists.get(node)?.strip_suffix('}'))
            .unwrap_or_default();
        let entries = operands(text).into_iter().filter(|entry| !entry.is_empty());
        entries
            .map(|entry| entry.trim_start_matches("i32 ").trim_matches(['!', '"']))
            .collect()
    }

    fn numbers(&self, key: &str) -> Vec<usize> {
        let entries = self.list(key).into_iter();
        entries.filter_map(|entry| entry.parse().ok()).collect()
    }
}
