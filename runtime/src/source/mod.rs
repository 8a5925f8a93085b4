//! OpenCL C as text: reading it, joining it, editing it, and reading what drivers say about it.

mod assemble;
mod assembly;
mod branches;
mod build_log;
mod define;
mod lex;
mod mutate;
mod options;
mod pass;
mod recipe;
#[cfg(test)]
mod tests;
mod worst_case;

pub use assemble::assemble;
pub use assembly::Assembly;
pub use branches::{MarkBranches, liveness_probe};
pub use build_log::rewrite_log;
pub use define::Define;
pub use mutate::{Mutant, mutants};
pub use pass::Pass;
pub use recipe::{OneOrMany, Recipe, Source, assumes_finite, package_root};
pub use worst_case::WorstCaseBuiltins;
