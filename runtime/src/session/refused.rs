//! A driver's error codes as failures.

use crate::failure::{Error, Failure, Kind};
use opencl3::error_codes::ClError;

/// Turns an error code into a failure that says what was being done.
pub fn refused<E: Into<ClError>>(kind: Kind, action: &str) -> impl FnOnce(E) -> Error {
    move |code| {
        Failure::new(
            kind,
            format!("the driver refused to {action}: {}", code.into()),
        )
        .into()
    }
}
