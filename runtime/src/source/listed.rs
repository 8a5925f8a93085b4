//! One of the sources that a program lists: a file, inline text, or compiled code.

use super::read::read_text;
use crate::failure::Failure;
use std::path::{Path, PathBuf};

/// The file name of text that this crate wrote itself.
pub const GENERATED: &str = "<generated wrapper>";

/// One entry of a program's `source`. A plain string is a file.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// #[kernel_test(
///     source = [Source::text("typedef float real;"), Source::file("kernels/clear.cl")],
///     global = 64,
/// )]
/// fn clear(#[result(len = 64)] y: &mut [f32]) {
///     y.fill(0.0);
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Source(pub(crate) SourceKind);

/// What a [`Source`] holds. Paths are relative to the package root.
#[derive(Clone, Debug, PartialEq)]
pub enum SourceKind {
    /// A file of OpenCL C, which is read when the program is built.
    File(PathBuf),
    /// OpenCL C, and the file that it was made from, if any.
    Text(String, Option<PathBuf>),
    /// A file that holds a SPIR-V module.
    Spirv(PathBuf),
    /// A file that holds a driver's own binary.
    Binary(PathBuf),
    /// A source that [`Source::map`] could not make. The failure is reported by the build.
    Broken(Box<Failure>),
}

impl Source {
    /// An OpenCL C file, relative to the package root.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self(SourceKind::File(path.as_ref().to_owned()))
    }

    /// OpenCL C given as a string.
    pub fn text(text: impl AsRef<str>) -> Self {
        Self(SourceKind::Text(text.as_ref().to_owned(), None))
    }

    /// A SPIR-V module. Devices that take none skip the test.
    pub fn spirv(path: impl AsRef<Path>) -> Self {
        Self(SourceKind::Spirv(path.as_ref().to_owned()))
    }

    /// A binary that the same driver produced; see [`Program::binaries`](crate::Program::binaries).
    pub fn binary(path: impl AsRef<Path>) -> Self {
        Self(SourceKind::Binary(path.as_ref().to_owned()))
    }

    /// Passes the text through `transform`. Errors still name the file, so keep its lines in place.
    #[must_use]
    pub fn map(self, transform: impl FnOnce(&str) -> String) -> Self {
        let mapped = match self.0 {
            SourceKind::Text(text, path) => SourceKind::Text(transform(&text), path),
            SourceKind::File(path) => match read_text(&path) {
                Ok(text) => SourceKind::Text(transform(&text), Some(path)),
                Err(error) => SourceKind::Broken(Box::new(error.into_failure())),
            },
            SourceKind::Spirv(path) | SourceKind::Binary(path) => {
                let headline = format!("`{}` is not text, so it cannot be mapped", path.display());
                SourceKind::Broken(Box::new(Failure::setup(headline)))
            }
            broken @ SourceKind::Broken(_) => broken,
        };
        Self(mapped)
    }

    /// Text of our own, which is not the user's to mutate.
    pub(crate) fn generated(text: String) -> Self {
        Self(SourceKind::Text(text, Some(GENERATED.into())))
    }

    /// What messages call it.
    pub(crate) fn name(&self) -> String {
        match &self.0 {
            SourceKind::File(path)
            | SourceKind::Text(_, Some(path))
            | SourceKind::Spirv(path)
            | SourceKind::Binary(path) => path.display().to_string(),
            SourceKind::Text(_, None) | SourceKind::Broken(_) => "inline text".to_owned(),
        }
    }
}
