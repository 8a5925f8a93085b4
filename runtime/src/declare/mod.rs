//! What `#[kernel_test]` expands to calls: a static [`TestFunction`], a function that lists the tests
//! through [`Listing`], and one that evaluates a [`Case`] and hands over a [`Plan`] and a body.

mod adapt;
mod case;
mod listing;
mod plan;
mod registry;
mod scope;

pub use adapt::*;
pub use case::{BufferParam, BufferSpec, Case, Inputs, Role, Runner, Seeds, TypedBuffer, seconds};
pub use listing::{Combination, KnownFailure, Listing, Needs};
pub use plan::{Accuracy, ArgSource, ExactValues, Launch, Plan};
pub use registry::{Form, ReferenceKind, Target, TestFunction, Variant, functions};
pub use scope::{Body, GlobalId, Lent, Scope, flush_subnormals};
