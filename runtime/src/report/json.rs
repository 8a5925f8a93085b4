//! `results.json` as parts: its start, one line for each test, and its end.

use super::results::{Report, TestEntry};

/// What ends the file, whose last field is the list of tests.
const END: &str = "]}";

/// The room for a test's `seconds`, so that its line keeps its length when it is run again.
const SECONDS_WIDTH: usize = 9;

/// `head` is the report without its tests.
pub fn parts(head: &Report, tests: &[TestEntry]) -> Vec<String> {
    let mut start = serde_json::to_string(head).expect("a report is plain data");
    start.truncate(start.len() - END.len());
    let mut parts = vec![start];
    for (position, test) in tests.iter().enumerate() {
        parts.push(line(test, position));
    }
    parts.push(format!("\n{END}\n"));
    parts
}

/// The part of the test at this position, with what separates it from the one before.
pub fn line(test: &TestEntry, position: usize) -> String {
    let separator = if position == 0 { "\n" } else { ",\n" };
    let json = serde_json::to_string(test).expect("entries are plain data");
    let seconds = serde_json::to_string(&test.seconds).expect("it is a number");
    let room = SECONDS_WIDTH.saturating_sub(seconds.len());
    format!("{separator}{json}{:room$}", "")
}

/// Reads what [`line()`] gave.
pub fn parse_line(line: &[u8]) -> serde_json::Result<TestEntry> {
    serde_json::from_slice(line.strip_prefix(b",").unwrap_or(line))
}
