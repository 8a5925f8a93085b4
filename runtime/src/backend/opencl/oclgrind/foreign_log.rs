//! Oclgrind's findings in the contexts that a test makes for itself.
//!
//! Each new context opens the log anew and empties it. So once ours is open, the log becomes a
//! pipe, which loses nothing that way.

use super::finding::{LogEntry, parse};
use crate::sys;
use std::io::{BufRead, BufReader, PipeWriter, Write};
use std::sync::mpsc::{self, Receiver};
use std::{env, io, iter, thread};

/// The line that we write ourselves, to know that all before it have been read.
const MARK: &str = "kernel-test: so far";

pub struct ForeignLog {
    writer: PipeWriter,
    /// The findings before each mark.
    findings: Receiver<Vec<LogEntry>>,
}

impl ForeignLog {
    /// Points `variable` at the pipe. It is `None` on a system whose pipes have no paths.
    pub fn open(variable: &str) -> Option<Self> {
        let (reader, writer) = io::pipe().ok()?;
        let path = sys::path_of(&writer)?;
        // SAFETY: no test has started, and our other threads never read the environment.
        unsafe { env::set_var(variable, path) };
        let (sender, findings) = mpsc::channel();
        thread::spawn(move || {
            let lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            let mut lines = lines
                .map(|line| String::from_utf8_lossy(&line).into_owned())
                .peekable();
            while lines.peek().is_some() {
                let until_mark = iter::from_fn(|| lines.next().filter(|line| line != MARK));
                let _ = sender.send(parse(until_mark));
            }
        });
        Some(Self { writer, findings })
    }

    pub fn take_findings(&mut self) -> Vec<LogEntry> {
        let _ = self.writer.write_all(format!("\n{MARK}\n").as_bytes());
        self.findings.recv().unwrap_or_default()
    }
}
