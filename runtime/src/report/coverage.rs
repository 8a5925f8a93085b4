//! Coverage as text for a terminal, and as a tracefile for `genhtml`.

use super::escape::printable;
use super::results::TestEntry;
use crate::coverage::{FileCoverage, Share, SourceTexts, merged};
use std::fmt::{self, Display, Write};
use std::slice;

impl Display for Share {
    /// The percentage is rounded down, so that only everything is 100%.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} of {} ({}%)",
            self.run,
            self.total,
            100 * self.run / self.total.max(1)
        )
    }
}

/// The counts of all the tests, added up.
pub fn of_tests(tests: &[TestEntry]) -> Vec<FileCoverage> {
    merged(tests.iter().flat_map(|test| &test.coverage))
}

/// Each file's shares, and each of its lines that never ran.
pub fn listing(files: &[FileCoverage], sources: &SourceTexts) -> String {
    let mut text = String::new();
    for file in files {
        let (name, only) = (&file.file, slice::from_ref(file));
        let _ = write!(text, "{name}: lines run: {}", Share::of_lines(only));
        if !file.branches.is_empty() {
            let _ = write!(text, "; branches taken: {}", Share::of_branches(only));
        }
        text.push('\n');
        let source: Vec<&str> = sources
            .get(&file.hash)
            .map_or(Vec::new(), |text| text.lines().collect());
        for line in file.unrun_lines() {
            let _ = writeln!(
                text,
                "    never ran: {name}:{line}: {}",
                source.get(line - 1).unwrap_or(&"").trim()
            );
        }
        let one_way: Vec<String> = file.one_way_lines().map(|line| line.to_string()).collect();
        if !one_way.is_empty() {
            let plural = if one_way.len() == 1 { "" } else { "s" };
            let _ = writeln!(
                text,
                "    a branch always went the same way on line{plural} {}",
                one_way.join(", ")
            );
        }
    }
    printable(&text)
}

/// The tracefile. Inline text is left out, because `genhtml` must open each file.
pub fn lcov(files: &[FileCoverage]) -> String {
    let mut text = String::new();
    for file in files {
        let Some(path) = &file.path else { continue };
        let _ = writeln!(text, "TN:\nSF:{}", path.replace('\n', "\\n"));
        for (line, branches) in &file.branches {
            for (block, went) in branches.iter().enumerate() {
                for (way, count) in went.iter().enumerate() {
                    let count = if *went == [0; 2] {
                        "-".to_owned()
                    } else {
                        count.to_string()
                    };
                    let _ = writeln!(text, "BRDA:{line},{block},{way},{count}");
                }
            }
        }
        let (lines, branches) = (
            Share::of_lines(slice::from_ref(file)),
            Share::of_branches(slice::from_ref(file)),
        );
        let _ = writeln!(text, "BRF:{}\nBRH:{}", branches.total, branches.run);
        for (line, count) in &file.lines {
            let _ = writeln!(text, "DA:{line},{count}");
        }
        let _ = writeln!(text, "LF:{}\nLH:{}\nend_of_record", lines.total, lines.run);
    }
    text
}
