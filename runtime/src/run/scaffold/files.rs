//! Reading the files that `--scaffold` names.

use super::raw_string::Wrapping;
use crate::failure::Result;
use crate::package::package_root;
use crate::run::config::Config;
use crate::source::read_text;
use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};

/// One file of the program.
pub struct File {
    /// The path as the user gave it.
    pub path: PathBuf,
    /// The C++ around its kernel source, if it has any.
    pub wrapping: Option<Wrapping>,
    /// Its kernel source, with every line where the file has it.
    pub text: String,
}

pub fn read_all(config: &Config) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for path in paths(config) {
        let mut text = read_text(&path)?;
        let wrapping = Wrapping::find(&path, &text)?;
        if let Some(wrapping) = &wrapping {
            text = wrapping.remove(text);
        }
        files.push(File {
            path,
            wrapping,
            text,
        });
    }
    Ok(files)
}

fn paths(config: &Config) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for word in &config.scaffold {
        let text = word.to_string_lossy();
        if is_file(word) {
            paths.push(word.clone());
        } else if text.contains(',') && text.contains(char::is_alphanumeric) {
            let parts = text.split(',').map(str::trim);
            paths.extend(parts.filter(|part| !part.is_empty()).map(PathBuf::from));
        } else if paths.is_empty() || text.contains(['.', '/', '\\']) {
            paths.push(word.clone());
        } else {
            // The flag takes every word after it, even one that is meant as a filter of tests.
            let _ = writeln!(io::stderr(), "note: `{text}` is no file, and is left out");
        }
    }
    // A file that follows another flag arrives as a filter.
    for filter in config.filters() {
        if is_file(Path::new(filter)) {
            paths.push(filter.into());
        }
    }
    paths
}

fn is_file(path: &Path) -> bool {
    package_root().join(path).is_file()
}
