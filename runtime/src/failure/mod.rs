//! Why a test did not pass.
//!
//! A [`Failure`] is typed data. It crosses the pipe between worker and runner, is amended on the
//! way, and becomes text only in `render`.

mod catch;
mod description;
mod detail;
mod error;
mod headline;
mod hint;
mod kind;
mod quoted;
mod render;
mod stop;

pub use catch::{catch, discard_case, returned_error};
pub use description::{Failure, Label};
pub use detail::{Detail, ErrorMap, HeatMap, InputValues, Pictures, WorkItem, WorstError};
pub(crate) use error::bail;
pub use error::{Error, Result};
pub use headline::{Access, Headline, Indices, Symptom};
pub use hint::{Clue, Hint, ValueClass, nearest};
pub use kind::Kind;
pub use stop::Stop;
