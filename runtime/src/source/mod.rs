//! A program as text: reading it, joining it, editing it, and reading what compilers say about it.
//!
//! A [`ProgramSpec`] lists the sources, and [`expand()`] joins them into an [`ExpandedSource`]. One
//! lexer, which knows C's tokens and directives, serves OpenCL C, CUDA and WGSL alike.

mod branches;
mod build_log;
mod constants;
mod define;
mod expand;
mod expanded;
mod include_once;
mod lex;
mod listed;
mod mention;
mod mutant;
mod mutate;
mod one_or_many;
mod overrides;
mod pass;
mod program_spec;
mod reachable;
#[cfg(test)]
mod tests;
mod type_names;

pub use branches::{MarkBranches, liveness_probe};
pub use build_log::{BuildLog, rewrite_log};
pub use constants::constants;
pub use define::Define;
pub use expand::{define_line, expand};
#[cfg(feature = "wgsl")]
pub use expanded::WHOLE_TEXT;
pub use expanded::{Code, ExpandedSource, ProgramSource};
pub use lex::{Class, Token, closing, directives, is_assignment, lex};
pub use listed::{GENERATED, Source, read_text};
pub use mention::mentions;
pub use mutant::{Mutant, mutants};
pub use one_or_many::OneOrMany;
pub use overrides::override_kernel;
pub use pass::{KeepPlaces, Pass};
#[cfg(feature = "simulator")]
pub use program_spec::option_words;
#[cfg(feature = "cuda")]
pub use program_spec::options_with_values;
pub use program_spec::{ProgramSpec, assumes_finite};
pub use reachable::{
    bare_name, find_definitions, parameter_list_len, reachable, undefined_function,
};
