//! What a program is built from.

use super::listed::{GENERATED, Source, SourceKind, read_bytes};
use crate::failure::{Result, bail};
use crate::package::package_root;
use std::path::{Path, PathBuf};
use std::{env, iter};

/// Options that let the compiler assume that there is no NaN or infinity.
const FINITE_OPTIONS: [&str; 2] = ["-cl-finite-math-only", "-cl-fast-relaxed-math"];

/// Options that let a device flush subnormal numbers to zero.
const FLUSHING_OPTIONS: [&str; 5] = [
    "use_fast_math",
    "ftz=true",
    "-cl-denorms-are-zero",
    "-cl-unsafe-math-optimizations",
    "-cl-fast-relaxed-math",
];

/// Options that give the math functions wider bounds.
const RELAXING_OPTIONS: [&str; 2] = ["-cl-unsafe-math-optimizations", "-cl-fast-relaxed-math"];

/// A program with more sources than this is named after its last one.
const NAMED_SOURCES: usize = 3;

/// Everything that a test says about how to build a program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProgramSpec {
    /// The sources, in the order in which they are joined.
    pub sources: Vec<Source>,
    /// The name of each macro, and its value as source text.
    pub defines: Vec<(String, String)>,
    /// The build options. One string may hold several.
    pub options: Vec<String>,
    /// The folders that `#include` searches, relative to the package root.
    pub include: Vec<PathBuf>,
}

impl ProgramSpec {
    /// A program of files that have been read already.
    pub fn of_texts(files: Vec<(PathBuf, String)>, options: String) -> Self {
        let source = |(path, text)| Source(SourceKind::Text(text, Some(path)));
        Self {
            sources: files.into_iter().map(source).collect(),
            options: vec![options],
            ..Self::default()
        }
    }

    /// Whether the options let a device flush subnormal numbers to zero.
    pub fn allows_flushing(&self) -> bool {
        has_any_option(&self.options, &FLUSHING_OPTIONS)
    }

    /// Whether the options turn warnings into errors.
    pub fn forbids_warnings(&self) -> bool {
        options_with_values(&self.options.join(" ")).any(|option| option == ("-Werror", None))
    }

    /// Whether the options give the math functions wider bounds.
    pub fn relaxes_math(&self) -> bool {
        has_any_option(&self.options, &RELAXING_OPTIONS)
    }

    /// The sources in a few words.
    pub fn name(&self) -> String {
        let names: Vec<_> = self
            .sources
            .iter()
            .map(Source::name)
            .filter(|name| name != GENERATED || self.sources.len() == 1)
            .collect();
        if names.len() <= NAMED_SOURCES {
            return names.join(", ");
        }
        let others = names.len() - 1;
        format!("{} and {others} more", names[others])
    }

    /// The file of a program that is not text.
    pub(super) fn compiled(&self) -> Result<Option<Compiled>> {
        for Source(kind) in &self.sources {
            let (SourceKind::Spirv(path) | SourceKind::Binary(path)) = kind else {
                continue;
            };
            if self.sources.len() > 1 {
                bail!(
                    "`{}` is already compiled, so it must be the only source",
                    path.display()
                );
            }
            return Ok(Some(Compiled {
                bytes: read_bytes(path)?,
                path: path.clone(),
                is_spirv: matches!(kind, SourceKind::Spirv(_)),
            }));
        }
        Ok(None)
    }
}

/// A program that has been compiled already.
#[derive(Clone)]
pub(super) struct Compiled {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub is_spirv: bool,
}

/// Whether these options let the compiler assume that there is no NaN or infinity.
pub fn assumes_finite(options: &[String]) -> bool {
    has_any_option(options, &FINITE_OPTIONS)
}

fn has_any_option(options: &[String], wanted: &[&str]) -> bool {
    options
        .iter()
        .any(|text| wanted.iter().any(|option| text.contains(option)))
}

/// The words of a string of options. Quotes keep a word together, and stay in it.
pub fn option_words(options: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let separates = move |c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    };
    options.split(separates).filter(|word| !word.is_empty())
}

/// Each option without its quotes, and the next word if that is its value, as in `-arch sm_80`.
pub fn options_with_values(options: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut words = option_words(options)
        .map(|word| word.trim_matches('"'))
        .peekable();
    iter::from_fn(move || {
        let option = words.next()?;
        // The value of `-Xcompiler` or `--ptxas-options` is itself an option, of another tool.
        let is_for_another_tool = option.starts_with("-X") || option.ends_with("-options");
        let is_value = |next: &&str| {
            !option.contains('=') && (is_for_another_tool || !next.starts_with(['-', '@']))
        };
        Some((option, words.next_if(is_value)))
    })
}

/// Takes the `-I` folders out of a string of options, and returns the rest and the folders.
pub fn split_include_folders(options: &str) -> (String, Vec<PathBuf>) {
    let mut words = option_words(options);
    let mut kept = Vec::new();
    let mut folders = Vec::new();
    while let Some(word) = words.next() {
        let folder = match word.strip_prefix("-I") {
            Some("") => words.next(),
            Some(folder) => Some(folder),
            None => {
                kept.push(word);
                continue;
            }
        };
        if let Some(folder) = folder {
            folders.push(PathBuf::from(folder.trim_matches('"')));
        }
    }
    (kept.join(" "), folders)
}

/// Whether these options make the compiler read a file that the text does not name.
pub fn reads_other_files(options: &str) -> bool {
    ["-include", "-imacros", "@"]
        .iter()
        .any(|option| options.contains(option))
}

/// The `-I` option for a folder of the package, with a space before it.
pub fn include_option(folder: &Path) -> String {
    let has_space = |path: &Path| path.to_string_lossy().contains(' ');
    let mut path = package_root().join(folder);
    // PoCL 3 takes no spaces here, quoted or not, and a relative path often has none.
    if has_space(&path)
        && let Ok(relative) = path.strip_prefix(env::current_dir().unwrap_or_default())
    {
        path = Path::new(".").join(relative);
    }
    if has_space(&path) {
        format!(" -I \"{}\"", path.display())
    } else {
        format!(" -I {}", path.display())
    }
}
