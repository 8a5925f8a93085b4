//! What a program is built from.

use crate::failure::{Failure, Result, refuse};
use crate::limits::SOURCE_BYTES;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

/// The folder that relative paths start from. Cargo and nextest both name it at run time, which
/// keeps archived test binaries working elsewhere.
pub fn package_root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let root = env::var_os("CARGO_MANIFEST_DIR").map_or(PathBuf::from("."), PathBuf::from);
        std::path::absolute(&root).unwrap_or(root)
    });
    &ROOT
}

pub const GENERATED: &str = "<generated wrapper>";

/// One entry of a program's `source`. A plain string is a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Source(pub(crate) SourceKind);

#[derive(Clone, Debug, PartialEq)]
pub enum SourceKind {
    File(PathBuf),
    /// Text, and the file that it was made from, if any.
    Text(String, Option<PathBuf>),
    Spirv(PathBuf),
    Binary(PathBuf),
    /// Reported when the program is built.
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
        Self(match self.0 {
            SourceKind::Text(text, path) => SourceKind::Text(transform(&text), path),
            SourceKind::File(path) => match read_text(&path) {
                Ok(text) => SourceKind::Text(transform(&text), Some(path)),
                Err(error) => SourceKind::Broken(Box::new(error.into_failure())),
            },
            SourceKind::Spirv(path) | SourceKind::Binary(path) => {
                SourceKind::Broken(Box::new(Failure::setup(format!(
                    "`{}` is not text, so it cannot be mapped",
                    path.display()
                ))))
            }
            broken => broken,
        })
    }

    /// Text of our own, which is not the user's to mutate.
    pub(crate) fn generated(text: String) -> Self {
        Self(SourceKind::Text(text, Some(GENERATED.into())))
    }

    pub(crate) fn name(&self) -> String {
        match &self.0 {
            SourceKind::File(path)
            | SourceKind::Text(_, Some(path))
            | SourceKind::Spirv(path)
            | SourceKind::Binary(path) => path.display().to_string(),
            _ => "inline text".to_owned(),
        }
    }
}

/// One `T`, something that converts to one, or a list of those.
#[diagnostic::on_unimplemented(
    message = "expected a string, a path, a `Source` or a list of them, found `{Self}`"
)]
pub trait OneOrMany<T> {
    #[doc(hidden)]
    fn append_to(&self, list: &mut Vec<T>);
}

macro_rules! one {
    ($($from:ty => $to:ty: $convert:expr,)*) => {$(
        impl OneOrMany<$to> for $from {
            fn append_to(&self, list: &mut Vec<$to>) {
                list.push($convert(self));
            }
        }
    )*};
}
one! {
    Source => Source: Source::clone, str => Source: Source::file, String => Source: Source::file,
    Path => Source: Source::file, PathBuf => Source: Source::file,
    str => PathBuf: PathBuf::from, String => PathBuf: PathBuf::from,
    Path => PathBuf: PathBuf::from, PathBuf => PathBuf: PathBuf::from,
    str => String: String::from, String => String: String::from,
}

impl<T, One: OneOrMany<T> + ?Sized> OneOrMany<T> for &One {
    fn append_to(&self, list: &mut Vec<T>) {
        (**self).append_to(list);
    }
}

impl<T, One: OneOrMany<T>> OneOrMany<T> for [One] {
    fn append_to(&self, list: &mut Vec<T>) {
        self.iter().for_each(|one| one.append_to(list));
    }
}

impl<T, One: OneOrMany<T>, const N: usize> OneOrMany<T> for [One; N] {
    fn append_to(&self, list: &mut Vec<T>) {
        self[..].append_to(list);
    }
}

impl<T, One: OneOrMany<T>> OneOrMany<T> for Vec<One> {
    fn append_to(&self, list: &mut Vec<T>) {
        self[..].append_to(list);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    pub sources: Vec<Source>,
    pub defines: Vec<(String, String)>,
    pub options: Vec<String>,
    pub include: Vec<PathBuf>,
}

fn has_option(options: &[String], wanted: &[&str]) -> bool {
    options
        .iter()
        .any(|text| wanted.iter().any(|option| text.contains(option)))
}

/// Whether these options let the compiler assume that there is no NaN or infinity.
pub fn assumes_finite(options: &[String]) -> bool {
    has_option(options, &["-cl-finite-math-only", "-cl-fast-relaxed-math"])
}

impl Recipe {
    pub fn allows_flushing(&self) -> bool {
        has_option(
            &self.options,
            &[
                "-cl-denorms-are-zero",
                "-cl-unsafe-math-optimizations",
                "-cl-fast-relaxed-math",
            ],
        )
    }

    /// The sources in a few words.
    pub fn name(&self) -> String {
        let names: Vec<_> = self.sources.iter().map(Source::name).collect();
        match &names[..] {
            [_, _, _, .., last] => format!("{last} and {} more", names.len() - 1),
            few => few.join(", "),
        }
    }

    /// The bytes of a program that is not text, and whether they are SPIR-V.
    pub fn compiled(&self) -> Result<Option<(Vec<u8>, bool)>> {
        for Source(entry) in &self.sources {
            if let SourceKind::Spirv(path) | SourceKind::Binary(path) = entry {
                if self.sources.len() > 1 {
                    refuse!(
                        "`{}` is already compiled, so it must be the only source",
                        path.display()
                    );
                }
                return Ok(Some((
                    read_bytes(path)?,
                    matches!(entry, SourceKind::Spirv(_)),
                )));
            }
        }
        Ok(None)
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let full = package_root().join(path);
    let mut bytes = Vec::new();
    let too_large = fs::File::open(&full).and_then(|file| {
        let limit = SOURCE_BYTES as u64;
        Ok(file.metadata()?.len() > limit
            || file.take(limit + 1).read_to_end(&mut bytes)? > SOURCE_BYTES)
    });
    match too_large {
        Ok(false) => Ok(bytes),
        Ok(true) => refuse!(
            "`{}` is larger than the limit of {} MiB for a source",
            path.display(),
            SOURCE_BYTES >> 20
        ),
        Err(error) => {
            let beside = full
                .parent()
                .and_then(|folder| fs::read_dir(folder).ok())
                .into_iter()
                .flatten()
                .flatten();
            let names: Vec<_> = beside
                .map(|entry| entry.file_name().to_string_lossy().into_owned())
                .collect();
            Err(
                Failure::setup(format!("cannot read `{}`: {error}", path.display()))
                    .suggest(
                        &path.file_name().unwrap_or_default().to_string_lossy(),
                        names.iter().map(String::as_str),
                    )
                    .hint(format!(
                        "paths are relative to the package root, {}",
                        package_root().display()
                    ))
                    .into(),
            )
        }
    }
}

/// A file's text with plain line ends. Bytes that are not UTF-8 can only be in comments or strings.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") || bytes.contains(&0) {
        refuse!(
            "`{}` is UTF-16 or holds NUL bytes; save it as UTF-8",
            path.display()
        );
    }
    Ok(plain_lines(&String::from_utf8_lossy(&bytes)))
}

pub fn plain_lines(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    }
}
