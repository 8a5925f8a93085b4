//! Emitting a test: the user's function, two functions that describe it, and its record.
//!
//! The record holds data and the runtime holds the behaviour, which keeps a file of tests quick to
//! compile. Generated names have mixed-site spans, so they can neither see nor hide the user's.

mod accuracy;
mod buffer;
mod code;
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

pub use test::test;
