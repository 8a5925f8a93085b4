//! `junit.xml`: the results in the form that CI servers read.

use super::printable::printable;
use super::results::{Status, TestEntry};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const TESTCASE: &str = "    <testcase ";

/// What some tests add up to.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Totals {
    tests: i32,
    failures: i32,
    skipped: i32,
    seconds: f64,
}

impl Totals {
    /// Counts a test in with `times = 1`, and out again with -1.
    pub fn count(&mut self, test: &TestEntry, times: i32) {
        self.tests += times;
        self.failures += times * i32::from(test.status == Status::Failed);
        self.skipped += times * i32::from(test.status == Status::Ignored);
        self.seconds += f64::from(times) * test.seconds;
    }

    fn attributes(&self) -> String {
        let Self {
            tests, failures, ..
        } = self;
        let seconds = self.seconds.max(0.0);
        format!(r#"tests="{tests}" failures="{failures}" errors="0" time="{seconds:.3}""#)
    }
}

/// The whole file, from the totals of each suite and the lines of [`testcase`] in the same order.
pub fn render<'a>(
    suites: &BTreeMap<String, Totals>,
    mut testcases: impl Iterator<Item = &'a str>,
) -> String {
    let mut all = Totals::default();
    for suite in suites.values() {
        all.tests += suite.tests;
        all.failures += suite.failures;
        all.seconds += suite.seconds;
    }
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += &format!("<testsuites {}>\n", all.attributes());
    for (name, suite) in suites.iter().filter(|(_, suite)| suite.tests > 0) {
        // Jenkins' schema allows the count of skipped tests here, and not on `<testsuites>`.
        xml += &format!(
            "  <testsuite name=\"{}\" skipped=\"{}\" {}>\n",
            escape(name),
            suite.skipped,
            suite.attributes()
        );
        for testcase in testcases.by_ref().take(suite.tests as usize) {
            xml += testcase;
            xml.push('\n');
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

pub fn is_testcase(line: &str) -> bool {
    line.starts_with(TESTCASE)
}

/// One line, without its end.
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
        "{TESTCASE}name=\"{}\" classname=\"{}\" time=\"{:.3}\">{children}</testcase>",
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
