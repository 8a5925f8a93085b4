//! Running one test, inside a worker, to one [`Outcome`]. Nothing here prints.

mod accuracy;
mod bind;
mod explore;
mod host;
mod job;
mod kernel;
mod recording;
mod shrink;
mod sides;
mod spec;
mod tally;

pub use explore::execute;
pub use job::{Job, Mode, Outcome, Settings, Verdict, Worst};
pub use recording::{RecordedCase, RecordedResult, Recording};
pub use shrink::SHRINK_TIME;
