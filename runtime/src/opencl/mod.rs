//! The only module that calls a driver. It runs in workers, never in the runner.
//!
//! Both forms of test build, guard and launch through here.

mod argument;
mod cache;
mod context;
mod discover;
mod guard;
mod image;
mod launch;
mod memory;
mod oclgrind;
mod probe;
mod program;
mod signature;
mod staging;

pub use argument::Argument;
pub use context::{Conditions, Context, Policy};
pub use discover::discover;
pub use guard::Placement;
pub use image::ImageKind;
pub use launch::Kernel;
pub use memory::{Memory, Purpose};
pub use oclgrind::{LOG_VARIABLE, gave_up};
pub use program::Program;
pub use signature::{AddressSpace, Param, Signature, Type};

use crate::failure::{Error, Failure, Kind};
use opencl3::error_codes::ClError;

/// Turns a driver's error code into a failure that says what was being done.
fn refused<E: Into<ClError>>(kind: Kind, action: &str) -> impl FnOnce(E) -> Error {
    move |code| {
        Failure::new(
            kind,
            format!("the driver refused to {action}: {}", code.into()),
        )
        .into()
    }
}
