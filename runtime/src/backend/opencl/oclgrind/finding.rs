//! Oclgrind's log as typed findings.

use crate::backend::Finding;
use crate::failure::{Access, Kind};

/// Oclgrind's addresses hold a buffer's number above this many bits of offset.
const OFFSET_BITS: u32 = if usize::BITS == 64 { 48 } else { 24 };
/// The most addresses, and lines about work-items, that are kept for one finding.
const KEPT_ADDRESSES: usize = 1 << 16;
const KEPT_CONTEXT: usize = 6;

/// One mistake in the source, however many work-items made it.
#[derive(Debug, PartialEq)]
pub struct LogEntry {
    pub kind: Kind,
    /// The first line, less its address.
    pub title: String,
    /// The access, if the finding is an invalid one.
    pub access: Option<Access>,
    /// Whether the addresses are in a buffer, and not in local or private memory.
    pub in_global_memory: bool,
    /// The file and line of each access involved.
    pub places: Vec<(String, usize)>,
    /// Who was involved the first time, in Oclgrind's words.
    pub context: Vec<String>,
    pub addresses: Vec<u64>,
    /// How often it was reported.
    pub count: usize,
}

impl LogEntry {
    fn from_first_line(line: &str) -> Self {
        let (title, address) = line.split_once(" address 0x").unwrap_or((line, ""));
        let lower = title.to_lowercase();
        let access = if lower.starts_with("invalid read of") {
            Some(Access::Read)
        } else if lower.starts_with("invalid write of") {
            Some(Access::Write)
        } else {
            None
        };
        Self {
            kind: if access.is_some() {
                Kind::OutOfBounds
            } else {
                kind_of(&lower)
            },
            title: title.to_owned(),
            access,
            in_global_memory: lower.contains("global memory"),
            places: Vec::new(),
            context: Vec::new(),
            addresses: Vec::from_iter(u64::from_str_radix(address.trim(), 16).ok()),
            count: 1,
        }
    }

    fn add_line(&mut self, line: &str) {
        if let Some(place) = place(line) {
            if !self.places.contains(&place) {
                self.places.push(place);
                self.places.sort();
            }
            return;
        }
        // The instruction and the quoted source are indented further.
        let is_code = line.starts_with("\t ") || line.starts_with("\tKernel:");
        let words: Vec<&str> = line.split_whitespace().collect();
        if !is_code && !words.is_empty() && self.context.len() < KEPT_CONTEXT {
            self.context.push(words.join(" "));
        }
    }

    /// The number of the buffer that the first address lies in or near.
    pub fn buffer(&self) -> Option<u64> {
        self.addresses
            .first()
            .map(|&address| buffer_number(address))
    }

    /// `starts` has the address of each buffer on the device, where that is known.
    pub fn into_finding(self, starts: &[Option<u64>]) -> Finding {
        let involved = |(position, start): (usize, &Option<u64>)| {
            let start = start.filter(|&start| {
                self.in_global_memory && self.buffer() == Some(buffer_number(start))
            })?;
            Some((
                position,
                self.addresses
                    .iter()
                    .map(|address| address.wrapping_sub(start) as i64)
                    .collect(),
            ))
        };
        Finding {
            buffer: starts.iter().enumerate().find_map(involved),
            kind: self.kind,
            title: self.title,
            access: self.access,
            places: self
                .places
                .into_iter()
                .map(|(file, line)| (file, line, String::new()))
                .collect(),
            advice: None,
            context: self.context,
            count: self.count,
        }
    }

    fn is_same_mistake(&self, other: &Self) -> bool {
        if self.kind != other.kind || self.places != other.places {
            return false;
        }
        // One line can stray from several buffers.
        self.kind != Kind::OutOfBounds
            || (self.access == other.access && self.buffer() == other.buffer())
    }
}

/// `title` is in lower case.
fn kind_of(title: &str) -> Kind {
    const PHRASES: [(&str, Kind); 5] = [
        ("fatal error", Kind::Crash),
        ("data race", Kind::Race),
        ("divergence", Kind::Divergence),
        ("uninitialized", Kind::Uninitialised),
        ("exceeds static array size", Kind::OutOfBounds),
    ];
    for (phrase, kind) in PHRASES {
        if title.contains(phrase) {
            return kind;
        }
    }
    Kind::Sanitizer
}

/// Reads `At line 7 (column 3) of FILE:`.
fn place(line: &str) -> Option<(String, usize)> {
    let (number, rest) = line.strip_prefix("\tAt line ")?.split_once(' ')?;
    let (_, file) = rest.strip_suffix(':')?.split_once("of ")?;
    Some((file.to_owned(), number.parse().ok()?))
}

/// An index below zero borrows from the buffer's number, so the nearest number is meant.
pub fn buffer_number(address: u64) -> u64 {
    address.wrapping_add(1 << (OFFSET_BITS - 1)) >> OFFSET_BITS
}

/// The distinct findings of a log, in the order of their first appearance.
pub fn parse(lines: impl Iterator<Item = String>) -> Vec<LogEntry> {
    let mut findings = Vec::new();
    let mut current: Option<LogEntry> = None;
    for line in lines {
        if line.starts_with(|c: char| !c.is_whitespace()) {
            if let Some(finished) = current.replace(LogEntry::from_first_line(&line)) {
                merge(&mut findings, finished);
            }
        } else if let Some(finding) = &mut current {
            finding.add_line(&line);
        }
    }
    if let Some(finished) = current {
        merge(&mut findings, finished);
    }
    findings
}

fn merge(findings: &mut Vec<LogEntry>, finding: LogEntry) {
    let Some(known) = findings
        .iter_mut()
        .find(|known| known.is_same_mistake(&finding))
    else {
        return findings.push(finding);
    };
    known.count += 1;
    if known.addresses.len() < KEPT_ADDRESSES {
        known.addresses.extend(finding.addresses);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const TITLES: [(&str, Kind); 4] = [
        (
            "Invalid write of size 4 at global memory address 0x1000000000104",
            Kind::OutOfBounds,
        ),
        (
            "Read-write data race at local memory address 0x1000000000000",
            Kind::Race,
        ),
        ("Work-group divergence detected (barrier)", Kind::Divergence),
        ("Unaligned address", Kind::Sanitizer),
    ];

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn each_mistake_is_found_once_and_counted(reports in prop::collection::vec((0..4usize, 1..4usize), 0..30), file in "[a-z /.]{1,9}") {
            let report = |&(title, line): &(usize, usize)| {
                format!("\n{}\n\tKernel: k\n\tEntity: Global(1,0,0)\n\t  store i32 0\n\tAt line {line} (column 3) of {file}:\n\t  y[i] = 0;\n\t\n", TITLES[title].0)
            };
            let findings = parse(reports.iter().map(report).collect::<String>().lines().map(str::to_owned));
            prop_assert_eq!(findings.iter().map(|finding| finding.count).sum::<usize>(), reports.len());
            for finding in findings {
                let is_it = |&&(title, line): &&(usize, usize)| TITLES[title].1 == finding.kind && finding.places == [(file.clone(), line)];
                prop_assert_eq!(finding.count, reports.iter().filter(is_it).count());
            }
        }

        #[test]
        fn no_line_is_lost_or_fatal(lines in prop::collection::vec("(\t(At line )?)?[^\n]{0,20}", 0..9)) {
            let titles = lines.iter().filter(|line| line.starts_with(|c: char| !c.is_whitespace())).count();
            prop_assert_eq!(parse(lines.into_iter()).iter().map(|finding| finding.count).sum::<usize>(), titles);
        }
    }
}
