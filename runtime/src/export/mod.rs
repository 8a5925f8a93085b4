//! `--export`: a failing case as a folder with a C program, which needs nothing of ours.
//!
//! `main.c` is the program. Only its tables differ from one case to the next.

mod contents;
mod intervals;
mod reproducer;
mod tables;

use crate::failure::{Result, bail};
use crate::files::write_whole;
use contents::{Files, files};
use std::path::Path;
use std::{fs, io};
use xxhash_rust::xxh3::xxh3_64;

pub use intervals::Intervals;
pub use reproducer::{ExportRequest, ExportedLaunch, ExportedMemory, Reproducer};

/// The file that has a line for each one that we wrote, with the hash of what we wrote.
const MANIFEST: &str = ".exported";

/// Writes an export into `folder`, unless that would overwrite a file that the user has edited.
pub fn write(folder: &Path, reproducer: &Reproducer) -> Result {
    let files = files(reproducer);
    let manifest = fs::read_to_string(folder.join(MANIFEST)).unwrap_or_default();
    for (name, contents) in &files {
        if let Ok(present) = fs::read(folder.join(name))
            && present != **contents
            && !manifest
                .lines()
                .any(|line| line == manifest_line(name, &present))
        {
            bail!(
                "{} has been edited, so nothing there is overwritten; move it away to export again",
                folder.join(name).display()
            );
        }
    }
    if let Err(error) = write_files(folder, &files) {
        bail!("cannot write to {}: {error}", folder.display());
    }
    Ok(())
}

fn write_files(folder: &Path, files: &Files) -> io::Result<()> {
    let mut manifest = String::new();
    for (name, contents) in files {
        write_whole(&folder.join(name), &[contents])?;
        manifest += &(manifest_line(name, contents) + "\n");
    }
    write_whole(&folder.join(MANIFEST), &[manifest.as_bytes()])
}

fn manifest_line(name: &str, contents: &[u8]) -> String {
    format!("{:016x} {name}", xxh3_64(contents))
}
