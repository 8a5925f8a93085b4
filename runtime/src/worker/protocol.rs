//! The messages between the runner and a worker, and the frames that tell them from what tests
//! print.

use crate::backend::{Discovery, WorkerMode};
use crate::device::DeviceInfo;
use crate::execute::{Job, Outcome, Settings};
use crate::failure::Failure;
use crate::progress::Step;
use crate::signature::Signature;
use serde::{Deserialize, Serialize};
use std::io;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::time::Duration;

/// How long a worker is given to exit by itself, once its stdin or its output has closed.
pub const EXIT_TIME: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Load the drivers of the back end at this position, and list their devices.
    Discover {
        backend: usize,
    },
    /// Open these devices. This comes once, before any test. Tests on the host open none.
    Open(Vec<DeviceInfo>, WorkerMode, Box<Settings>),
    Run(Box<Job>),
    /// Build these files, each with the text beside it, and describe their kernels.
    Signatures {
        files: Vec<(PathBuf, String)>,
        options: String,
    },
}

/// Each request gets any number of steps, and then one other reply.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Step(Step),
    Discovered(Discovery),
    Opened,
    Outcome(Box<Outcome>),
    Signatures(Vec<Signature>),
    /// The request failed, and the runner ends the worker.
    Refused(Box<Failure>),
}

/// Every frame starts with this. Its first byte occurs in no UTF-8 text.
const MARK: [u8; 8] = *b"\xf5kt\x00\xfe\x9c\x01\xd7";
/// The bytes of a frame before its part of the message.
const HEADER: usize = MARK.len() + 3;
/// A write of this size to a pipe is never interleaved with another thread's.
const FRAME: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

/// Each frame is the mark, whether it is the message's last, a length, and that many bytes.
pub fn write_frames(mut message: &[u8], stream: &mut dyn Write) -> io::Result<()> {
    let mut frame = [0; FRAME];
    frame[..MARK.len()].copy_from_slice(&MARK);
    while !message.is_empty() {
        let len = message.len().min(FRAME - HEADER);
        frame[MARK.len()] = u8::from(len == message.len());
        frame[MARK.len() + 1..HEADER].copy_from_slice(&(len as u16).to_le_bytes());
        frame[HEADER..HEADER + len].copy_from_slice(&message[..len]);
        stream.write_all(&frame[..HEADER + len])?;
        message = &message[len..];
    }
    Ok(())
}

#[derive(Debug, PartialEq)]
pub enum Chunk {
    Printed(Vec<u8>),
    Message(Vec<u8>),
}

/// Separates a worker's stream, however the pipe has cut it.
#[derive(Default)]
pub struct Splitter {
    /// The bytes that have arrived.
    pending: Vec<u8>,
    /// How much of `pending` is dealt with.
    used: usize,
    /// The frames so far of a message that is not complete.
    message: Vec<u8>,
}

impl Splitter {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.pending.drain(..std::mem::take(&mut self.used));
        self.pending.extend_from_slice(bytes);
    }

    pub fn next_chunk(&mut self) -> Option<Chunk> {
        loop {
            let rest = &self.pending[self.used..];
            if !rest.starts_with(&MARK) {
                if MARK.starts_with(rest) {
                    return None;
                }
                // Output runs up to the next byte that could start a mark.
                let skipped = (&rest[1..]).skip_until(MARK[0]).unwrap_or_default();
                let len = if rest[skipped] == MARK[0] && skipped > 0 {
                    skipped
                } else {
                    rest.len()
                };
                self.used += len;
                return Some(Chunk::Printed(rest[..len].to_vec()));
            }
            let &[last, low, high] = rest.get(MARK.len()..HEADER)? else {
                return None;
            };
            let end = HEADER + usize::from(u16::from_le_bytes([low, high]));
            self.message.extend_from_slice(rest.get(HEADER..end)?);
            self.used += end;
            if last == 1 {
                return Some(Chunk::Message(std::mem::take(&mut self.message)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn messages_and_output_survive_any_cut(
            parts in prop::collection::vec((prop::collection::vec(prop_oneof![Just(MARK[0]), any::<u8>()], 0..40), 1usize..9000), 1..5),
            cut in 1usize..5000,
        ) {
            let message = |len: usize| MARK.iter().copied().cycle().take(len).collect::<Vec<u8>>();
            let mut stream = Vec::new();
            for (printed, len) in &parts {
                stream.extend(printed);
                write_frames(&message(*len), &mut stream).unwrap();
            }
            let (mut splitter, mut printed, mut found) = (Splitter::default(), Vec::new(), Vec::new());
            for chunk in stream.chunks(cut) {
                splitter.feed(chunk);
                while let Some(chunk) = splitter.next_chunk() {
                    match chunk {
                        Chunk::Printed(bytes) => printed.extend(bytes),
                        Chunk::Message(bytes) => found.push((std::mem::take(&mut printed), bytes)),
                    }
                }
            }
            prop_assert_eq!(found, parts.into_iter().map(|(printed, len)| (printed, message(len))).collect::<Vec<_>>());
        }
    }
}
