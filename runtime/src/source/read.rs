//! Reading a program's files from the user's package.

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

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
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
