//! The lines that end a run: measurements, and a table of the devices.

use super::results::{MetFailure, Status, TestEntry};
use crate::text::counted;
use std::collections::BTreeMap;

/// Each test's note, and then the table if it is wanted. A seed is shown only under a table.
pub fn summary(tests: &[TestEntry], seed: Option<u64>, with_table: bool) -> String {
    let mut text = notes(tests);
    if !with_table || tests.is_empty() {
        return text;
    }
    text += &device_table(tests);
    if let Some(seed) = seed {
        text += &format!("seed {seed}\n");
    }
    text.push('\n');
    text
}

fn notes(tests: &[TestEntry]) -> String {
    let mut text = String::new();
    for test in tests {
        if let Some(note) = &test.note {
            text += &format!("{}: {note}\n", test.name);
        }
        if let Some(MetFailure { kind, reason }) = &test.known_failure {
            let reason = reason.as_deref().unwrap_or("no reason is given");
            text += &format!("{}: known failure ({kind}): {reason}\n", test.name);
        }
    }
    if !text.is_empty() {
        text.push('\n');
    }
    text
}

/// A row of counts for each device, above its reasons for ignoring tests.
fn device_table(tests: &[TestEntry]) -> String {
    const HEADING: &str = "device";
    let mut by_device: BTreeMap<&str, Vec<&TestEntry>> = BTreeMap::new();
    let mut width = HEADING.len();
    for test in tests {
        by_device.entry(&test.device).or_default().push(test);
        width = width.max(test.device.len());
    }

    let mut text = format!("{HEADING:<width$}  passed  failed  ignored\n");
    for (device, tests) in by_device {
        let passed = Status::Passed.count_in(tests.iter().copied());
        let failed = Status::Failed.count_in(tests.iter().copied());
        let ignored = Status::Ignored.count_in(tests.iter().copied());
        text += &format!("{device:<width$}  {passed:>6}  {failed:>6}  {ignored:>7}\n");
        let known = tests
            .iter()
            .filter(|test| test.known_failure.is_some())
            .count();
        if known > 0 {
            text += &format!(
                "    {} among those that passed\n",
                counted(known, "known failure")
            );
        }
        text += &ignore_reasons(&tests);
    }
    text
}

/// A line for each reason, with the number of tests that give it.
fn ignore_reasons(tests: &[&TestEntry]) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for test in tests {
        if let Some(reason) = &test.reason {
            *counts.entry(reason).or_default() += 1;
        }
    }
    let mut text = String::new();
    for (reason, count) in counts {
        let reason = if reason.is_empty() {
            "#[ignore]"
        } else {
            reason
        };
        text += &format!("    {count} x {reason}\n");
    }
    text
}
