//! The file that Oclgrind writes its findings to.

use super::finding::{Finding, parse};
use super::foreign::ForeignLog;
use crate::failure::{Result, bail};
use std::env;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};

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

    /// As [`Self::take_findings`], for every other context of this process.
    pub fn take_foreign_findings(&mut self) -> Vec<Finding> {
        self.foreign
            .as_mut()
            .map(ForeignLog::take_findings)
            .unwrap_or_default()
    }

    /// What Oclgrind has written since the last call.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        let lines = (&mut self.file).split(b'\n').map_while(Result::ok);
        let findings = parse(lines.map(|line| String::from_utf8_lossy(&line).into_owned()));
        if !findings.is_empty() {
            // Both sides keep their offsets, so this frees the space and loses nothing.
            let _ = self.file.get_ref().set_len(0);
        }
        findings
    }
}
