//! A program that is compiled and decoded, and its kernels.

use super::clang;
use crate::backend::Blame;
use crate::backend::{FileCounts, Frontier};
use crate::backend::{RawKernel, RawProgram, Rejection, binary};
use crate::data::Scalar;
use crate::device::LanguageKind;
use crate::failure::Result;
use crate::signature::KernelField;
use crate::signature::{AddressSpace, Param, Signature, Type};
use crate::source::{Code, ExpandedSource};
use kernel_test_simulator::{Field, FieldKind};
use kernel_test_simulator::{KernelInfo, Module, ParamInfo};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::rc::Rc;

/// A binary starts with this. The number changes whenever the edits of the IR do.
const MAGIC: &[u8] = b"kernel-test PTX 2\n";

/// What a binary holds.
#[derive(Serialize, Deserialize)]
struct Compiled {
    ptx: String,
    kernels: Vec<Entry>,
    rules: LanguageRules,
}

/// One kernel of a binary.
#[derive(Serialize, Deserialize)]
struct Entry {
    signature: Signature,
    /// Its name in the PTX.
    symbol: String,
    required_sub_group: Option<usize>,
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
    pub symbol: String,
    pub required_sub_group: Option<usize>,
    pub rules: LanguageRules,
}

impl RawKernel for SimulatedKernel {}

impl SimulatedProgram {
    pub fn build(
        language: LanguageKind,
        compiler: &Path,
        code: Code,
        options: &str,
    ) -> Result<Self, Rejection> {
        let (mut compiled, log) = match code {
            #[cfg(feature = "cuda")]
            Code::Text(text) if language == LanguageKind::Cuda => {
                compile_cuda(compiler, text, options)?
            }
            Code::Text(text) => compile_opencl(compiler, text, options)?,
            Code::Binary(bytes) | Code::Spirv(bytes) => {
                let compiled = binary::decode(MAGIC, bytes).ok_or_else(|| {
                    Rejection::new(Blame::Simulator, "it is another device's binary")
                })?;
                (compiled, String::new())
            }
        };
        let module = match language {
            LanguageKind::OpenCl | LanguageKind::Wgsl => Module::parse(&compiled.ptx),
            // Only the headers that nvcc has found for itself have absolute paths.
            LanguageKind::Cuda => {
                Module::parse_cuda(&compiled.ptx, &|file| Path::new(file).is_relative())
            }
        };
        let module = module.map_err(|error| Rejection::new(Blame::Simulator, error))?;
        for entry in &mut compiled.kernels {
            entry.signature.local_bytes = module.local_bytes(&entry.symbol);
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
            .map(|entry| entry.signature.clone())
            .collect()
    }

    fn kernel_names(&self) -> Vec<String> {
        self.compiled
            .kernels
            .iter()
            .map(|entry| entry.signature.name.clone())
            .collect()
    }

    fn kernel(&self, name: &str, _: &ExpandedSource) -> Result<Box<dyn RawKernel>> {
        let kernel = self
            .compiled
            .kernels
            .iter()
            .find(|entry| entry.signature.name == name)
            .expect("the name is one of the program's");
        Ok(Box::new(SimulatedKernel {
            module: self.module.clone(),
            symbol: kernel.symbol.clone(),
            required_sub_group: kernel.required_sub_group,
            rules: self.compiled.rules,
        }))
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        Ok(vec![binary::encode(MAGIC, &self.compiled)])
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

/// The program and the compiler's log.
fn compile_opencl(
    clang: &Path,
    text: &str,
    options: &str,
) -> Result<(Compiled, String), Rejection> {
    let (ptx, kernels, log) = clang::compile(clang, text, options)?;
    let entry = |kernel: &KernelInfo| Entry {
        signature: signature(kernel),
        symbol: kernel.name.clone(),
        required_sub_group: kernel.required_sub_group,
    };
    let mut kernels: Vec<Entry> = kernels.iter().map(entry).collect();
    // The fields cost another run of clang, and only a type that is not built in can have any.
    let mut params = kernels.iter().flat_map(|entry| &entry.signature.params);
    if params.any(|param| param.ty == Type::Unknown) {
        let described = clang::struct_fields(clang, text, options)?;
        for entry in &mut kernels {
            let fields = described.get(&entry.symbol).into_iter().flatten();
            for (param, fields) in entry.signature.params.iter_mut().zip(fields) {
                param.fields = kernel_fields(fields);
            }
        }
    }
    let is_modern = options.contains("-cl-std=CL2") || options.contains("-cl-std=CL3");
    let rules = LanguageRules {
        allows_partial_groups: is_modern && !options.contains("-cl-uniform-work-group-size"),
        divides_exactly: options.contains("-cl-fp32-correctly-rounded-divide-sqrt"),
    };
    let compiled = Compiled {
        ptx,
        kernels,
        rules,
    };
    Ok((compiled, log))
}

#[cfg(feature = "cuda")]
fn compile_cuda(nvcc: &Path, text: &str, options: &str) -> Result<(Compiled, String), Rejection> {
    use crate::backend::cuda::{WARP_SIZE, nvcc::Build, signatures};
    let (ptx, log) = Build::new(nvcc, text, options)?.debug_ptx()?;
    let entry = |(signature, symbol)| Entry {
        signature,
        symbol,
        required_sub_group: Some(WARP_SIZE),
    };
    let kernels = signatures::of(&ptx).into_iter().map(entry).collect();
    let rules = LanguageRules {
        allows_partial_groups: false,
        divides_exactly: true,
    };
    Ok((
        Compiled {
            ptx,
            kernels,
            rules,
        },
        log,
    ))
}

fn signature(kernel: &KernelInfo) -> Signature {
    Signature {
        name: kernel.name.clone(),
        params: kernel.params.iter().map(param).collect(),
        required_group: kernel.required_group,
        local_bytes: 0,
        language: LanguageKind::OpenCl,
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
        fields: Vec::new(),
        member_of: None,
        is_unused: info.is_unused,
        language: Default::default(),
    }
}

/// The engine's fields as ours. There are none if one has a type that is no element.
pub fn kernel_fields(fields: &[Field]) -> Vec<KernelField> {
    let convert = |field: &Field| {
        let is_it = |scalar: &Scalar| match field.kind {
            FieldKind::BrainFloat => *scalar == Scalar::Bf16,
            FieldKind::Float => scalar.is_float() && *scalar != Scalar::Bf16,
            kind => !scalar.is_float() && scalar.is_signed() == (kind != FieldKind::Unsigned),
        };
        let scalar = Scalar::ALL
            .into_iter()
            .chain([Scalar::Bf16])
            .filter(is_it)
            .find(|scalar| scalar.size() == field.size)?;
        Some(KernelField {
            path: field.path.clone(),
            offset: field.offset,
            scalar,
            signless: field.kind == FieldKind::Enumeration,
        })
    };
    fields
        .iter()
        .map(convert)
        .collect::<Option<_>>()
        .unwrap_or_default()
}
