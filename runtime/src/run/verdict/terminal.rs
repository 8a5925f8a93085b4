//! What is shown while tests run: their output under `--nocapture`, and progress.

use crate::limits::STREAMED_BYTES;
use crate::run::config::Config;
use crate::run::schedule::pool::locked;
use crate::worker::Observer;
use std::io;
use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Where text for people goes. A closed pipe is no reason to fail a run.
pub fn say(config: &Config, text: impl AsRef<[u8]>) {
    let _ = if config.prints_data() {
        io::stderr().write_all(text.as_ref())
    } else {
        io::stdout().write_all(text.as_ref())
    };
}

/// Draws a bar at the cursor and leaves the cursor there. A log gets a line now and then instead.
pub fn show_progress(done: u64, total: u64, text: &str) {
    const WIDTH: usize = 24;
    const BETWEEN_LINES: Duration = Duration::from_secs(5);
    // Threads share stderr, so they share the time at which it last got a line.
    static LAST_LINE: Mutex<Option<Instant>> = Mutex::new(None);
    if io::stderr().is_terminal() {
        let filled = "#".repeat((done * WIDTH as u64 / total.max(1)) as usize);
        eprint!("\x1b7\x1b[?7l[{filled:<WIDTH$}] {text}\x1b[K\x1b[?7h\x1b8");
        return;
    }
    let mut last_line = locked(&LAST_LINE);
    if last_line.is_none_or(|last| last.elapsed() >= BETWEEN_LINES) {
        *last_line = Some(Instant::now());
        let _ = writeln!(io::stderr(), "{text}");
    }
}

pub fn clear_progress() {
    if io::stderr().is_terminal() {
        eprint!("\x1b[K");
    }
}

/// Passes on whole lines of a test's output, under a heading whenever the test changes.
pub struct Echo<'a> {
    config: &'a Config,
    name: &'a str,
    unfinished_line: Vec<u8>,
    /// How many bytes the test has printed so far.
    passed_on: usize,
    drew_progress: bool,
}

impl<'a> Echo<'a> {
    pub fn new(config: &'a Config, name: &'a str) -> Self {
        Self {
            config,
            name,
            unfinished_line: Vec::new(),
            passed_on: 0,
            drew_progress: false,
        }
    }

    fn pass_on(&mut self, len: usize) {
        // Threads share the terminal, so they share the name of the test that wrote to it last.
        static SPEAKER: Mutex<String> = Mutex::new(String::new());
        let mut speaker = locked(&SPEAKER);
        if *speaker != self.name {
            self.name.clone_into(&mut speaker);
            say(self.config, format!("---- {} output ----\n", self.name));
        }
        say(self.config, self.unfinished_line.drain(..len));
    }
}

impl Observer for Echo<'_> {
    fn printed(&mut self, bytes: &[u8]) {
        if !self.config.libtest.nocapture || self.passed_on > STREAMED_BYTES {
            return;
        }
        self.passed_on += bytes.len();
        self.unfinished_line.extend_from_slice(bytes);
        if self.passed_on > STREAMED_BYTES {
            self.unfinished_line.extend(
                format!(
                    "\n[the rest is omitted: output is truncated at {} MiB]\n",
                    STREAMED_BYTES >> 20
                )
                .bytes(),
            );
        }
        if let Some(last) = self.unfinished_line.iter().rposition(|&byte| byte == b'\n') {
            self.pass_on(last + 1);
        }
    }

    fn swept(&mut self, done: u64, total: u64) {
        // A line of progress would split that of a result where both streams go to one log.
        if !io::stderr().is_terminal() {
            return;
        }
        self.drew_progress = true;
        show_progress(
            done,
            total,
            &format!("{}% {}", done * 100 / total, self.name),
        );
    }
}

impl Drop for Echo<'_> {
    fn drop(&mut self) {
        if !self.unfinished_line.is_empty() {
            self.unfinished_line.push(b'\n');
            self.pass_on(self.unfinished_line.len());
        }
        if self.drew_progress {
            clear_progress();
        }
    }
}
