//! Oclgrind, the simulator. Its findings change no return code, so its log is read after every
//! launch.

mod explain;
mod finding;
mod foreign;
mod log;
mod quirks;

pub use explain::check;
pub use log::{LOG_VARIABLE, Log};
pub use quirks::{OCLGRIND_DEFAULTS, default_group};
