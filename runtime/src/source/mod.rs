//! OpenCL C as text: reading it, joining it, editing it, and reading what drivers say about it.

mod assemble;
mod assembly;
mod branches;
mod build_log;
mod constants;
mod define;
mod edition;
mod for_oclgrind;
mod image_calls;
mod lex;
mod listed;
mod mutant;
mod mutate;
mod once;
mod one_or_many;
mod options;
mod overrides;
mod pass;
mod reachable;
mod read;
mod recipe;
mod reversed;
#[cfg(test)]
mod tests;
mod type_names;
mod usage;
mod worst_case;

pub use assemble::{assemble, define_line};
pub use assembly::Assembly;
pub use branches::{MarkBranches, liveness_probe};
pub use build_log::rewrite_log;
pub use constants::constants;
pub use define::Define;
pub use edition::{Edition, casts_to_vectors};
pub use for_oclgrind::ForOclgrind;
pub use image_calls::{Channels, ImageCall, SamplerSource, image_calls};
pub use listed::Source;
pub use mutant::{Mutant, mutants};
pub use one_or_many::OneOrMany;
pub use overrides::override_kernel;
pub use pass::Pass;
pub use reachable::undefined_function;

pub use recipe::{Recipe, assumes_finite};
pub use reversed::ReversedIds;
pub use usage::{KernelText, Usage};
pub use worst_case::{CoarseMath, NarrowProducts, calls_fast_math};
