//! A built program, and the kernels that are made from it.

use super::argument::Argument;
use super::build::CompilerOutput;
use super::context::OpenDevice;
use super::memory::Memory;
use crate::backend::{RawArg, RawKernel, RawProgram};
use crate::data::{Flushing, Number};
use crate::device::LanguageKind;
use crate::failure::{Failure, Kind, Result};
use crate::geometry::Grid;
use crate::language::{self, KernelFacts};
use crate::signature::{Signature, Type};
use crate::source::{BuildLog, ProgramSource, constants};
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

pub struct BuiltProgram {
    pub source: Rc<ProgramSource>,
    /// What the compiler said, with places given in the user's files.
    pub log: BuildLog,
    pub signatures: Vec<Signature>,
    /// Where its kernels may take a subnormal number for zero.
    pub flushing: Flushing,
    kernels: RefCell<Vec<Rc<BuiltKernel>>>,
    pub raw: Box<dyn RawProgram>,
    /// The first of the devices that it is built for.
    pub(super) device: Rc<OpenDevice>,
}

impl BuiltProgram {
    pub(super) fn new(
        source: ProgramSource,
        output: CompilerOutput,
        flushing: Flushing,
        device: Rc<OpenDevice>,
    ) -> Self {
        let CompilerOutput {
            raw,
            signatures,
            log,
        } = output;
        Self {
            source: Rc::new(source),
            log,
            signatures,
            flushing,
            kernels: RefCell::default(),
            raw,
            device,
        }
    }

    /// The kernel with this name, which is made once.
    pub(super) fn kernel(&self, name: &str) -> Result<Rc<BuiltKernel>> {
        if let Some(kernel) = self
            .kernels
            .borrow()
            .iter()
            .find(|kernel| kernel.signature.name == name)
        {
            return Ok(kernel.clone());
        }
        if !self.raw.kernel_names().iter().any(|known| known == name) {
            return Err(self.no_such_kernel(name).into());
        }
        let raw = self.raw.kernel(name, &self.source.expanded)?;
        let signature = self
            .signatures
            .iter()
            .find(|signature| signature.name == name);
        let signature = signature.ok_or_else(|| self.no_such_kernel(name))?.clone();
        let kernel = Rc::new(BuiltKernel {
            facts: language::facts(&self.source.expanded, &signature),
            signature,
            source: self.source.clone(),
            constants: OnceCell::new(),
            raw,
        });
        self.kernels.borrow_mut().push(kernel.clone());
        Ok(kernel)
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
        let hint = if known.is_empty() {
            "mark the function as a kernel, or test it as a helper with `function = \"..\"`"
        } else {
            "name the kernel with `kernel = \"..\"`; the default is the test's own name"
        };
        let source = self.source.spec.name();
        Failure::new(Kind::Signature, format!("{source} has no kernel `{name}`"))
            .detail(listing)
            .suggest(name, known)
            .hint(hint)
    }
}

pub struct BuiltKernel {
    pub signature: Signature,
    pub source: Rc<ProgramSource>,
    pub facts: KernelFacts,
    constants: OnceCell<Vec<Number>>,
    pub(super) raw: Box<dyn RawKernel>,
}

/// A buffer or an image, with the elements of it that are passed unless those are all.
pub type PassedMemory<'a> = (&'a Memory, Option<&'a Range<usize>>);

impl BuiltKernel {
    /// The numbers in its text, those likeliest to matter first.
    pub fn constants(&self) -> &[Number] {
        let ProgramSource { expanded, spec } = &*self.source;
        self.constants
            .get_or_init(|| constants(expanded, spec, &self.signature.name))
    }

    /// The local memory that each group of a launch needs.
    pub(super) fn local_bytes(&self, arguments: &[Argument]) -> usize {
        let mut needed = self.signature.local_bytes;
        for argument in arguments {
            if let Argument::Local(layout, len) = argument.inner() {
                needed = needed.saturating_add(len.saturating_mul(layout.size));
            }
        }
        needed
    }

    /// The `kernel` line of a report.
    pub fn describe(&self, grid: Option<Grid>) -> String {
        let mut text = format!("{} ({})", self.signature.name, self.source.spec.name());
        if let Some(Grid {
            global,
            local: Some(block),
            ..
        }) = grid
            && self.source.expanded.language == LanguageKind::Cuda
        {
            let mut blocks = global;
            (0..global.rank).for_each(|axis| {
                blocks.sizes[axis] = global.sizes[axis].div_ceil(block.sizes[axis])
            });
            text += &format!(", grid {blocks}, block {block}");
        } else if let Some(grid) = grid {
            text += &format!(", global {}", grid.global);
            if let Some(local) = grid.local {
                text += &format!(", local {local}");
            }
        }
        text
    }

    /// Whether it may treat a buffer of scalars as one of vectors.
    pub fn may_need_alignment(&self) -> bool {
        let mut params = self.signature.params.iter();
        self.facts.casts_to_vectors
            || params.any(|param| param.is_pointer() && !matches!(param.ty, Type::Builtin(_, 1)))
    }

    pub fn may_leave_uninitialised(&self) -> bool {
        language::may_leave_uninitialised(&self.source.expanded.text)
    }

    /// Checks an argument against the parameter at `index`, and gives it as a back end takes it.
    pub fn checked<'a>(
        &self,
        index: usize,
        argument: &'a Argument,
    ) -> Result<RawArg<PassedMemory<'a>>, Failure> {
        let param = &self.signature.params[index];
        let bytes = argument
            .fit(param)
            .map_err(|misfit| misfit.explain(&self.signature, argument, param))?;
        Ok(match (bytes, argument.inner()) {
            (Some(bytes), _) => RawArg::Bytes(bytes),
            (_, Argument::Memory(memory, view)) => RawArg::Memory((memory, view.as_ref())),
            // An empty one gets this far only in a launch of no work-items.
            (_, Argument::Local(layout, len)) => RawArg::Local((len * layout.size).max(1)),
            (_, Argument::Sampler(sampler)) => RawArg::Sampler(*sampler),
            _ => RawArg::Null,
        })
    }
}
