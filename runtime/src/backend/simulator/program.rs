//! A program that is compiled and decoded, and its kernels.

use super::clang;
use crate::backend::{FileCounts, Frontier};
use crate::backend::{RawKernel, RawProgram, Rejection};
use crate::failure::Result;
use crate::signature::{AddressSpace, Param, Signature, Type};
use crate::source::{Code, ExpandedSource};
use kernel_test_simulator::{KernelInfo, Module, ParamInfo};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::rc::Rc;

/// A binary starts with this. The number changes whenever the edits of the IR do.
const MAGIC: &[u8] = b"kernel-test PTX 1\n";

/// What a binary holds.
#[derive(Serialize, Deserialize)]
struct Compiled {
    ptx: String,
    /// Each kernel, with the size of sub-group that it requires.
    kernels: Vec<(Signature, Option<usize>)>,
    rules: LanguageRules,
}

/// What a program's options change in its launches.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LanguageRules {
    pub allows_partial_groups: bool,
    pub divides_exactly: bool,
}

pub struct SimulatedProgram {
    compiled: Compiled,
    module: Rc<Module>,
    log: String,
}

pub struct SimulatedKernel {
    pub module: Rc<Module>,
    pub required_sub_group: Option<usize>,
    pub rules: LanguageRules,
}

impl RawKernel for SimulatedKernel {}

impl SimulatedProgram {
    pub fn build(clang: &Path, code: Code, options: &str) -> Result<Self, Rejection> {
        let rejected = |error| Rejection {
            error,
            is_about_options: false,
            log: String::new(),
        };
        let (mut compiled, log) = match code {
            Code::Text(text) => {
                let (ptx, kernels, log) = clang::compile(clang, text, options)?;
                let is_modern = options.contains("-cl-std=CL2") || options.contains("-cl-std=CL3");
                let rules = LanguageRules {
                    allows_partial_groups: is_modern
                        && !options.contains("-cl-uniform-work-group-size"),
                    divides_exactly: options.contains("-cl-fp32-correctly-rounded-divide-sqrt"),
                };
                let kernels = kernels
                    .iter()
                    .map(|kernel| (signature(kernel), kernel.required_sub_group));
                (
                    Compiled {
                        ptx,
                        kernels: kernels.collect(),
                        rules,
                    },
                    log,
                )
            }
            Code::Binary(bytes) | Code::Spirv(bytes) => {
                let compiled = bytes
                    .strip_prefix(MAGIC)
                    .and_then(|bytes| postcard::from_bytes(bytes).ok());
                (
                    compiled.ok_or_else(|| rejected("it is another device's binary".to_owned()))?,
                    String::new(),
                )
            }
        };
        let module = Module::parse(&compiled.ptx).map_err(rejected)?;
        for (signature, _) in &mut compiled.kernels {
            signature.local_bytes = module.local_bytes(&signature.name);
        }
        Ok(Self {
            compiled,
            module: Rc::new(module),
            log,
        })
    }
}

impl RawProgram for SimulatedProgram {
    fn log(&self) -> String {
        self.log.clone()
    }

    fn signatures(&self) -> Vec<Signature> {
        self.compiled
            .kernels
            .iter()
            .map(|(signature, _)| signature.clone())
            .collect()
    }

    fn kernel_names(&self) -> Vec<String> {
        self.compiled
            .kernels
            .iter()
            .map(|(signature, _)| signature.name.clone())
            .collect()
    }

    fn kernel(&self, name: &str, _: &ExpandedSource) -> Result<Box<dyn RawKernel>> {
        let kernel = self
            .compiled
            .kernels
            .iter()
            .find(|(signature, _)| signature.name == name);
        Ok(Box::new(SimulatedKernel {
            module: self.module.clone(),
            required_sub_group: kernel.and_then(|&(_, size)| size),
            rules: self.compiled.rules,
        }))
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        Ok(vec![
            postcard::to_extend(&self.compiled, MAGIC.to_vec()).expect("it is plain data"),
        ])
    }

    fn is_worth_caching(&self) -> bool {
        true
    }

    fn take_counts(&self) -> Vec<FileCounts> {
        let files = self.module.take_coverage().into_iter();
        files
            .map(|file| FileCounts {
                name: file.name,
                lines: file.lines,
                branches: file.branches,
            })
            .collect()
    }

    fn take_frontier(&self) -> Frontier {
        let (misses, ways) = self.module.take_near_misses();
        Frontier {
            ways,
            open: misses
                .into_iter()
                .map(|miss| (miss.branch, miss.operands))
                .collect(),
        }
    }
}

fn signature(kernel: &KernelInfo) -> Signature {
    Signature {
        name: kernel.name.clone(),
        params: kernel.params.iter().map(param).collect(),
        required_group: kernel.required_group,
        local_bytes: 0,
    }
}

fn param(info: &ParamInfo) -> Param {
    let space = match info.address_space {
        1 => AddressSpace::Global,
        2 => AddressSpace::Constant,
        3 => AddressSpace::Local,
        _ => AddressSpace::Private,
    };
    let mut types = [&info.type_name, &info.base_type]
        .into_iter()
        .map(|name| Type::named(name.trim_end_matches(['*', ' '])));
    Param {
        name: info.name.clone(),
        ty: types
            .find(|&ty| ty != Type::Unknown)
            .unwrap_or(Type::Unknown),
        type_name: info.type_name.clone(),
        space: Some(space),
        read_only: info.qualifiers.contains("const")
            || space == AddressSpace::Constant
            || info.access == "read_only",
        write_only: info.access == "write_only",
        signless: false,
    }
}
