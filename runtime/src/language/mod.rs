//! What depends on the language that kernels are written in, whichever back end runs them.
//!
//! A language knows what a kernel may do with its parameters, how accurate its built-in functions
//! are, and how to write the small kernels that we add. It calls no compiler.

mod bounds;
mod cuda;
mod opencl_c;
mod usage;
mod wgsl;

use crate::data::{Flushing, Layout, Scalar, Tolerance};
use crate::device::DeviceInfo;
use crate::device::LanguageKind;
use crate::failure::Result;
use crate::signature::{Param, Type};
use crate::source::{ProgramSource, ProgramSpec};

#[cfg(feature = "cuda")]
pub use cuda::instantiated_name;

pub use usage::{KernelFacts, Usage, facts, may_leave_uninitialised};
#[cfg(feature = "wgsl")]
pub use wgsl::RETURNED_VALUE;

pub fn of(kind: LanguageKind) -> &'static dyn Language {
    match kind {
        LanguageKind::OpenCl => &opencl_c::OpenClC,
        LanguageKind::Cuda => &cuda::Cuda,
        LanguageKind::Wgsl => &wgsl::Wgsl,
    }
}

/// The kernel of [`Language::wrapper`].
pub const WRAPPER_KERNEL: &str = "kt_measure";

/// The kernel of a [`TypeQuery`].
pub const QUERY_KERNEL: &str = "kt_probe";

pub trait Language: Sync {
    /// The text that makes a program hold the kernel with this name, if it may not by itself.
    fn instantiation(&self, _kernel: &str) -> Option<String> {
        None
    }

    /// Where a program may take a subnormal number for zero on this device.
    fn flushing(&self, source: &ProgramSource, device: &DeviceInfo) -> Flushing;

    /// Asks for the types that these parameters have or point to. Only OpenCL's drivers leave
    /// any unknown.
    fn query_params(&self, _params: &[&Param], _device: &DeviceInfo) -> TypeQuery {
        unreachable!("this language's compiler gives the type of every parameter")
    }

    /// Asks for the type that a call returns. A `bool` counts as a byte.
    fn query_returned(&self, call: &FunctionCall, device: &DeviceInfo) -> Result<TypeQuery>;

    /// A kernel with a buffer for each operand and a last one of `returns`, which makes one call in
    /// each work-item.
    fn wrapper(&self, call: &FunctionCall, returns: &Layout, device: &DeviceInfo)
    -> Result<String>;

    /// The built-in functions whose accuracy the language promises.
    fn builtins(&self) -> Vec<&'static str>;

    /// The error in ULPs that one of those may have.
    fn ulp_bound(&self, builtin: &str, scalar: Scalar, device: &DeviceInfo) -> Option<f64>;

    /// The wider bound that one of those gets for `f32` under the program's options, if any.
    fn relaxed_bound(&self, builtin: &str, spec: &ProgramSpec) -> Option<BoundAt>;
}

/// The error that is allowed at a first operand.
pub type BoundAt = fn(f64) -> Tolerance;

/// A call of a function, with the type of each operand.
pub struct FunctionCall<'a> {
    pub function: &'a str,
    pub operands: Vec<&'static Layout>,
}

impl FunctionCall<'_> {
    /// The text of the call. `operand` spells each operand, from its position and its type.
    fn spell(&self, operand: impl Fn(usize, &Layout) -> String) -> String {
        let operands = self.operands.iter().enumerate();
        let operands: Vec<String> = operands.map(|(nth, layout)| operand(nth, layout)).collect();
        format!("{}({})", self.function, operands.join(", "))
    }
}

/// A kernel that asks the compiler what some types are, which drivers do not report.
pub struct TypeQuery {
    /// The text to append to a program. Its one work-item writes a `u64` for each type.
    pub text: String,
    /// How many types it asks about.
    pub count: usize,
    /// The built-in types that an answer can name.
    candidates: Vec<Type>,
}

impl TypeQuery {
    /// An answer holds a type's size, above eight bits that number its candidate from 1.
    pub fn decode(&self, answer: u64) -> Type {
        match (answer & 0xff) as usize {
            0 => Type::Struct((answer >> 8) as usize),
            number => self
                .candidates
                .get(number - 1)
                .copied()
                .unwrap_or(Type::Unknown),
        }
    }
}
