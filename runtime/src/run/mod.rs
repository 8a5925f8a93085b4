//! The runner process: from flags to a suite of tests, from those to workers, and from outcomes to
//! reports. It never calls a driver or a test's body.

mod baseline;
mod config;
mod entry;
mod mutants;
mod plan;
mod runner;
mod scaffold;
mod schedule;
mod target;
mod timing;
mod verdict;

pub use entry::libtest::run_under_libtest;
pub use entry::{main, missing_main, require_main};
pub use target::Target;
