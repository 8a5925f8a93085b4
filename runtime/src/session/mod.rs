//! The only module that calls a driver. It runs in workers, never in the runner.
//!
//! A [`Context`] lives as long as its process, and a [`Session`] as long as one test. Both forms
//! of test build, allocate and launch through a session, so every check made here serves both.

mod argument;
mod build;
mod build_variant;
mod cache;
mod canary;
mod compile;
mod context;
mod device;
mod discover;
mod guard;
mod image;
mod kernel;
mod launch;
mod memory;
mod oclgrind;
mod own_builds;
mod poison_local;
mod pool;
mod portability;
mod probe;
mod program;
mod query;
mod refused;
mod staging;
mod state;
mod stopwatch;

pub use argument::Argument;
pub use context::Context;
pub use discover::{Discovery, discover};

pub use image::{ImageKind, image_format};
pub use kernel::BuiltKernel;
pub use memory::{Memory, MemorySpec, Permission};
pub use oclgrind::{LOG_VARIABLE, OCLGRIND_DEFAULTS};
pub use own_builds::announce_own_builds;
pub use program::BuiltProgram;

pub use device::OpenDevice;
pub use state::{Policy, Session};
pub use stopwatch::Stopwatch;
