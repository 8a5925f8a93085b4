//! The lock that lets one process at a time change a report's folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

/// A marker of this age was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(20);

/// The sole right to change a report, until it is dropped.
pub enum Lock {
    /// The system releases this lock when the file is closed.
    File(#[expect(dead_code, reason = "it is held only to be closed")] File),
    /// An empty folder stands in on a file system without locks, such as Lustre.
    Marker(PathBuf),
}

impl Lock {
    pub fn take(folder: &Path) -> io::Result<Self> {
        let file = File::create(folder.join(".lock"))?;
        if file.lock().is_ok() {
            return Ok(Self::File(file));
        }
        let marker = folder.join(".locked");
        loop {
            match fs::create_dir(&marker) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return made.map(|()| Self::Marker(marker)),
            }
            let made = fs::metadata(&marker).and_then(|facts| facts.modified());
            if made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
                let _ = fs::remove_dir(&marker);
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Self::Marker(marker) = self {
            let _ = fs::remove_dir(marker);
        }
    }
}
