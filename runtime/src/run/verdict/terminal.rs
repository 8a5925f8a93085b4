//! What is shown while tests run: their output under `--nocapture`, and progress.

use crate::limits::STREAMED_BYTES;
use crate::progress::Stage;
use crate::report::printable;
use crate::run::config::Config;
use crate::run::schedule::pool::locked;
use crate::worker::Observer;
use crate::worker::Trace;
use std::io;
use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// A test shows no progress until it has lasted this long.
const QUIET_TIME: Duration = Duration::from_secs(3);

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
    if io::stderr().is_terminal() {
        let filled = "#".repeat((done * WIDTH as u64 / total.max(1)) as usize);
        draw(&format!("[{filled:<WIDTH$}] {text}"));
    } else {
        log_now_and_then(Duration::from_secs(5), text);
    }
}

/// Writes one line at the cursor, cut at the terminal's edge, and leaves the cursor where it was.
fn draw(text: &str) {
    let _ = write!(io::stderr(), "\x1b7\x1b[?7l{text}\x1b[K\x1b[?7h\x1b8");
}

/// Writes a line, unless any thread has done so within `period`.
fn log_now_and_then(period: Duration, text: &str) {
    static LAST_LINE: Mutex<Option<Instant>> = Mutex::new(None);
    let mut last_line = locked(&LAST_LINE);
    if last_line.is_none_or(|last| last.elapsed() >= period) {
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
    started: Instant,
    /// When its progress is next to be shown.
    due: Instant,
    /// How much of a long sweep is done, in percent.
    swept: Option<u64>,
}

impl<'a> Echo<'a> {
    pub fn new(config: &'a Config, name: &'a str) -> Self {
        Self {
            config,
            name,
            unfinished_line: Vec::new(),
            passed_on: 0,
            drew_progress: false,
            started: Instant::now(),
            due: Instant::now() + QUIET_TIME,
            swept: None,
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
        self.swept = Some(done * 100 / total.max(1));
    }

    fn tick(&mut self, trace: &Trace) {
        // Several tests may be slow at once, and the terminal has one line for them.
        static DRAWN: Mutex<Option<(String, Instant)>> = Mutex::new(None);
        if Instant::now() < self.due || self.config.under_nextest {
            return;
        }
        self.due = Instant::now() + Duration::from_millis(250);
        let doing = match (trace.stage, self.swept) {
            (Some(Stage::Building), _) => "building".to_owned(),
            (_, Some(percent)) => format!("{percent}% of its inputs"),
            _ if trace.described.is_empty() => "its only case".to_owned(),
            _ => trace.described.clone(),
        };
        let text = printable(&format!(
            "{} has run for {} s: {doing}",
            self.name,
            self.started.elapsed().as_secs()
        ));
        // libtest writes its own lines over the cursor, so it gets whole lines as a log does.
        if !io::stderr().is_terminal() || self.config.under_libtest {
            // The name of a test may stand on stdout already, without its result.
            return log_now_and_then(Duration::from_secs(15), &format!("\n{text}"));
        }
        let mut drawn = locked(&DRAWN);
        if drawn
            .as_ref()
            .is_none_or(|(name, at)| name == self.name || at.elapsed() > QUIET_TIME)
        {
            *drawn = Some((self.name.to_owned(), Instant::now()));
            self.drew_progress = true;
            draw(&text);
        }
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
