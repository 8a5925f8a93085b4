//! Deciding whether a case passes and, if not, why. Nothing here touches a device.
//!
//! Both forms of test come here with a way to run their launches again. Running them under other
//! [`Conditions`] tells an unwritten output, a read of one, a race and a read outside a buffer
//! from a plain mistake.

mod check;
mod dependence;
mod latitude;
mod poison;
mod run;
#[cfg(test)]
mod tests;

pub use check::{Diagnosis, Judgement, Repeatable};
pub use latitude::Latitudes;
pub use poison::{Poison, blanked, depends_on_poison, differ, kept};
pub use run::{Conditions, Output, Placement, Run, Unwritten};
