//! The engine of kernel-test's simulator, which runs PTX and reports undefined behaviour.
//!
//! `build.rs` compiles this crate with optimisation, whatever the user's profile says. So it uses
//! only the standard library, and its interface has no generics, which the caller would compile.
//!
//! For OpenCL C, [`prepare`] edits clang's LLVM IR so that faults stay visible in the PTX, and
//! [`Module::parse`] decodes that PTX. For CUDA, [`Module::parse_cuda`] decodes the PTX of
//! `nvcc -G`. [`Module::run`] then executes a [`Launch`] one work-item at a time.
//!
//! Names follow OpenCL for both languages. A work-item, a group and a sub-group are CUDA's thread,
//! block and warp. Private and local memory are what CUDA calls local and shared memory.

// `build.rs` calls rustc itself, so no manifest declares `without_cuda`.
#![allow(unexpected_cfgs)]

mod builtins;
mod bytes;
mod coverage;
mod cuda;
mod dialect;
mod dwarf;
mod exec;
mod field;
mod finding;
mod float;
mod launch;
mod llvm;
mod memory;
mod ptx;
mod race;
mod value;

pub use bytes::Buffer;
pub use coverage::{FileCounts, NearMiss};
pub use dialect::Dialect;
#[cfg(not(without_cuda))]
pub use dwarf::{CudaKernel, CudaParam, CudaType, describe_kernels};
pub use field::{Field, FieldKind};
pub use finding::{Access, Finding, Kind, Place};
pub use launch::{Argument, Behaviour, Dependence, ImageFormat, Launch, Report, Stop};
pub use llvm::{KernelInfo, ParamInfo, param_fields, prepare};
pub use ptx::Module;
pub use value::{Class, Scalar};

/// Whether the feature `cuda` is on. It guards each way into the code that only CUDA needs, since
/// rustc makes no machine code of what nothing reaches.
const HAS_CUDA: bool = !cfg!(without_cuda);
