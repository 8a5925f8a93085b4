//! What a program is built from.

use super::listed::{Source, SourceKind};
use super::read::read_bytes;
use crate::failure::{Result, bail};
use std::path::PathBuf;

/// Options that let the compiler assume that there is no NaN or infinity.
const FINITE_OPTIONS: [&str; 2] = ["-cl-finite-math-only", "-cl-fast-relaxed-math"];

/// Options that let a device flush subnormal numbers to zero.
const FLUSHING_OPTIONS: [&str; 3] = [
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
    /// The name of each macro, and its value as OpenCL C.
    pub defines: Vec<(String, String)>,
    /// The build options. One string may hold several.
    pub options: Vec<String>,
    /// The folders that `#include` searches, relative to the package root.
    pub include: Vec<PathBuf>,
}

impl ProgramSpec {
    /// The program spec of files that have been read already.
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

    pub fn forbids_warnings(&self) -> bool {
        self.options
            .iter()
            .flat_map(|text| text.split_whitespace())
            .any(|option| option == "-Werror")
    }

    pub fn relaxes_math(&self) -> bool {
        has_any_option(&self.options, &RELAXING_OPTIONS)
    }

    /// The sources in a few words.
    pub fn name(&self) -> String {
        let names: Vec<_> = self.sources.iter().map(Source::name).collect();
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
    for text in options {
        if wanted.iter().any(|option| text.contains(option)) {
            return true;
        }
    }
    false
}
