//! Calling a driver's compiler, and asking it about what it has built.

use super::device::Queue;
use super::kernel::ClKernel;
use super::refused;
use crate::backend::Blame;
use crate::backend::{RawKernel, RawProgram, Rejection};
use crate::device::LanguageKind;
use crate::failure::{Error, Failure, Kind, Result};
use crate::signature::{AddressSpace, Param, Signature, Type};
use crate::source::{Code, ExpandedSource, undefined_function};
use opencl3::error_codes::{CL_INVALID_BUILD_OPTIONS, ClError};
use opencl3::kernel::{self as cl, Kernel};
use opencl3::program::Program;
use opencl3::types::cl_device_id;
use std::cell::Cell;
use std::rc::Rc;

/// To give a binary, PoCL compiles every kernel in it, which for more than these costs more than
/// the cache saves.
const POCL_CACHED_KERNELS: usize = 16;

pub struct ClProgram {
    pub raw: Program,
    /// The queue of the first device.
    queue: Rc<Queue>,
    devices: Vec<cl_device_id>,
    /// Whether its kernels are compiled in full, which PoCL does only to give or load a binary.
    is_fully_compiled: Cell<bool>,
    is_spirv: bool,
}

impl ClProgram {
    /// Builds a program for the device of `queue` and for `others`, which share its context.
    pub fn build(
        queue: &Rc<Queue>,
        others: &[cl_device_id],
        code: Code,
        options: &str,
    ) -> Result<Self, Rejection> {
        let devices = [&[queue.id], others].concat();
        let rejected = |code: ClError| match code.0 {
            CL_INVALID_BUILD_OPTIONS => Rejection::new(Blame::Options, code.to_string()),
            _ => Rejection::new(Blame::Program, code.to_string()),
        };
        let created = match code {
            Code::Text(text) => Program::create_from_source(&queue.context, text),
            Code::Spirv(module) => Program::create_from_il(&queue.context, module),
            // SAFETY: the devices belong to the context, and there is one binary for each.
            Code::Binary(binary) => unsafe {
                Program::create_from_binary(&queue.context, &devices, &vec![binary; devices.len()])
            },
        };
        let mut program = Self {
            raw: created.map_err(rejected)?,
            queue: queue.clone(),
            devices,
            is_fully_compiled: Cell::new(
                queue.info.driver != "pocl" || matches!(code, Code::Binary(_)),
            ),
            is_spirv: matches!(code, Code::Spirv(_)),
        };
        match program.raw.build(&program.devices, options) {
            Ok(()) => Ok(program),
            Err(code) => Err(Rejection {
                log: program.log(),
                ..rejected(code)
            }),
        }
    }

    /// The names as the driver reports them, which may not be as they are written.
    fn reported_names(&self) -> impl Iterator<Item = &str> {
        self.raw
            .kernel_names()
            .split(';')
            .filter(|name| !name.is_empty())
    }
}

impl RawProgram for ClProgram {
    fn log(&self) -> String {
        let mut logs: Vec<String> = self
            .devices
            .iter()
            .map(|&device| self.raw.get_build_log(device).unwrap_or_default())
            .collect();
        logs.dedup();
        logs.join("\n")
    }

    fn signatures(&self) -> Vec<Signature> {
        let describe = |name| {
            // Oclgrind may fail to load a kernel, which is reported if a test asks for it.
            let kernel = Kernel::create(&self.raw, name).ok()?;
            let mut signature = signature(name, &kernel, self.queue.id);
            signature
                .params
                .iter_mut()
                .for_each(|param| param.signless = self.is_spirv);
            Some(signature)
        };
        self.reported_names().filter_map(describe).collect()
    }

    fn kernel_names(&self) -> Vec<String> {
        self.reported_names()
            .map(|name| as_written(name).to_owned())
            .collect()
    }

    fn kernel(&self, name: &str, source: &ExpandedSource) -> Result<Box<dyn RawKernel>> {
        let reported = self
            .reported_names()
            .find(|known| as_written(known) == name)
            .unwrap_or(name);
        match Kernel::create(&self.raw, reported) {
            Ok(raw) => Ok(Box::new(ClKernel::new(raw, !self.is_fully_compiled.get()))),
            Err(_) if self.queue.is_oclgrind() => Err(not_loaded_by_oclgrind(name, source)),
            Err(code) => Err(refused(Kind::Build, &format!("create the kernel `{name}`"))(code)),
        }
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let mut binaries = self
            .raw
            .get_binaries()
            .map_err(refused(Kind::Build, "give the program's binaries"))?;
        self.is_fully_compiled.set(true);
        // The context's other devices have none.
        binaries.retain(|binary| !binary.is_empty());
        Ok(binaries)
    }

    fn is_worth_caching(&self) -> bool {
        // Oclgrind builds in milliseconds.
        !self.queue.is_oclgrind()
            && (self.queue.info.driver != "pocl"
                || self.reported_names().count() <= POCL_CACHED_KERNELS)
    }
}

/// Oclgrind has no linker, so only on loading a kernel does it find that a function is missing.
/// That is the program's fault if it is one that the program declares.
fn not_loaded_by_oclgrind(kernel: &str, source: &ExpandedSource) -> Error {
    let Some(function) = undefined_function(&source.text) else {
        return Error::simulator_fault(format!("it cannot load `{kernel}`"));
    };
    let headline = format!(
        "Oclgrind itself failed to load `{kernel}`, whose program declares `{function}` and never defines it"
    );
    Failure::new(Kind::Crash, headline).into()
}

/// PoCL renames the built-ins with macros, which also catch a parameter or a kernel called `step`.
fn as_written(name: &str) -> &str {
    name.strip_prefix("_cl_").unwrap_or(name)
}

/// Types that are not built in stay unknown until they are probed.
fn signature(name: &str, kernel: &Kernel, device: cl_device_id) -> Signature {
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
        language: LanguageKind::OpenCl,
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
        fields: Vec::new(),
        member_of: None,
        is_unused: false,
        language: Default::default(),
    }
}
