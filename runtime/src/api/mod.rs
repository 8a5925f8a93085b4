//! The `&Device` and `&Platform` forms: a safe host API over the same builds, guards and launches
//! as the declarative form.

mod arg;
mod attempt;
mod buffer;
mod device;
mod kernel;
mod program;

pub use arg::{Arg, Args, Local, Null, Unchecked};
pub use attempt::Attempt;
pub use buffer::{Buffer, View};
pub use device::{Device, Platform};
pub use kernel::Kernel;
pub use program::{Program, ProgramBuilder};

/// Ends a case that has asked for OpenCL's handles on a device of another back end.
fn lacks_handles() -> ! {
    crate::failure::abandon_case("needs the handles of an OpenCL driver".to_owned())
}
