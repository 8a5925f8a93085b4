//! What the code that `#[kernel_test]` generates is made of.
//!
//! For each test there is a static [`TestFunction`], a function that lists its combinations of
//! values in a [`Listing`], and one that evaluates a [`Case`] and hands over a [`Plan`] and a body.

mod adapt;
mod args;
mod case;
mod function;
mod inputs;
mod listing;
mod plan;
mod probe;
mod registry;
mod sample;
mod scope;

pub use adapt::*;
pub use args::{ArgSource, Passable};
pub use case::{Case, CaseHandler, Seeds};
pub use function::*;
pub use inputs::{BufferParam, BufferSpec, Inputs, Role, TypedBuffer};
pub use listing::{Combination, KnownFailure, Listing, Needs};
pub use plan::{Launch, Plan, PythonReference, seconds};
pub use probe::*;
pub use registry::{Form, ReferenceKind, TestFunction, Variant, functions, languages};
pub use scope::{Body, GlobalId, Lent, Scope};
