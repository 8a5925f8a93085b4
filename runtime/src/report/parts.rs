//! A file made of parts, of which one can be read or changed without touching the others.

use crate::files::write_whole;
use crate::sys;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

/// A change that would move more bytes than this replaces the file, which nothing can cut short.
const MOST_MOVED: u64 = 64 << 10;

const OFFSET_BYTES: usize = size_of::<u64>();

/// Where the parts of one file lie. The file's format must allow spaces at its end.
#[derive(Serialize, Deserialize)]
pub struct Parts {
    /// The offset of each part, and then the file's length. As bytes, they are stored and loaded
    /// with one copy, however many they are.
    #[serde(with = "serde_bytes")]
    offsets: Vec<u8>,
}

impl Parts {
    /// Writes the whole file.
    pub fn write(path: &Path, parts: &[String]) -> io::Result<Self> {
        let mut text = String::new();
        let mut offsets = 0u64.to_le_bytes().to_vec();
        for part in parts {
            text += part;
            offsets.extend_from_slice(&(text.len() as u64).to_le_bytes());
        }
        write_whole(path, &[text.as_bytes()])?;
        Ok(Self { offsets })
    }

    pub fn read(&self, file: &File, part: usize) -> io::Result<Vec<u8>> {
        read_range(file, self.offset(part)..self.offset(part + 1))
    }

    pub fn replace(&mut self, path: &Path, part: usize, text: &str) -> io::Result<()> {
        let old = self.offset(part)..self.offset(part + 1);
        let new_end = old.start + text.len() as u64;
        splice(path, old.clone(), text.as_bytes())?;
        if new_end != old.end {
            for later in part + 1..self.offsets.len() / OFFSET_BYTES {
                let moved = self.offset(later) - old.end + new_end;
                self.offsets.as_chunks_mut().0[later] = moved.to_le_bytes();
            }
        }
        Ok(())
    }

    /// Adds an empty part at this position.
    pub fn insert(&mut self, part: usize) {
        let offset = self.offset(part).to_le_bytes();
        let at = part * OFFSET_BYTES;
        self.offsets.splice(at..at, offset);
    }

    fn offset(&self, part: usize) -> u64 {
        u64::from_le_bytes(self.offsets.as_chunks().0[part])
    }
}

/// Puts `text` in the place of the `old` bytes of a file.
fn splice(path: &Path, old: Range<u64>, text: &[u8]) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(path)?;
    let len = file.metadata()?.len();
    if text.len() as u64 == old.end - old.start {
        return write_at(&file, old.start, text);
    }
    if len - old.start > MOST_MOVED {
        let whole = fs::read(path)?;
        drop(file);
        let (before, after) = (&whole[..old.start as usize], &whole[old.end as usize..]);
        return write_whole(path, &[before, text, after]);
    }
    let mut tail = [text, &read_range(&file, old.end..len)?].concat();
    let new_len = old.start + tail.len() as u64;
    // Spaces make up the difference in length, so the file is sound after each step, and a full
    // disk refuses the first.
    let spaces = vec![b' '; new_len.abs_diff(len) as usize];
    if new_len > len {
        write_at(&file, len, &spaces)?;
    } else {
        tail.extend_from_slice(&spaces);
    }
    write_at(&file, old.start, &tail)?;
    file.set_len(new_len)
}

fn read_range(mut file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn write_at(mut file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    sys::uninterrupted(|| file.write_all(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Some are long enough to have the file replaced.
    fn any_text() -> impl Strategy<Value = String> {
        let times = prop_oneof![4 => 0..4usize, 1 => Just(MOST_MOVED as usize)];
        (any::<char>(), times).prop_map(|(letter, times)| letter.to_string().repeat(times))
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_file_holds_its_parts_after_any_changes(
            mut texts in prop::collection::vec(any_text(), 1..4),
            changes in prop::collection::vec((any::<prop::sample::Index>(), any::<bool>(), any_text()), 1..5),
        ) {
            let path = std::env::temp_dir().join(format!("kernel-test-{}", crate::files::unique()));
            let mut parts = Parts::write(&path, &texts).unwrap();
            for (position, inserts, text) in changes {
                let position = position.index(texts.len());
                if inserts {
                    parts.insert(position);
                    texts.insert(position, String::new());
                }
                parts.replace(&path, position, &text).unwrap();
                texts[position] = text;
            }
            let file = File::open(&path).unwrap();
            let read: Vec<_> = (0..texts.len()).map(|part| parts.read(&file, part).unwrap()).collect();
            let whole = fs::read_to_string(&path).unwrap();
            fs::remove_file(&path).unwrap();
            prop_assert!(whole == texts.concat());
            prop_assert!(read.iter().eq(texts.iter().map(String::as_bytes)));
        }
    }
}
