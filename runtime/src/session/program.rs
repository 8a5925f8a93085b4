//! A built program, and the kernels that have been made from it.

use super::compile::kernel_names;
use super::kernel::{BuiltKernel, ProgramSource};
use crate::data::Flushing;
use crate::source::BuildLog;
use crate::source::{casts_to_vectors, undefined_function};

use super::device::OpenDevice;
use super::query::{self, as_written};
use super::refused::refused;
use crate::failure::{Error, Failure, Kind, Result};
use crate::signature::{Signature, Type};
use opencl3::kernel::Kernel as RawKernel;
use opencl3::program::Program as RawProgram;
use std::cell::RefCell;
use std::rc::Rc;

pub struct BuiltProgram {
    pub origin: Rc<ProgramSource>,
    /// What the compiler said, with places given in the user's files.
    pub log: BuildLog,
    pub signatures: Vec<Signature>,
    /// Where its kernels may take a subnormal number for zero.
    pub flushing: Flushing,
    /// Whether its kernels are compiled in full, which PoCL does only to give or load a binary.
    pub(super) is_fully_compiled: bool,
    /// The queues of the devices that it is built for.
    pub(super) queues: Vec<Rc<OpenDevice>>,
    pub(super) kernels: RefCell<Vec<Rc<BuiltKernel>>>,
    pub(super) raw: RawProgram,
}

impl BuiltProgram {
    /// The kernel with this name, which is made once.
    pub(super) fn kernel(&self, name: &str) -> Result<Rc<BuiltKernel>> {
        for kernel in self.kernels.borrow().iter() {
            if kernel.signature.name == name {
                return Ok(kernel.clone());
            }
        }
        let names = kernel_names(&self.raw);
        let Some(reported) = names.iter().find(|known| as_written(known) == name) else {
            return Err(self.no_such_kernel(name).into());
        };
        let queue = &self.queues[0];
        let raw = match RawKernel::create(&self.raw, reported) {
            Ok(raw) => raw,
            Err(_) if queue.info.capabilities().checks_every_access => {
                return Err(self.not_loaded_by_simulator(name));
            }
            Err(code) => {
                return Err(refused(Kind::Build, &format!("create the kernel `{name}`"))(code));
            }
        };
        let signature = match self
            .signatures
            .iter()
            .find(|signature| signature.name == name)
        {
            Some(known) => known.clone(),
            None => query::signature(name, &raw, queue.id),
        };
        let kernel = Rc::new(BuiltKernel::new(raw, signature, self.origin.clone()));
        kernel.awaits_compilation.set(!self.is_fully_compiled);
        self.kernels.borrow_mut().push(kernel.clone());
        Ok(kernel)
    }

    /// Oclgrind has no linker, so only here does it find that a function is missing. That is the
    /// program's fault if it is one that the program declares.
    fn not_loaded_by_simulator(&self, kernel: &str) -> Error {
        let Some(function) = undefined_function(&self.origin.expanded.text) else {
            return Error::simulator_fault(format!("it cannot load `{kernel}`"));
        };
        let headline = format!(
            "Oclgrind itself failed to load `{kernel}`, whose program declares `{function}` and \
             never defines it"
        );
        Failure::new(Kind::Crash, headline).into()
    }

    fn no_such_kernel(&self, name: &str) -> Failure {
        const LISTED: usize = 20;
        let known: Vec<&str> = self
            .signatures
            .iter()
            .map(|signature| signature.name.as_str())
            .collect();
        let listing = if known.is_empty() {
            "it has no kernels".to_owned()
        } else {
            format!(
                "its kernels: {}",
                known[..known.len().min(LISTED)].join(", ")
            )
        };
        let source = self.origin.program_spec.name();
        Failure::new(Kind::Signature, format!("{source} has no kernel `{name}`"))
            .detail(listing)
            .suggest(name, known)
            .hint("name the kernel with `kernel = \"..\"`; the default is the test's own name")
    }

    /// Whether a kernel may treat a buffer of scalars as one of vectors.
    pub fn may_need_alignment(&self) -> bool {
        let mut params = self
            .signatures
            .iter()
            .flat_map(|signature| &signature.params);
        params.any(|param| param.is_pointer() && !matches!(param.ty, Type::Builtin(_, 1)))
            || casts_to_vectors(&self.origin.expanded.text)
    }

    /// The driver's binary for each device that it is built for.
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let mut binaries = self
            .raw
            .get_binaries()
            .map_err(refused(Kind::Build, "give the program's binaries"))?;
        // The context's other devices have none.
        binaries.retain(|binary| !binary.is_empty());
        Ok(binaries)
    }
}
