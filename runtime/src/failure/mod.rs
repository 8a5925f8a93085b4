//! Why a test did not pass.
//!
//! A [`Failure`] is typed data. It crosses the pipe between worker and runner, is amended on the
//! way, and becomes text only in `render`.

mod catch;
mod description;
mod error;
mod hint;
mod kind;
mod quoted;
mod render;

pub use catch::{abandon_case, catch, discard_case, returned_error};
pub use description::{
    Access, Detail, ErrorMap, Excerpt, Failure, Headline, HeatMap, Indices, InputValues, Label,
    Pictures, Symptom, WorkItem, WorstError,
};
pub(crate) use error::bail;
pub use error::{Error, Result, Stop};
pub use hint::{Clue, Hint, ValueClass, nearest};
pub use kind::Kind;
