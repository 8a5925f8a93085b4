//! A built program, and the kernels that are made from it.

use super::argument::is_cuda_vector;
use super::argument::{Argument, Misfit};
use super::build::CompilerOutput;
use super::context::OpenDevice;
use super::fields::FieldMisfit;
use super::memory::Memory;
use crate::backend::{RawArg, RawKernel, RawProgram};
use crate::data::{Flushing, Number};
use crate::device::LanguageKind;
use crate::failure::{Failure, Kind, Result};
use crate::geometry::Grid;
use crate::language::{self, KernelFacts};
use crate::signature::KernelField;
use crate::signature::{Param, Signature, Type};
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
            .map_err(|misfit| self.explain_misfit(misfit, argument, param))?;
        Ok(match (bytes, argument.inner()) {
            (Some(bytes), _) => RawArg::Bytes(bytes),
            (_, Argument::Memory(memory, view)) => RawArg::Memory((memory, view.as_ref())),
            // An empty one gets this far only in a launch of no work-items.
            (_, Argument::Local(layout, len)) => RawArg::Local((len * layout.size).max(1)),
            (_, Argument::Sampler(sampler)) => RawArg::Sampler(*sampler),
            _ => RawArg::Null,
        })
    }

    fn explain_misfit(&self, misfit: Misfit, argument: &Argument, param: &Param) -> Failure {
        let signature = &self.signature;
        match misfit {
            Misfit::Range(value) => {
                signature.misfit(format!("{value} does not fit in the kernel's `{param}`"))
            }
            Misfit::StructSize { ours, theirs } => signature
                .misfit(format!(
                    "`{}` is {} bytes in Rust, and `{}` is {theirs} bytes on the device \
                     (parameter `{}`)",
                    ours.rust_name,
                    ours.size,
                    param.type_name.trim_end_matches('*'),
                    param.name
                ))
                .hint("check the fields' order and padding; a 3-vector takes the room of four"),
            Misfit::Field(layout, misfit) => {
                let (FieldMisfit::Type(leaf, field) | FieldMisfit::Place(leaf, field)) = &misfit;
                let (ours, theirs) = (
                    format!("`{}{}`", layout.rust_name, leaf.path),
                    format!("`{}{}`", param.type_name.trim_end_matches('*'), field.path),
                );
                let problem = match misfit {
                    FieldMisfit::Place(..) => format!(
                        "{ours} is at byte {} in Rust, and {theirs} is at byte {} on the device",
                        leaf.offset, field.offset
                    ),
                    FieldMisfit::Type(..) => format!(
                        "{ours} is `{}` at byte {} in Rust, and {theirs} is `{}` at byte {} on the device",
                        leaf.scalar.rust_name(),
                        leaf.offset,
                        field.scalar.rust_name(),
                        field.offset
                    ),
                };
                signature.misfit(format!("{problem} (parameter `{}`)", param.name)).hint("declare the fields in the kernel's order, with its types; `--scaffold` prints them")
            }
            Misfit::Type => {
                let mut taken = format!("`{param}`");
                match param.ty {
                    Type::Builtin(..)
                        if Type::named(param.type_name.trim_end_matches('*')) == param.ty => {}
                    Type::Builtin(scalar, width) => {
                        taken += &format!(" (that is, `{}`)", Type::builtin_name(scalar, width))
                    }
                    Type::Struct(size) => taken += &format!(" (that is, a struct of {size} bytes)"),
                    _ => {}
                }
                let given = argument.describe();
                let mut failure = signature.misfit(format!(
                    "the kernel takes {taken}, and the test gives {given}"
                ));
                if let [KernelField { scalar, .. }, _, _] = param.fields[..]
                    && is_cuda_vector(param, scalar)
                {
                    let (bytes, name) = (3 * scalar.size(), scalar.rust_name());
                    failure = failure.hint(format!("CUDA's vector of three takes {bytes} bytes, and OpenCL's the room of four; declare it as `[{name}; 3]`"));
                }
                if let Some(ty) = param.rust_type() {
                    failure = failure.hint(format!("declare it as `{ty}`"));
                }
                if param.is_pointer()
                    && matches!(argument, Argument::Memory(memory, _) if !memory.is_image())
                {
                    failure = failure.hint(
                        "to pass its bytes as they are, mark it `#[unchecked]`, or wrap it in \
                         `Unchecked(..)`",
                    );
                }
                failure
            }
        }
    }
}
