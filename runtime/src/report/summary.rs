//! The parts of the lines that end a run: notes, a table of the devices, and the tests that were
//! not simulated.

use super::results::{MetFailure, Status, TestEntry};
use crate::text::counted;
use std::collections::{BTreeMap, HashSet};

/// What each test has to say beside its verdict.
pub fn notes(tests: &[TestEntry]) -> String {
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
pub fn device_table(tests: &[TestEntry]) -> String {
    const HEADING: &str = "device";
    let mut by_device: BTreeMap<&str, Vec<&TestEntry>> = BTreeMap::new();
    let mut width = HEADING.len();
    for test in tests {
        by_device.entry(&test.device).or_default().push(test);
        width = width.max(test.device.len());
    }

    let mut text = format!("{HEADING:<width$}  passed  failed  ignored    cases\n");
    for (device, tests) in by_device {
        let passed = Status::Passed.count_in(tests.iter().copied());
        let failed = Status::Failed.count_in(tests.iter().copied());
        let ignored = Status::Ignored.count_in(tests.iter().copied());
        // The case in which a test failed has run too.
        let cases_of = |test: &&TestEntry| test.cases + u64::from(test.case.is_some());
        let cases: u64 = tests.iter().map(cases_of).sum();
        text += &format!("{device:<width$}  {passed:>6}  {failed:>6}  {ignored:>7}  {cases:>7}\n");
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

/// The tests that have run on some device and on no simulator, under their reasons. `simulators`
/// are the labels of those, and each reason names at most `listed` tests.
pub fn not_simulated(tests: &[TestEntry], simulators: &[&str], listed: usize) -> String {
    let is_simulated = |test: &&TestEntry| simulators.contains(&test.device.as_str());
    let (simulated, real): (Vec<&TestEntry>, Vec<_>) = tests.iter().partition(is_simulated);
    let run = |tests: &[&TestEntry]| -> HashSet<String> {
        tests
            .iter()
            .filter(|test| test.status != Status::Ignored)
            .map(|test| test.test.clone())
            .collect()
    };
    // A test that several simulators ignore is listed once, with the last one's reason.
    let mut missed = &run(&real) - &run(&simulated);
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for test in simulated
        .iter()
        .rev()
        .filter(|test| missed.remove(&test.test))
    {
        by_reason
            .entry(test.reason.as_deref().unwrap_or_default())
            .or_default()
            .insert(0, &test.test);
    }
    let mut text = String::new();
    for (reason, names) in by_reason {
        text += &format!(
            "not simulated ({reason}): {}",
            names[..names.len().min(listed)].join(", ")
        );
        text += &if names.len() > listed {
            format!(" and {} more\n", names.len() - listed)
        } else {
            "\n".to_owned()
        };
    }
    text
}
