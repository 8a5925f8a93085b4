//! `junit.xml`: the results in the form that CI servers read.
//!
//! `quick-junit` would add `chrono`, `uuid` and `quick-xml` to every user's build, for five
//! escapes.

use super::escape::printable;
use super::results::{Status, TestEntry};

/// The whole file, for tests that are sorted by suite.
pub fn document(tests: &[TestEntry]) -> String {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += &format!("<testsuites {}>\n", totals(tests));
    for suite in tests.chunk_by(|a, b| a.suite == b.suite) {
        let name = escape(&suite[0].suite);
        // Jenkins' schema allows the count of skipped tests here, and not on `<testsuites>`.
        let skipped = Status::Ignored.count_in(suite);
        xml += &format!(
            "  <testsuite name=\"{name}\" skipped=\"{skipped}\" {}>\n",
            totals(suite)
        );
        xml.extend(suite.iter().map(|test| testcase(test, &name)));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn totals(tests: &[TestEntry]) -> String {
    let count = tests.len();
    let failures = Status::Failed.count_in(tests);
    let seconds = tests.iter().fold(0.0, |sum, test| sum + test.seconds);
    format!(r#"tests="{count}" failures="{failures}" errors="0" time="{seconds:.3}""#)
}

/// `suite` is the escaped name of the test's suite.
fn testcase(test: &TestEntry, suite: &str) -> String {
    let mut children = match test.status {
        Status::Passed => String::new(),
        Status::Failed => failure(test),
        Status::Ignored => skipped(test),
    };
    if let Some(note) = &test.note {
        children += &format!("<system-out>{}</system-out>", escape(note));
    }
    format!(
        "    <testcase name=\"{}\" classname=\"{suite}\" time=\"{:.3}\">{children}</testcase>\n",
        escape(&test.name),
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
