//! The sources that a program lists, and reading their files from the user's package.

use crate::failure::{Failure, Result, bail};
use crate::limits::SOURCE_BYTES;
use crate::package::{package_root, unreadable};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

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
    /// A file of source text, which is read when the program is built.
    File(PathBuf),
    /// Source text, and the file that it was made from, if any.
    Text(String, Option<PathBuf>),
    /// A file that holds a SPIR-V module.
    Spirv(PathBuf),
    /// A file that holds a driver's own binary.
    Binary(PathBuf),
    /// A source that [`Source::map`] could not make. The failure is reported by the build.
    Broken(Box<Failure>),
}

impl Source {
    /// A file of OpenCL C, CUDA or WGSL, relative to the package root.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self(SourceKind::File(path.as_ref().to_owned()))
    }

    /// Source text given as a string.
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

// The byte order marks that UTF-16 text starts with.
const UTF16_LITTLE_ENDIAN: &[u8] = b"\xff\xfe";
const UTF16_BIG_ENDIAN: &[u8] = b"\xfe\xff";

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The contents of a file, whose path is relative to the package root.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    match read_within_limit(&package_root().join(path)) {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => bail!(
            "`{}` is larger than the limit of {} MiB for a source",
            path.display(),
            SOURCE_BYTES >> 20
        ),
        Err(error) => Err(unreadable(path, &error).into()),
    }
}

/// The contents of a file, or `None` if it is too large for a source.
fn read_within_limit(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let limit = SOURCE_BYTES as u64;
    let file = fs::File::open(path)?;
    let len = file.metadata()?.len();
    if len > limit {
        return Ok(None);
    }
    // A pipe or a device states no length, so the read has a limit too.
    let mut bytes = Vec::with_capacity(len as usize + 1);
    if file.take(limit + 1).read_to_end(&mut bytes)? > SOURCE_BYTES {
        return Ok(None);
    }
    Ok(Some(bytes))
}

/// A file's text with plain line ends. Bytes that are not UTF-8 are replaced rather than
/// refused, because a kernel can have them only in comments and literals.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let is_utf16 = bytes.starts_with(UTF16_LITTLE_ENDIAN) || bytes.starts_with(UTF16_BIG_ENDIAN);
    if is_utf16 || bytes.contains(&0) {
        bail!(
            "`{}` is UTF-16 or holds NUL bytes; save it as UTF-8",
            path.display()
        );
    }
    Ok(plain_lines(&String::from_utf8_lossy(&bytes)))
}

/// The text without a byte order mark, and with `\n` for every kind of line end.
pub fn plain_lines(text: &str) -> String {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    }
}
