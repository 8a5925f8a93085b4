//! The runner process: from flags to a suite of tests, from those to workers, and from outcomes to
//! reports. It calls no driver and no test's body, except under `--in-process`.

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
