//! The processes that tests run in: the same binary, started so that it serves.
//!
//! Requests go down a worker's stdin. Its stdout and stderr share one pipe, which carries both what
//! tests print and the worker's messages, so the two always arrive in order.

mod child;
mod clock;
mod leftovers;
mod process;
mod protocol;
mod start;
mod trace;

pub use process::{Answer, Death, Observer, Worker, scratch_file, worker_variables};
pub use protocol::{Reply, Request};
pub use start::{FLAG, VARIABLE, serve_as_main, serve_or_offer};
pub use trace::Trace;
