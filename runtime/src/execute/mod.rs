//! Running one test, inside a worker, to one [`Outcome`]. Nothing here prints.

mod accuracy;
mod bind;
mod body;
mod budget;
mod case;
mod chosen;
mod declarative;
mod entry;
mod expected;
mod explore;
mod imperative;
mod job;
mod launches;
mod no_op;
mod nudge;
mod ordinary;
mod outcome;
mod python;
mod reach;
mod recording;
mod reproduce;
mod shrink;
mod siblings;
mod survey;
mod tally;
mod test;
#[cfg(test)]
mod tests;
mod timing;
mod vote;

pub use entry::execute;
pub use job::{Job, Purpose, Settings};
pub use outcome::{Outcome, Verdict, Worst};
pub use recording::{RecordedCase, RecordedResult, Recording, Reference};
pub use shrink::SHRINK_TIME;
pub use test::Environment;
pub use timing::{Times, Timing};
