//! Reading a program's files from the user's package.

use crate::failure::{Result, bail};
use crate::limits::SOURCE_BYTES;
use crate::package::{package_root, unreadable};
use std::fs;
use std::io::{self, Read};
use std::path::Path;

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
/// refused, because OpenCL C can have them only in comments and strings.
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
