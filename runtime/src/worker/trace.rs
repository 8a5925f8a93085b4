//! How far a request got, as the runner has followed it.

use crate::failure::Failure;
use crate::generate::CaseId;
use crate::limits::CAPTURED_BYTES;
use crate::progress::{Stage, Step};

#[derive(Default)]
pub struct Trace {
    /// Whose code ran last.
    pub stage: Option<Stage>,
    /// The case that began last.
    pub case: Option<CaseId>,
    /// That case's values in words, once they are known.
    pub described: String,
    /// The kernel that was launched last, in words.
    pub kernel: Option<String>,

    /// The best account of a failure that the worker has given.
    found: Option<Found>,
    /// The failure that the current case is being investigated for.
    suspected: Option<Box<Failure>>,
    /// The output of every case, less that of their repeats.
    pub all_output: Capture,
    /// The output of the current case.
    pub case_output: Capture,
    /// The output since the last step, which is the last words of a worker that dies.
    pub last_output: Capture,
    /// Whether the current case is being run again.
    repeating: bool,
}

/// A failure, with the output and the id of its case, which later cases must not replace.
struct Found {
    failure: Box<Failure>,
    output: Capture,
    case: Option<CaseId>,
}

impl Trace {
    /// Returns whether the output is news, which that of a repeated case is not.
    pub(super) fn print(&mut self, bytes: &[u8]) -> bool {
        self.last_output.push(bytes);
        if !self.repeating {
            self.all_output.push(bytes);
            self.case_output.push(bytes);
        }
        !self.repeating
    }

    pub(super) fn follow(&mut self, step: Step) {
        self.last_output.clear();
        match step {
            Step::Case(case) => {
                if self
                    .case
                    .as_ref()
                    .is_some_and(|last| last.sizes != case.sizes)
                {
                    self.described.clear();
                }
                self.case = Some(case);
                self.stage = Some(Stage::Rust);
                self.suspected = None;
                self.repeating = false;
                self.case_output.clear();
            }
            Step::Stage(stage) => self.stage = Some(stage),
            Step::Values { described, .. } => self.described = described,
            Step::Launching(kernel) => self.kernel = Some(kernel),
            Step::Repeating => self.repeating = true,
            Step::Suspected(failure) => self.suspected = Some(failure),
            Step::Found(failure) => {
                self.found = Some(Found {
                    failure,
                    output: self.case_output.clone(),
                    case: self.case.clone(),
                });
            }
            Step::Compiling | Step::Compiled | Step::Swept { .. } => {}
        }
    }

    /// The failure that the worker was explaining or shrinking, if any.
    pub fn known_failure(&self) -> Option<&Failure> {
        match &self.found {
            Some(found) => Some(&found.failure),
            None => self.suspected.as_deref(),
        }
    }

    /// The case that a failure is about.
    pub fn failing_case(&self) -> Option<CaseId> {
        match &self.found {
            Some(found) => found.case.clone(),
            None => self.case.clone(),
        }
    }

    /// The output of the case that a failure is about.
    pub fn failing_output(&self) -> &Capture {
        match &self.found {
            Some(found) => &found.output,
            None => &self.case_output,
        }
    }
}

const HALF: usize = CAPTURED_BYTES / 2;

/// Output of any length, of which only the start and the end are kept.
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
