//! Oclgrind's findings as a failure that names the test's buffers and the user's lines.

use super::finding::{Finding, buffer_number};
use crate::failure::{Error, Failure, Headline, Kind, Result};
use crate::session::device::OpenDevice;
use crate::session::guard::Strays;
use crate::session::memory::Memory;
use crate::session::probe::device_address;
use crate::source::ExpandedSource;

/// How many distinct findings one report shows.
const SHOWN: usize = 5;

/// Causes come before their effects: a bad read gives an uninitialised value, and a missed barrier
/// a race.
const ORDER: [Kind; 6] = [
    Kind::OutOfBounds,
    Kind::Divergence,
    Kind::Race,
    Kind::Crash,
    Kind::Sanitizer,
    Kind::Uninitialised,
];

/// Fails if there is any finding. `listed` is how many runs of indices a headline lists.
pub fn check(
    mut findings: Vec<Finding>,
    queue: &OpenDevice,
    expanded: &ExpandedSource,
    memories: &[&Memory],
    listed: usize,
) -> Result {
    findings.sort_by_key(|finding| ORDER.iter().position(|&kind| kind == finding.kind));
    let Some(first) = findings.first() else {
        return Ok(());
    };
    if first.kind == Kind::Crash {
        return Err(Error::simulator_fault(first.context.join(" ")));
    }
    let mut buffers = Vec::new();
    for &memory in memories.iter().filter(|memory| !memory.is_image()) {
        if let Some(address) = device_address(queue, memory.handle()) {
            buffers.push((address, memory));
        }
    }
    let mut failure = Failure::new(first.kind, headline(first, &buffers, listed));
    failure = failure.detail(evidence(first, expanded));
    for other in findings.iter().take(SHOWN).skip(1) {
        let headline = headline(other, &buffers, listed);
        failure = failure.detail(format!(
            "also ({}): {headline}\n{}",
            other.kind,
            evidence(other, expanded)
        ));
    }
    Err(failure.into())
}

/// `buffers` has the address of each buffer on the device.
fn headline(finding: &Finding, buffers: &[(u64, &Memory)], listed: usize) -> Headline {
    let involved = buffers
        .iter()
        .find(|(start, _)| finding.buffer() == Some(buffer_number(*start)));
    let Some(&(start, memory)) = involved.filter(|_| finding.in_global_memory) else {
        return finding.title.clone().into();
    };
    let mut offsets: Vec<i64> = finding
        .addresses
        .iter()
        .map(|address| address.wrapping_sub(start) as i64)
        .collect();
    let Some(access) = finding.access else {
        let index = offsets[0] / memory.layout.size as i64;
        return format!("{}: `{}` at index {index}", finding.title, memory.label()).into();
    };
    // A vector access can start inside the buffer, and then it strays at the end.
    let end = (memory.shape.count() * memory.layout.size) as i64;
    for offset in &mut offsets {
        if (0..end).contains(offset) {
            *offset = end;
        }
    }
    offsets.sort();
    memory.out_of_bounds(&Strays { access, offsets }, listed)
}

/// The lines of source, and the work-items, that a finding involves.
fn evidence(finding: &Finding, expanded: &ExpandedSource) -> String {
    let mut text = String::new();
    for (file, line) in &finding.places {
        text += &match expanded.quote(file, *line) {
            Some((place, source)) => format!("{place}: {}\n", source.trim()),
            None => format!("{file}:{line}:\n"),
        };
    }
    for line in &finding.context {
        text += &format!("  {line}\n");
    }
    if finding.count > 1 {
        text += &format!("  ({} times in this launch)\n", finding.count);
    }
    text
}
