//! NumPy's `.npy` format.

mod write;

pub use write::save;
