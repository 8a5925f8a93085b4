//! Writing files whole or not at all, and naming them safely.
//!
//! `tempfile` would add `rustix` to every user's build, and leaves its file behind when it is
//! killed.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// A file name keeps this much of a name, which stays well inside any system's limit.
const READABLE_CHARS: usize = 100;

/// A number that no other process or call is likely to draw.
pub fn unique() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// Replaces `path` with the concatenated `parts`. Readers see the old file or the new one, whenever
/// the process is killed.
pub fn write_whole(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    remove_abandoned(folder);
    let (partial, mut file) = create_partial(folder)?;
    let written = parts
        .iter()
        .try_for_each(|part| file.write_all(part))
        .and_then(|()| fs::rename(&partial, path));
    if written.is_err() {
        let _ = fs::remove_file(&partial);
    }
    written
}

/// A new file under a temporary name. Its lock tells other processes that its writer is alive.
fn create_partial(folder: &Path) -> io::Result<(PathBuf, File)> {
    loop {
        let path = folder.join(partial_name(unique()));
        let file = File::create_new(&path)?;
        // Where the file system has no locks, no other process can take one either.
        let _ = file.lock();
        // Until it was locked, the file looked abandoned.
        if path.try_exists()? {
            return Ok((path, file));
        }
    }
}

fn partial_name(number: u64) -> String {
    format!(".{number:016x}.partial")
}

/// Removes the temporary files of writers that were killed.
fn remove_abandoned(folder: &Path) {
    let name_len = partial_name(0).len();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.len() == name_len
            && matches!(name.as_encoded_bytes(), [b'.', rest @ ..] if rest.ends_with(b".partial"))
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Makes a folder if need be, and checks that it takes a file.
pub fn check_writable(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let (probe, _file) = create_partial(folder)?;
    fs::remove_file(probe)
}

/// A file name that reads like `name` and is legal everywhere. It ends in a hash of `name`, which
/// keeps names apart that read alike.
pub fn file_name(name: &str) -> String {
    let mut readable = String::new();
    for c in name.replace("::", ".").chars().take(READABLE_CHARS) {
        let is_legal = c.is_ascii_alphanumeric() || "_-=.".contains(c);
        readable.push(if is_legal { c } else { '_' });
    }
    // A leading dot would hide the file.
    let readable = readable.trim_start_matches('.');
    let hash = xxh3_64(name.as_bytes()) as u32;
    format!("{readable}-{hash:08x}")
}

/// The checksum that ends a file with these contents.
pub fn seal(contents: &[u8]) -> [u8; 8] {
    xxh3_64(contents).to_le_bytes()
}

/// What comes before a file's checksum, if the checksum is right.
pub fn unseal(file: &[u8]) -> Option<&[u8]> {
    let (contents, checksum) = file.split_last_chunk()?;
    if seal(contents) != *checksum {
        return None;
    }
    Some(contents)
}
