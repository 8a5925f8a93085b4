//! Finding files in the user's package.

use crate::failure::Failure;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, io};

/// The folder that relative paths start from. Cargo and nextest both name it at run time, which
/// keeps archived test binaries working elsewhere.
pub fn package_root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let root = env::var_os("CARGO_MANIFEST_DIR").map_or(PathBuf::from("."), PathBuf::from);
        std::path::absolute(&root).unwrap_or(root)
    });
    &ROOT
}

/// The failure for a file that cannot be read. It suggests a file with a similar name.
pub fn unreadable(path: &Path, error: &io::Error) -> Failure {
    let root = package_root();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let neighbours = names_beside(&root.join(path));
    Failure::setup(format!("cannot read `{}`: {error}", path.display()))
        .suggest(&name, neighbours.iter().map(String::as_str))
        .hint(format!(
            "paths are relative to the package root, {}",
            root.display()
        ))
}

/// The names in the folder that holds `path`, as far as they can be listed.
fn names_beside(path: &Path) -> Vec<String> {
    let mut names = Vec::new();
    if let Some(folder) = path.parent()
        && let Ok(entries) = fs::read_dir(folder)
    {
        for entry in entries.flatten() {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names
}
