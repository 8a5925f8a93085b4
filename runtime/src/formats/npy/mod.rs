//! NumPy's `.npy` format.
//!
//! `npyz` would add a parser generator and big integers to every user's build, for a header of one
//! line.

mod header;
mod literal;
mod read;
mod write;

pub use read::read;
pub use write::{encode, field_name, save};

/// What every file starts with.
pub const MAGIC: &[u8] = b"\x93NUMPY";
