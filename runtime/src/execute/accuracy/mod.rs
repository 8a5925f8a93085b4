//! A `function` test, which calls a function through a generated kernel. A function that
//! returns one float has its error measured, and any other has its results compared.

mod caller;
mod helper;
mod measure;
mod meter;
mod returned;

use super::outcome::Outcome;
use crate::compare::Rule;
use crate::failure::Result;
pub use caller::Subject;

/// `rule` holds the bounds on the function, with its `with` if it has one.
pub fn check(subject: Subject, rule: &Rule, outcome: &mut Outcome) -> Result {
    let returns = returned::return_type(subject)?;
    if returned::is_scalar_float(returns) {
        measure::measure(subject, returns, rule, outcome)
    } else {
        helper::check(subject, returns, rule)
    }
}
