//! What `#[kernel_test]` expands to calls: a static [`Record`], a function that lists the tests
//! through [`Listing`], and one that evaluates a [`Case`] and hands over a [`Plan`] and a body.

mod adapt;
mod case;
mod listing;
mod plan;
mod record;
mod scope;

pub use adapt::*;
pub use case::{Case, Declared, Held, Inputs, Role, Runner, Seeds, Slot, seconds};
pub use listing::{KnownFailure, Listing, Needs, Row};
pub use plan::{Accuracy, Bound, Launch, Plan, Reference};
pub use record::{Against, Form, Record, Target, Variant, records};
pub use scope::{Body, GlobalId, Lent, Scope, flush_subnormals};
