//! The runner process: from flags to a suite of tests, from those to workers, and from outcomes to
//! reports. It never calls a driver or a test's body.

mod admit;
mod baseline;
mod bless;
mod config;
mod death;
mod device_list;
mod device_sets;
mod dispatch;
mod expect;
mod exports;
mod finished;
mod harness;
mod in_process;
mod interrupt;
mod lease;
mod libtest;
mod list_devices;
mod main;
mod mutants;
mod planner;
mod pool;
mod queue;
mod replay;
mod rerun;
mod results;
mod runner;
mod scaffold;
mod schedule;
mod shell;
mod snapshot;
mod suite;
mod target;
mod terminal;
mod timing;

pub use libtest::run_under_libtest;
pub use main::{main, missing_main, require_main};
pub use target::Target;
