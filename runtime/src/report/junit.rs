//! `junit.xml`: the results in the form that CI servers read.

use super::printable::printable;
use super::results::{Report, Status, TestEntry};

/// The whole file. The report's tests must be sorted by suite.
pub fn render(report: &Report) -> String {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += &format!("<testsuites {}>\n", totals(&report.tests));
    for tests in report.tests.chunk_by(|a, b| a.suite == b.suite) {
        xml += &testsuite(tests);
    }
    xml += "</testsuites>\n";
    xml
}

fn testsuite(tests: &[TestEntry]) -> String {
    let name = escape(&tests[0].suite);
    // Jenkins' schema allows this count here, and not on `<testsuites>`.
    let skipped = tests
        .iter()
        .filter(|test| test.status == Status::Ignored)
        .count();
    let mut xml = format!(
        "  <testsuite name=\"{name}\" skipped=\"{skipped}\" {}>\n",
        totals(tests)
    );
    for test in tests {
        xml += &testcase(test);
    }
    xml += "  </testsuite>\n";
    xml
}

/// The attributes that sum up some tests.
fn totals(tests: &[TestEntry]) -> String {
    let mut failures = 0;
    let mut seconds = 0.0;
    for test in tests {
        failures += usize::from(test.status == Status::Failed);
        seconds += test.seconds;
    }
    format!(
        r#"tests="{}" failures="{failures}" errors="0"  time="{seconds:.3}""#,
        tests.len()
    )
}

fn testcase(test: &TestEntry) -> String {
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
    let message = escape(test.message.as_deref().unwrap_or_default());
    let headline = message.lines().next().unwrap_or_default();
    format!(r#"<failure type="{kind}" message="{headline}">{message}</failure>"#)
}

fn skipped(test: &TestEntry) -> String {
    let reason = escape(test.reason.as_deref().unwrap_or_default());
    format!(r#"<skipped message="{reason}"/>"#)
}

/// Text that is safe both in an element and in an attribute.
fn escape(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
