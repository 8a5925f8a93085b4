//! OpenCL C as text: reading it, joining it, editing it, and reading what drivers say about it.

mod branches;
mod build_log;
mod build_variant;
mod constants;
mod define;
mod expand;
mod expanded;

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
mod program_spec;
mod reachable;
mod read;
mod reversed;
#[cfg(test)]
mod tests;
mod type_names;

mod worst_case;

pub use branches::{MarkBranches, liveness_probe};
pub use build_log::{BuildLog, rewrite_log};
pub use build_variant::BuildVariant;
pub use constants::constants;
pub use define::Define;
pub use expand::{define_line, expand};
pub use expanded::{Code, ExpandedSource, ProgramSource};

pub use image_calls::{Channels, ImageCall, SamplerSource, image_calls};
pub use lex::{Class, Token, closing, directives, is_assignment, lex, mentions};
pub use listed::Source;
pub use mutant::{Mutant, mutants};
pub use one_or_many::OneOrMany;
pub use overrides::override_kernel;
pub use pass::{KeepPlaces, Pass, STAND_INS};
pub use program_spec::{ProgramSpec, assumes_finite};
pub use reachable::{find_definitions, parameter_list_len, reachable, undefined_function};
pub use read::read_text;
pub use reversed::ReversedIds;

pub use worst_case::{NarrowProducts, calls_fast_math};
