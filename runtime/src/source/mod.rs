//! OpenCL C as text: reading it, joining it, editing it, and reading what drivers say about it.

mod assemble;
mod build_log;
mod define;
mod lex;
mod mutate;
mod recipe;
#[cfg(test)]
mod tests;

pub use assemble::{Assembly, Edits, assemble};
pub use build_log::rewrite_log;
pub use define::Define;
pub use mutate::{Mutant, liveness_probe, mutants};
pub use recipe::{OneOrMany, Recipe, Source, assumes_finite, package_root};
