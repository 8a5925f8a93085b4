//! `junit.xml`: the results in the form that CI servers read.

use super::printable::printable;
use super::results::{Status, TestEntry};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The totals of each suite, by its name.
pub type Suites = BTreeMap<String, Totals>;

/// What some tests add up to.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Totals {
    pub tests: i32,
    failures: i32,
    skipped: i32,
    /// A whole number, so that counting a test out leaves no trace of it.
    microseconds: i128,
}

impl Totals {
    /// Counts a test in with `times = 1`, and out again with -1.
    pub fn count(&mut self, test: &TestEntry, times: i32) {
        self.tests += times;
        self.failures += times * i32::from(test.status == Status::Failed);
        self.skipped += times * i32::from(test.status == Status::Ignored);
        self.microseconds += i128::from(times) * i128::from((test.seconds * 1e6).round() as i64);
    }

    fn attributes(&self) -> String {
        let Self {
            tests, failures, ..
        } = self;
        let seconds = self.microseconds as f64 / 1e6;
        format!(r#"tests="{tests}" failures="{failures}" errors="0" time="{seconds:.3}""#)
    }
}

/// The parts of the whole file: its start, then for each suite its start, a [`testcase`] for each of
/// its tests and its end, and last the file's end. `tests` are sorted by suite.
pub fn parts(suites: &Suites, tests: &[TestEntry]) -> Vec<String> {
    let mut parts = vec![start(suites)];
    for tests in tests.chunk_by(|a, b| a.suite == b.suite) {
        let suite = &tests[0].suite;
        parts.push(suite_start(suite, &suites[suite]));
        parts.extend(tests.iter().map(testcase));
        parts.push("  </testsuite>\n".to_owned());
    }
    parts.push("</testsuites>\n".to_owned());
    parts
}

/// The positions among the [`parts`] of a suite's start, and of the test in it that has `position`
/// among all tests.
pub fn positions(suites: &Suites, suite: &str, position: usize) -> (usize, usize) {
    let mut earlier_suites = 0;
    let mut earlier_tests = 0;
    for (_, totals) in suites.iter().take_while(|(name, _)| *name != suite) {
        earlier_suites += 1;
        earlier_tests += totals.tests as usize;
    }
    let other_parts = 1 + 2 * earlier_suites;
    (other_parts + earlier_tests, other_parts + 1 + position)
}

pub fn start(suites: &Suites) -> String {
    let mut all = Totals::default();
    for suite in suites.values() {
        all.tests += suite.tests;
        all.failures += suite.failures;
        all.microseconds += suite.microseconds;
    }
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n",
        all.attributes()
    )
}

pub fn suite_start(name: &str, totals: &Totals) -> String {
    // Jenkins' schema allows the count of skipped tests here, and not on `<testsuites>`.
    format!(
        "  <testsuite name=\"{}\" skipped=\"{}\" {}>\n",
        escape(name),
        totals.skipped,
        totals.attributes()
    )
}

pub fn testcase(test: &TestEntry) -> String {
    let mut children = match test.status {
        Status::Passed => String::new(),
        Status::Failed => failure(test),
        Status::Ignored => skipped(test),
    };
    if let Some(note) = &test.note {
        children += &format!("<system-out>{}</system-out>", escape(note));
    }
    format!(
        "    <testcase name=\"{}\" classname=\"{}\" time=\"{:.3}\">{children}</testcase>\n",
        escape(&test.name),
        escape(&test.suite),
        test.seconds
    )
}

fn failure(test: &TestEntry) -> String {
    let kind = escape(test.kind.as_deref().unwrap_or_default());
    let message = test.message.as_deref().unwrap_or_default();
    let headline = escape(message.lines().next().unwrap_or_default());
    let message = escape(message);
    format!(r#"<failure type="{kind}" message="{headline}">{message}</failure>"#)
}

fn skipped(test: &TestEntry) -> String {
    let reason = escape(test.reason.as_deref().unwrap_or_default());
    format!(r#"<skipped message="{reason}"/>"#)
}

/// Text on one line that is safe both in an element and in an attribute.
fn escape(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\n', "&#10;")
}
