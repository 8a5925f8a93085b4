//! NumPy's `.npy` format.

mod header;
mod read;
mod write;

pub use read::read;
pub use write::{encode, field_name, save};

/// What every file starts with.
pub const MAGIC: &[u8] = b"\x93NUMPY";
