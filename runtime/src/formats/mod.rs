//! Arrays in the formats of other programs.

mod fields;
mod file;
mod foreign;
pub mod npy;
#[cfg(feature = "png")]
mod png;

pub use file::{read_file, wanted_fields};
pub use foreign::Foreign;
