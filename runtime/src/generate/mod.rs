//! Making inputs: which cases a test tries, and the data of each. Pure.
//!
//! What a seed gives is a stored format: snapshots and rerun lines depend on it, and fixtures pin
//! it. A new kind of data gets a new [`Pattern`]; the existing ones never change.

mod cases;
mod domain;
mod operands;
mod poison;
mod random;
mod rng;
mod sizes;
#[cfg(test)]
mod tests;

pub use cases::{CaseId, Effort, PlannedCase, Space, medium_sizes, plan_cases};
pub use domain::{Domain, Span};
pub use operands::operand_samples;
pub use poison::Poison;
pub use random::{Pattern, random_array};
pub use rng::{Rng, mix};
pub use sizes::SizeRange;
