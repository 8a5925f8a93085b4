//! The error type that tests see.

use super::description::{Failure, Label};
use super::kind::Kind;
use super::quoted::{self, Format};
use std::fmt;
use std::panic::Location;

/// The error of the prelude's [`Result`]. Any other error converts into it with `?`.
///
/// ```
/// use kernel_test::{Error, Kind};
///
/// let error = Error::from("the table is empty");
/// assert_eq!(error.kind(), Kind::Panic);
/// ```
#[derive(Clone)]
pub struct Error(pub(crate) Stop);

/// What a test or its helpers may return.
///
/// ```
/// use kernel_test::Result;
///
/// fn tile_size(text: &str) -> Result<usize> {
///     Ok(text.parse()?)
/// }
///
/// assert!(tile_size("sixteen").is_err());
/// ```
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

impl Error {
    /// The kind that a test would fail with if it returned this error.
    pub fn kind(&self) -> Kind {
        match &self.0 {
            Stop::Failed(failure) => failure.kind,
            _ => Kind::Setup,
        }
    }

    pub(crate) fn unsupported(reason: impl Into<String>) -> Self {
        Self(Stop::Unsupported(reason.into()))
    }

    /// A simulator cannot run a kernel for this reason, which says nothing about the kernel.
    pub(crate) fn simulator_fault(why: impl fmt::Display) -> Self {
        Self::unsupported(format!("the simulator itself failed: {why}"))
    }

    /// The failure, for a caller to whom every early stop is one.
    pub(crate) fn into_failure(self) -> Failure {
        match self.0 {
            Stop::Failed(failure) => *failure,
            _ => Failure::setup(self.to_string()),
        }
    }

    /// Changes the failure, and leaves any other stop as it is.
    pub(crate) fn amend(self, amend: impl FnOnce(Failure) -> Failure) -> Self {
        match self.0 {
            Stop::Failed(failure) => amend(*failure).into(),
            other => Self(other),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        quoted::note(&self.0, Format::Display);
        match &self.0 {
            Stop::Failed(failure) => f.write_str(&failure.render(None, "")),
            Stop::Unsupported(reason) => f.write_str(reason),
            Stop::Discarded | Stop::Unwanted => f.write_str("the case was discarded"),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        quoted::note(&self.0, Format::Debug);
        fmt::Display::fmt(self, f)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self(Stop::Failed(Box::new(failure)))
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    #[track_caller]
    fn from(error: E) -> Self {
        let error = error.into();
        let mut causes = String::new();
        let mut next = error.source();
        while let Some(cause) = next {
            causes += &format!("caused by: {cause}\n");
            next = cause.source();
        }
        Failure::new(Kind::Panic, format!("the test returned an error: {error}"))
            .fact(Label::At, Location::caller().to_string())
            .detail(causes)
            .into()
    }
}

/// [`Error`] as a standard error. It cannot be one itself, because every standard error converts
/// into it.
#[derive(Debug)]
struct Boxed(Error);

impl fmt::Display for Boxed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Boxed {}

impl From<Error> for Box<dyn std::error::Error + Send + Sync> {
    fn from(error: Error) -> Self {
        Box::new(Boxed(error))
    }
}

/// Returns a `setup` failure with this headline.
macro_rules! bail {
    ($($format:tt)*) => {
        return Err($crate::failure::Failure::setup(format!($($format)*)).into())
    };
}
pub(crate) use bail;

/// Why a case ends early. An [`Error`] holds one.
#[derive(Clone, Debug)]
pub enum Stop {
    Failed(Box<Failure>),
    /// `assume` rejected the case.
    Discarded,
    /// This device cannot run the case, for the given reason.
    Unsupported(String),
    /// The runner has no use for the case: it only wanted the ranges, has run the case before, or
    /// cannot afford it.
    Unwanted,
}
