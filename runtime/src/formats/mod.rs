//! Arrays in the formats of other programs.

pub mod npy;
