//! Oclgrind, the simulator. Its findings change no return code, so its log is read after every
//! launch.

mod finding;
mod for_oclgrind;
mod foreign;
mod log;
mod quirks;

pub use for_oclgrind::ForOclgrind;
pub use log::{LOG_VARIABLE, Log};
pub use quirks::{OCLGRIND_DEFAULTS, default_group};
