//! What a test printed, within a bound.

use crate::limits::CAPTURED_BYTES;

const HALF: usize = CAPTURED_BYTES / 2;

/// Keeps the start and the end, and counts what lay between.
#[derive(Clone, Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    /// How many bytes were printed in all.
    total: usize,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HALF - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        self.total += bytes.len();
        if self.tail.len() > 4 * HALF {
            self.tail.drain(..self.tail.len() - HALF);
        }
    }

    pub fn clear(&mut self) {
        if self.total > 0 {
            *self = Self::default();
        }
    }

    pub fn text(&self) -> String {
        let tail = &self.tail[self.tail.len().saturating_sub(HALF)..];
        let gap = match self.total - self.head.len() - tail.len() {
            0 => String::new(),
            omitted => format!(
                "\n[{omitted} bytes omitted: output is truncated at {} KiB]\n",
                CAPTURED_BYTES >> 10
            ),
        };
        String::from_utf8_lossy(&[&self.head, gap.as_bytes(), tail].concat()).into_owned()
    }
}
