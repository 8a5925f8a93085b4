//! The tables that rank the variants of each function by their times.

use super::results::{Status, TestEntry};
use crate::execute::Timing;
use crate::text::{duration, short};
use std::collections::BTreeMap;

/// A table for each function and device, with the fastest variant first.
pub fn time_tables(tests: &[TestEntry]) -> String {
    let mut groups: BTreeMap<(&str, &str), Vec<(&TestEntry, &Timing)>> = BTreeMap::new();
    for test in tests {
        if let Some(timing) = &test.timing {
            groups
                .entry((&timing.function, &test.device))
                .or_default()
                .push((test, timing));
        }
    }
    let mut text = String::new();
    for ((function, device), mut variants) in groups {
        variants.sort_by(|(_, a), (_, b)| a.kernel.median.total_cmp(&b.kernel.median));
        let case = &variants[0].1.case;
        let shares_case = variants.iter().all(|(_, timing)| timing.case == *case);
        text += &format!("{function} on {device}");
        if shares_case {
            text += &format!(" ({case})");
        }
        let mut rows = vec![["variant", "median", "spread", "GB/s", ""].map(str::to_owned)];
        for (test, timing) in variants {
            rows.push(row(test, timing, shares_case));
        }
        text += &format!("\n{}\n", aligned(&rows));
    }
    text
}

fn row(test: &TestEntry, timing: &Timing, shares_case: bool) -> [String; 5] {
    let times = &timing.kernel;
    let variant = test.test.strip_prefix(&format!("{}::", timing.function));
    let mut remarks = Vec::new();
    if !shares_case {
        remarks.push(timing.case.clone());
    }
    if let Some(against) = &timing.against {
        remarks.push(format!(
            "{}x as fast as `against`, which takes {}",
            short(against.median / times.median),
            duration(against.median)
        ));
    }
    if test.status == Status::Failed {
        remarks.push("slower than the baseline".to_owned());
    }
    [
        variant.unwrap_or(&test.test).to_owned(),
        duration(times.median),
        format!("{:.1}%", 100.0 * times.spread / times.median),
        short(times.bytes as f64 / times.median / 1e9),
        remarks.join("; "),
    ]
}

fn aligned(rows: &[[String; 5]]) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let [first, second, third, fourth] = [0, 1, 2, 3].map(width);
    let mut text = String::new();
    for [variant, median, spread, rate, remarks] in rows {
        let line = format!(
            "  {variant:<first$}  {median:>second$}  {spread:>third$}  {rate:>fourth$}  {remarks}"
        );
        text += line.trim_end();
        text.push('\n');
    }
    text
}
