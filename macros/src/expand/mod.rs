//! Emitting a test: the user's function, two functions that describe it, and its record.
//!
//! The record holds data and the runtime holds the behaviour, which keeps a file of tests quick to
//! compile. Start reading at `test`, which puts the parts together.
//!
//! The macro cannot know which traits a type has. Where that matters, it emits a call of a `kt_`
//! method on the runtime's `Probe` or `TypeProbe`, and method resolution picks the impl that fits.

mod accuracy;
mod buffer;
mod evaluate;
mod expander;
mod expr;
mod launch;
mod list;
mod needs;
mod plan;
mod record;
mod test;
mod value;

pub use expr::domain;
pub use test::test;
