//! What a program is built from.

use super::listed::{Source, SourceKind};
use super::read::read_bytes;
use crate::failure::{Result, refuse};
use std::path::PathBuf;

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
