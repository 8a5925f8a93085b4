//! Writing files whole or not at all, and naming them safely.

use crate::sys;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::{fs, io};
use xxhash_rust::xxh3::xxh3_64;

/// A number that no other process or call is likely to draw.
pub fn unique() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// Replaces `path` with the concatenated `parts`. Readers see the old file or the new one.
pub fn write_whole(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let partial = folder.join(format!(".{:016x}.partial", unique()));
    sys::uninterrupted(|| {
        let written = fs::File::create_new(&partial)
            .and_then(|mut file| {
                parts
                    .iter()
                    .try_for_each(|part| io::Write::write_all(&mut file, part))
            })
            .and_then(|()| fs::rename(&partial, path));
        if written.is_err() {
            let _ = fs::remove_file(&partial);
        }
        written
    })
}

/// A file name that reads like `name`, is legal everywhere, and differs whenever `name` does.
pub fn file_name(name: &str) -> String {
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() || "_-=.".contains(c) {
            c
        } else {
            '_'
        }
    };
    let readable: String = name
        .replace("::", ".")
        .chars()
        .map(plain)
        .take(100)
        .collect();
    format!(
        "{}-{:08x}",
        readable.trim_start_matches('.'),
        xxh3_64(name.as_bytes()) as u32
    )
}

/// The checksum that ends a file with these contents.
pub fn seal(contents: &[u8], hash: fn(&[u8]) -> u64) -> [u8; 8] {
    hash(contents).to_le_bytes()
}

/// A sealed file's contents, if they are whole.
pub fn unseal(file: &[u8], hash: fn(&[u8]) -> u64) -> Option<&[u8]> {
    let (contents, checksum) = file.split_last_chunk()?;
    (seal(contents, hash) == *checksum).then_some(contents)
}
