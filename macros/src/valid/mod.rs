//! Rejecting what syntax alone shows to be wrong. Each error points at its cause and names the fix.

mod check;
mod extent;
mod form;
mod kernel;
mod listing;
mod origin;
mod role;
mod types;

pub use check::check;
