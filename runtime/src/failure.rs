//! Why a test did not pass, as plain data that crosses the pipe between worker and runner.

use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::fmt;

macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// The word that opens a failure, as in `error[mismatch]`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Kind { $($(#[$doc])* $variant,)* }

        impl Kind {
            /// The spelling that reports and `fails(kind = "..")` use.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

kinds! {
    /// A result differs from its reference.
    Mismatch = "mismatch",
    /// An output was never written, or was read first.
    Unwritten = "unwritten",
    /// The kernel reached outside a buffer.
    OutOfBounds = "out-of-bounds",
    /// The kernel changed an input.
    InputModified = "input-modified",
    /// The arguments do not fit the kernel's parameters.
    Signature = "signature",
    /// The program does not compile.
    Build = "build",
    /// The driver refused the launch.
    Launch = "launch",
    /// Oclgrind saw a data race.
    Race = "race",
    /// Oclgrind saw work-items of one group take different barriers.
    Divergence = "divergence",
    /// Oclgrind saw an uninitialised value being used.
    Uninitialised = "uninitialised",
    /// Any other finding of Oclgrind.
    Sanitizer = "sanitizer",
    /// The test would pass whatever the kernel did.
    Vacuous = "vacuous",
    /// The process that ran the test died.
    Crash = "crash",
    /// A case did not finish in time.
    Timeout = "timeout",
    /// The body panicked or returned an error.
    Panic = "panic",
    /// The test could not be prepared.
    Setup = "setup",
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Where the errors of a shaped result lie.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeatMap {
    pub result: String,
    pub shape: Vec<usize>,
    /// One digit a cell: 0 is right, 1 to 9 grow with the error.
    pub rows: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Kind,
    pub headline: String,
    /// Labelled lines under the headline: the kernel, the case.
    pub facts: Vec<(String, String)>,
    pub detail: String,
    pub hints: Vec<String>,
    /// Hints drawn from which elements are wrong. A larger case may give better ones.
    pub patterns: Vec<String>,
    pub heat_map: Option<HeatMap>,
    /// Buffers saved for `--report`, relative to its folder.
    pub files: Vec<String>,
    /// It unwound out of the body, so `#[should_panic]` accepts it.
    pub panicked: bool,
}

impl Failure {
    pub fn new(kind: Kind, headline: impl Into<String>) -> Self {
        Self {
            kind,
            headline: headline.into(),
            facts: Vec::new(),
            detail: String::new(),
            hints: Vec::new(),
            patterns: Vec::new(),
            heat_map: None,
            files: Vec::new(),
            panicked: false,
        }
    }

    pub fn setup(headline: impl Into<String>) -> Self {
        Self::new(Kind::Setup, headline)
    }

    /// Adds a labelled line, unless a deeper layer has already given that label.
    pub fn fact(mut self, label: &str, text: impl Into<String>) -> Self {
        if self.facts.iter().all(|(known, _)| known != label) {
            self.facts.push((label.to_owned(), text.into()));
        }
        self
    }

    pub fn detail(mut self, paragraph: impl AsRef<str>) -> Self {
        let paragraph = paragraph.as_ref().trim_end();
        if !self.detail.is_empty() && !paragraph.is_empty() {
            self.detail.push_str("\n\n");
        }
        self.detail.push_str(paragraph);
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// Suggests the one of `known` that `unknown` is most likely a slip for.
    pub fn suggest<'a>(self, unknown: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let distance =
            |name: &str| strsim::osa_distance(&name.to_lowercase(), &unknown.to_lowercase());
        let related = |name: &&str| {
            distance(name) <= unknown.len().div_ceil(3)
                || name.contains(unknown)
                || unknown.starts_with(name)
        };
        match known
            .into_iter()
            .filter(related)
            .min_by_key(|name| distance(name))
        {
            Some(nearest) => self.hint(format!("did you mean `{nearest}`?")),
            None => self,
        }
    }

    /// The report, with the test's place in its Rust file and what it printed, where known.
    pub fn render(&self, location: Option<&str>, output: &str) -> String {
        let mut lines = vec![format!("error[{}]: {}", self.kind, self.headline)];
        lines.extend(location.map(|location| format!("  --> {location}")));
        lines.extend(
            self.facts
                .iter()
                .map(|(label, text)| format!("  {label:<7} {text}")),
        );
        let mut paragraph = |text: &str| {
            if !text.is_empty() {
                lines.push(String::new());
                lines.extend(
                    text.lines()
                        .map(|line| format!("  {line}").trim_end().to_owned()),
                );
            }
        };
        paragraph(&self.detail);
        if !output.trim().is_empty() {
            paragraph(&format!(
                "output:\n  {}",
                output.trim_end().replace('\n', "\n  ")
            ));
        }
        let hints = self.patterns.iter().chain(&self.hints);
        paragraph(
            &hints
                .map(|hint| format!("hint: {hint}\n"))
                .collect::<String>(),
        );
        lines.join("\n")
    }
}

/// Every reason for which a case ends early.
#[derive(Clone, Debug)]
pub enum Stop {
    Failed(Box<Failure>),
    /// `assume` rejected the case.
    Discarded,
    /// This device cannot run the case, for the given reason.
    Unsupported(String),
    /// The explorer has no use for the case: it was only asking for ranges, or has run it before.
    Unwanted,
}

/// The error of the prelude's [`Result`]. Any other error converts into it with `?`.
#[derive(Clone)]
pub struct Error(pub(crate) Stop);

/// What a test or its helpers may return.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

impl Error {
    /// The kind that a test would fail with if it returned this error.
    pub fn kind(&self) -> Kind {
        match &self.0 {
            Stop::Failed(failure) => failure.kind,
            _ => Kind::Setup,
        }
    }

    pub(crate) fn unsupported(reason: String) -> Self {
        Self(Stop::Unsupported(reason))
    }

    pub(crate) fn into_failure(self) -> Failure {
        match self.0 {
            Stop::Failed(failure) => *failure,
            _ => Failure::setup(self.to_string()),
        }
    }

    pub(crate) fn amend(self, amend: impl FnOnce(Failure) -> Failure) -> Self {
        match self.0 {
            Stop::Failed(failure) => amend(*failure).into(),
            other => Self(other),
        }
    }

    /// The error that `text` quotes, so that `unwrap` and foreign error types keep its kind.
    pub(crate) fn quoted_in(text: &str) -> Option<Self> {
        LAST_SHOWN
            .take()
            .filter(|(shown, _)| text.contains(shown))
            .map(|(_, error)| error)
    }
}

thread_local! {
    static LAST_SHOWN: RefCell<Option<(String, Error)>> = const { RefCell::new(None) };
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match &self.0 {
            Stop::Failed(failure) => failure.render(None, ""),
            Stop::Unsupported(reason) => reason.clone(),
            Stop::Discarded | Stop::Unwanted => "the case was discarded".to_owned(),
        };
        f.write_str(&text)?;
        LAST_SHOWN.set(Some((text, self.clone())));
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        Failure::new(Kind::Panic, format!("the test returned an error: {error}"))
            .fact("at", std::panic::Location::caller().to_string())
            .detail(
                causes
                    .map(|cause| format!("caused by: {cause}\n"))
                    .collect::<String>(),
            )
            .into()
    }
}

impl From<Error> for Box<dyn std::error::Error + Send + Sync> {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}

/// Returns a `setup` failure with this headline.
macro_rules! refuse {
    ($($format:tt)*) => {
        return Err($crate::failure::Failure::setup(format!($($format)*)).into())
    };
}
pub(crate) use refuse;

/// "1 element", "2 elements".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
