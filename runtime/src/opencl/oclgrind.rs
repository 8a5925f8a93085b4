//! Oclgrind's findings. They change no return code, so its log is read after every launch.

use super::{Context, Memory, probe};
use crate::failure::{Failure, Kind, Result};
use crate::source::Assembly;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};

pub const LOG_VARIABLE: &str = "OCLGRIND_LOG";

/// Oclgrind's addresses hold a buffer's number above this many bits of offset.
const OFFSET_BITS: u32 = if usize::BITS == 64 { 48 } else { 24 };
/// Distinct findings in one report, and addresses kept for each.
const SHOWN: usize = 5;
const ADDRESSES: usize = 1 << 16;

/// One mistake in the source, however many work-items made it.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub kind: Kind,
    /// The first line, less its address.
    pub title: String,
    /// File and line of each access involved.
    pub places: Vec<(String, usize)>,
    /// Who was involved the first time, in Oclgrind's words.
    pub context: Vec<String>,
    pub addresses: Vec<u64>,
    pub count: usize,
}

impl Finding {
    fn begin(line: &str) -> Self {
        let (title, address) = line.split_once(" address 0x").unwrap_or((line, ""));
        let lower = title.to_lowercase();
        let kind = match () {
            () if lower.contains("fatal error") => Kind::Crash,
            () if lower.contains("data race") => Kind::Race,
            () if lower.contains("divergence") => Kind::Divergence,
            () if lower.contains("uninitialized") => Kind::Uninitialised,
            () if lower.contains("exceeds static array size") => Kind::OutOfBounds,
            () if lower.starts_with("invalid read of") || lower.starts_with("invalid write of") => {
                Kind::OutOfBounds
            }
            () => Kind::Sanitizer,
        };
        let addresses = Vec::from_iter(u64::from_str_radix(address.trim(), 16).ok());
        Self {
            kind,
            title: title.to_owned(),
            places: Vec::new(),
            context: Vec::new(),
            addresses,
            count: 1,
        }
    }

    fn extend(&mut self, line: &str) {
        let place = || {
            let (number, rest) = line.strip_prefix("\tAt line ")?.split_once(' ')?;
            Some((
                rest.split_once("of ")?.1.strip_suffix(':')?.to_owned(),
                number.parse().ok()?,
            ))
        };
        // The instruction and the quoted source are indented further.
        let is_code =
            line.starts_with("\t ") || line.starts_with("\tKernel:") || line.trim().is_empty();
        match place() {
            Some(place) if !self.places.contains(&place) => self.places.push(place),
            None if !is_code && self.context.len() < 6 => self
                .context
                .push(line.split_whitespace().collect::<Vec<_>>().join(" ")),
            _ => {}
        }
    }
}

/// The distinct findings of a log, in the order of their first appearance.
pub fn parse(lines: impl Iterator<Item = String>) -> Vec<Finding> {
    fn merge(findings: &mut Vec<Finding>, finding: Option<Finding>) {
        let Some(mut finding) = finding else { return };
        finding.places.sort();
        let repeats = |known: &&mut Finding| {
            known.kind == finding.kind
                && known.places == finding.places
                && (known.kind != Kind::OutOfBounds
                    || known.title.get(..12) == finding.title.get(..12)
                        && known.addresses.first().map(buffer_number)
                            == finding.addresses.first().map(buffer_number))
        };
        match findings.iter_mut().find(repeats) {
            Some(known) => {
                known.count += 1;
                known.addresses.extend(
                    finding
                        .addresses
                        .iter()
                        .take(ADDRESSES - known.addresses.len()),
                );
            }
            None => findings.push(finding),
        }
    }
    let (mut findings, mut current) = (Vec::new(), None::<Finding>);
    for line in lines {
        if !line.is_empty() && !line.starts_with(char::is_whitespace) {
            merge(&mut findings, current.replace(Finding::begin(&line)));
        } else if let Some(finding) = &mut current {
            finding.extend(&line);
        }
    }
    merge(&mut findings, current);
    findings
}

/// An index below zero borrows from the buffer's number, so the nearest number is meant.
fn buffer_number(address: &u64) -> u64 {
    address.wrapping_add(1 << (OFFSET_BITS - 1)) >> OFFSET_BITS
}

pub fn gave_up(why: &str) -> Failure {
    Failure::new(
        Kind::Crash,
        format!("Oclgrind itself failed, which is not a finding about the kernel: {why}"),
    )
    .hint("if the other devices pass, add `skip(on = \"oclgrind\", reason = \"..\")`")
}

pub struct Log(BufReader<File>);

impl Log {
    /// Call after the context is created, which is when Oclgrind opens the file.
    pub fn open() -> Result<Self> {
        let path = std::env::var_os(LOG_VARIABLE).unwrap_or_default();
        let file = File::options().read(true).write(true).open(&path);
        let file = file.map_err(|error| {
            Failure::setup(format!(
                "cannot open Oclgrind's log {}: {error}",
                path.display()
            ))
        })?;
        // Without a name, it cannot be left behind.
        let _ = fs::remove_file(&path);
        Ok(Self(BufReader::new(file)))
    }

    /// Fails with what the last launch added to the log.
    pub fn check(
        &mut self,
        context: &Context,
        assembly: &Assembly,
        memories: &[&Memory],
    ) -> Result {
        let lines = (&mut self.0)
            .split(b'\n')
            .map_while(Result::ok)
            .map(|line| String::from_utf8_lossy(&line).into_owned());
        let mut findings = parse(lines);
        if !findings.is_empty() {
            // Both ends keep their offsets, so this frees the space and loses nothing.
            let _ = self.0.get_ref().set_len(0);
        }
        // Oclgrind takes some pixels for uninitialised, and then everything computed from them.
        if memories.iter().any(|memory| memory.is_image()) {
            context
                .policy
                .borrow_mut()
                .allowed
                .push(Kind::Uninitialised);
        }
        findings.retain(|finding| !context.policy.borrow().allowed.contains(&finding.kind));
        // Causes before their effects: a bad read gives an uninitialised value, a missed barrier races.
        let order = [
            Kind::OutOfBounds,
            Kind::Divergence,
            Kind::Race,
            Kind::Crash,
            Kind::Sanitizer,
            Kind::Uninitialised,
        ];
        findings.sort_by_key(|finding| order.iter().position(|&kind| kind == finding.kind));
        let Some(first) = findings.first() else {
            return Ok(());
        };
        if first.kind == Kind::Crash {
            return Err(gave_up(&format!("{} {}", first.title, first.context.join(" "))).into());
        }

        let bases: Vec<_> = memories
            .iter()
            .filter(|memory| !memory.is_image())
            .filter_map(|memory| Some((probe::device_address(context, memory.handle())?, *memory)))
            .collect();
        let summary = |finding: &Finding| {
            let global = finding
                .addresses
                .first()
                .filter(|_| finding.title.contains("global memory"));
            let Some(&(base, memory)) = global.and_then(|address| {
                bases
                    .iter()
                    .find(|(base, _)| buffer_number(base) == buffer_number(address))
            }) else {
                return finding.title.clone();
            };
            let mut offsets: Vec<i64> = finding
                .addresses
                .iter()
                .map(|address| address.wrapping_sub(base) as i64)
                .collect();
            if finding.kind != Kind::OutOfBounds {
                return format!(
                    "{}: `{}` at index {}",
                    finding.title,
                    memory.name.borrow(),
                    offsets[0] / memory.layout.size as i64
                );
            }
            // A vector access can start inside the buffer.
            let end = (memory.shape.count() * memory.layout.size) as i64;
            offsets
                .iter_mut()
                .filter(|offset| (0..end).contains(*offset))
                .for_each(|offset| *offset = end);
            offsets.sort_unstable();
            memory
                .out_of_bounds(
                    if finding.title.starts_with("Invalid read") {
                        crate::failure::Access::Read
                    } else {
                        crate::failure::Access::Write
                    },
                    &offsets,
                )
                .headline
                .to_string()
        };
        let mut failure = Failure::new(first.kind, summary(first));
        for (position, finding) in findings.iter().take(SHOWN).enumerate() {
            let mut lines = Vec::from_iter(
                (position > 0).then(|| format!("also ({}): {}", finding.kind, summary(finding))),
            );
            for (file, line) in &finding.places {
                let (place, text) = assembly
                    .quote(file, *line)
                    .unwrap_or_else(|| (format!("{file}:{line}"), ""));
                lines.push(format!("{place}: {}", text.trim()));
            }
            lines.extend(finding.context.iter().map(|line| format!("  {line}")));
            lines.extend(
                (finding.count > 1).then(|| format!("  ({} times in this launch)", finding.count)),
            );
            failure = failure.detail(lines.join("\n"));
        }
        Err(failure.into())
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
