//! Reading a program's files from the user's package.

use crate::failure::{Failure, Result, refuse};
use crate::limits::SOURCE_BYTES;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

// The byte order marks that UTF-16 text starts with.
const UTF16_LITTLE_ENDIAN: &[u8] = b"\xff\xfe";
const UTF16_BIG_ENDIAN: &[u8] = b"\xfe\xff";

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The folder that relative paths start from. Cargo and nextest both name it at run time, which
/// keeps archived test binaries working elsewhere.
pub fn package_root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let root = env::var_os("CARGO_MANIFEST_DIR").map_or(PathBuf::from("."), PathBuf::from);
        std::path::absolute(&root).unwrap_or(root)
    });
    &ROOT
}

/// The contents of a file, whose path is relative to the package root.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    match read_within_limit(&package_root().join(path)) {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => refuse!(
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
    if file.metadata()?.len() > limit {
        return Ok(None);
    }
    // A pipe or a device states no length, so the read has a limit too.
    let mut bytes = Vec::new();
    if file.take(limit + 1).read_to_end(&mut bytes)? > SOURCE_BYTES {
        return Ok(None);
    }
    Ok(Some(bytes))
}

/// The failure for a file that cannot be read. It suggests a file with a similar name.
fn unreadable(path: &Path, error: &io::Error) -> Failure {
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

/// A file's text with plain line ends. Bytes that are not UTF-8 are replaced rather than
/// refused, because OpenCL C can have them only in comments and strings.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let is_utf16 = bytes.starts_with(UTF16_LITTLE_ENDIAN) || bytes.starts_with(UTF16_BIG_ENDIAN);
    if is_utf16 || bytes.contains(&0) {
        refuse!(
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
