//! `junit.xml`.

use super::printable::printable;
use super::results::{Report, Status, TestEntry};

fn escaped(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

fn totals(tests: &[TestEntry]) -> String {
    let count = |status| tests.iter().filter(|test| test.status == status).count();
    let seconds = tests.iter().fold(0.0, |sum, test| sum + test.seconds);
    format!(
        r#"tests="{}" failures="{}" errors="0" skipped="{}" time="{seconds:.3}""#,
        tests.len(),
        count(Status::Failed),
        count(Status::Ignored)
    )
}

fn case(test: &TestEntry) -> String {
    let text = |text: &Option<String>| escaped(text.as_deref().unwrap_or_default());
    let verdict = match test.status {
        Status::Passed => String::new(),
        Status::Ignored => format!(r#"<skipped message="{}"/>"#, text(&test.reason)),
        Status::Failed => {
            let message = text(&test.message);
            format!(
                r#"<failure type="{}" message="{}">{message}</failure>"#,
                text(&test.kind),
                message.lines().next().unwrap_or_default()
            )
        }
    };
    let note = test
        .note
        .as_ref()
        .map(|note| format!("<system-out>{}</system-out>", escaped(note)))
        .unwrap_or_default();
    format!(
        "    <testcase name=\"{}\" classname=\"{}\" time=\"{:.3}\">{verdict}{note}</testcase>\n",
        escaped(&test.name),
        escaped(&test.suite),
        test.seconds
    )
}

pub fn render(results: &Report) -> String {
    let suite = |tests: &[TestEntry]| {
        format!(
            "  <testsuite name=\"{}\" {}>\n{}  </testsuite>\n",
            escaped(&tests[0].suite),
            totals(tests),
            tests.iter().map(case).collect::<String>()
        )
    };
    let suites: String = results
        .tests
        .chunk_by(|a, b| a.suite == b.suite)
        .map(suite)
        .collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n{suites}</testsuites>\n",
        totals(&results.tests)
    )
}
