//! Arrays in the formats of other programs.

mod file;
mod foreign;
pub mod npy;
#[cfg(feature = "png")]
mod png;

pub use file::read_file;
pub use foreign::Foreign;
