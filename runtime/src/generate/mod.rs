//! Making inputs: which cases a test tries, and the data of each. Nothing here touches a device.
//!
//! What a seed gives is a stored format: snapshots and rerun lines depend on it, and fixtures pin
//! it. A new kind of data gets a new [`Pattern`]; the existing ones never change.

mod cases;
mod constant;
mod corners;
mod domain;
mod fill;
mod further;
mod layouts;
mod operands;
mod pattern;
mod random;
mod rng;
mod shaped;
mod sizes;
mod space;
#[cfg(test)]
mod tests;
mod values;
mod word;

pub use cases::{CaseId, Padding, PlannedCase, large_cases, pairs_of_tops, plan_cases};
pub use constant::Constant;
pub use corners::{
    equal_cases, far_offsets, large_corners, medium_substitute, missed_corners, narrow_corners,
};
pub use domain::Draw;
pub use further::{Survey, further_cases, is_about_sizes};
pub use layouts::{Aspect, Choice, LayoutChooser, LayoutOptions};
pub use operands::{Samples, operand_samples};
pub use pattern::Pattern;
pub use random::random_array;
pub use rng::{Rng, mix};
pub use sizes::SizeRange;
pub use space::{Effort, Space, medium_sizes};
pub use word::{CaseChoice, CaseWord};
