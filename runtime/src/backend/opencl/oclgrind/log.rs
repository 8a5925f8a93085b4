//! The file that Oclgrind writes its findings to.

use super::finding::{LogEntry, parse};
use super::foreign_log::ForeignLog;
use crate::backend::Finding;
use crate::failure::{Failure, Result, bail};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::{env, fs};

/// The runner gives each worker a path of its own in this variable.
pub const LOG_VARIABLE: &str = "OCLGRIND_LOG";

pub struct Log {
    file: BufReader<File>,
    foreign: Option<ForeignLog>,
}

impl Log {
    /// Call this after the context is created, which is when Oclgrind opens the file.
    pub fn open() -> Result<Self> {
        let path = env::var_os(LOG_VARIABLE).unwrap_or_default();
        let file = match File::options().read(true).write(true).open(&path) {
            Ok(file) => file,
            Err(error) => bail!("cannot open Oclgrind's log {}: {error}", path.display()),
        };
        // Both sides have the file open, so removing it now means that no crash leaves it behind.
        let _ = fs::remove_file(&path);
        Ok(Self {
            file: BufReader::new(file),
            foreign: ForeignLog::open(LOG_VARIABLE),
        })
    }

    /// What Oclgrind has found since the last call, in our context and in any that a test has made.
    /// `addresses` gives those of our buffers, which costs a launch for each.
    pub fn take_findings(&mut self, addresses: &dyn Fn() -> Vec<Option<u64>>) -> Vec<Finding> {
        let ours = self.take_entries();
        let foreign = self
            .foreign
            .as_mut()
            .map(ForeignLog::take_findings)
            .unwrap_or_default();
        let starts = if ours.iter().any(|entry| entry.in_global_memory) {
            addresses()
        } else {
            Vec::new()
        };
        // The addresses in another context's findings mean nothing in ours.
        let foreign = foreign.into_iter().map(|entry| entry.into_finding(&[]));
        ours.into_iter()
            .map(|entry| entry.into_finding(&starts))
            .chain(foreign)
            .collect()
    }

    /// Fails if a finding could have been lost. Oclgrind says nothing when it cannot write its log,
    /// and writes no more after that. So if the one that `provoke` causes arrives, all before it
    /// have.
    pub fn confirm(&mut self, provoke: impl FnOnce()) -> Result {
        provoke();
        if !self.take_entries().is_empty() {
            return Ok(());
        }
        let headline = format!(
            "Oclgrind cannot write its log in {}, so its findings would be lost",
            env::temp_dir().display()
        );
        Err(Failure::setup(headline)
            .hint("free some space there, or set `TMPDIR` to another folder")
            .into())
    }

    /// What Oclgrind has written since the last call.
    fn take_entries(&mut self) -> Vec<LogEntry> {
        let lines = (&mut self.file).split(b'\n').map_while(Result::ok);
        let findings = parse(lines.map(|line| String::from_utf8_lossy(&line).into_owned()));
        if !findings.is_empty() {
            // Both sides keep their offsets, so this frees the space and loses nothing.
            let _ = self.file.get_ref().set_len(0);
        }
        findings
    }
}
