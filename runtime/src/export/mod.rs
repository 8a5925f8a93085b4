//! `--export`: a failing case as a folder with a C program, which needs nothing of ours.
//!
//! `main.c` is the program. Only its tables differ from one case to the next.

mod folder;
mod intervals;
mod reproducer;
mod tables;

pub use folder::write;
pub use intervals::Intervals;
pub use reproducer::{ExportRequest, ExportedLaunch, ExportedMemory, Reproducer};
