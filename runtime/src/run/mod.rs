//! The runner process: from flags to a suite of tests, from those to workers, and from outcomes to
//! reports. It never calls a driver or a test's body.

mod bless;
mod config;
mod device_list;
mod device_sets;
mod dispatch;
mod expect;
mod harness;
mod in_process;
mod lease;
mod libtest;
mod main;
mod mutants;
mod planner;
mod pool;
mod queue;
mod reproduce;
mod rerun;
mod results;
mod runner;
mod scaffold;
mod schedule;
mod snapshot;
mod suite;
mod terminal;
mod timing;

pub use config::Target;
pub use libtest::run_under_libtest;
pub use main::{main, missing_main, require_main};
