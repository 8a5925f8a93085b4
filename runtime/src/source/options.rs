//! Reading and writing a program's build options.

use crate::package::package_root;
use std::env;
use std::path::{Path, PathBuf};

/// Takes the `-I` folders out of a string of options, and returns the rest and the folders.
pub fn split_include_folders(options: &str) -> (String, Vec<PathBuf>) {
    let mut quoted = false;
    let separates = move |c: char| {
        quoted ^= c == '"';
        c.is_whitespace() && !quoted
    };
    let mut words = options.split(separates).filter(|word| !word.is_empty());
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
