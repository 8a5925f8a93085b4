//! A device's own findings as a failure that names the test's buffers and the user's lines.

use super::Session;
use super::context::OpenDevice;
use super::guard::Strays;
use super::memory::Memory;
use crate::backend::Finding;
use crate::data::{Layout, Leaf};
use crate::failure::{Detail, Excerpt, Hint};
use crate::failure::{Error, Failure, Headline, Kind, Result};
use crate::source::ExpandedSource;
use std::ops::Range;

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

impl Session {
    /// Fails if a kernel has left an uninitialised value in these elements of a result. Padding may
    /// hold any.
    pub fn check_defined(&self, memory: &Memory, elements: Range<usize>) -> Result {
        let Layout { size, leaves, .. } = memory.layout;
        let matters = |at: usize| {
            let holds_it = |leaf: &Leaf| {
                (leaf.offset..leaf.offset + leaf.scalar.size()).contains(&(at % size))
            };
            elements.contains(&(at / size))
                && leaves.iter().any(|leaf| leaf.compared && holds_it(leaf))
        };
        let undefined = memory
            .raw()
            .first_undefined(&matters)
            .filter(|_| !self.allows(Kind::Uninitialised));
        let (Some((at, finding)), Some((program, _))) =
            (undefined, self.used.borrow().last().cloned())
        else {
            return Ok(());
        };
        let headline = format!(
            "{}: `{}` at index {}",
            finding.title,
            memory.label(),
            at / size
        );
        Err(explain(&finding, headline.into(), &program.source.expanded).into())
    }

    /// Fails with what the device has found since it was last asked.
    pub(super) fn check_findings(
        &self,
        device: &OpenDevice,
        expanded: &ExpandedSource,
        memories: &[&Memory],
    ) -> Result {
        if !device.info.capabilities.finds_undefined_behaviour {
            return Ok(());
        }
        if device.info.capabilities.misjudges_pixels
            && memories.iter().any(|memory| memory.is_image())
        {
            self.allow(Kind::Uninitialised);
        }
        let buffers: Vec<&Memory> = memories
            .iter()
            .copied()
            .filter(|memory| !memory.is_image())
            .collect();
        let mut findings = device
            .raw
            .take_findings(&Vec::from_iter(buffers.iter().map(|buffer| buffer.raw())));
        findings.retain(|finding| !self.allows(finding.kind));
        findings.sort_by_key(|finding| ORDER.iter().position(|&kind| kind == finding.kind));
        let Some(first) = findings.first() else {
            return Ok(());
        };
        if first.kind == Kind::Crash {
            return Err(Error::simulator_fault(first.context.join(" ")));
        }
        let listed = self.policy.listed;
        let mut others = String::new();
        for other in findings.iter().take(SHOWN).skip(1) {
            let places = excerpts(other, expanded)
                .into_iter()
                .map(|excerpt| format!("{}:{}", excerpt.file, excerpt.line));
            let mut places: Vec<String> = places.collect();
            places.dedup();
            others += &format!(
                "also ({}) at {}: {}\n",
                other.kind,
                places.join(" and "),
                headline(other, &buffers, listed)
            );
        }
        Err(explain(first, headline(first, &buffers, listed), expanded)
            .detail(others)
            .into())
    }
}

/// `listed` is how many runs of indices it lists.
fn headline(finding: &Finding, buffers: &[&Memory], listed: usize) -> Headline {
    let Some((position, mut offsets)) = finding.buffer.clone() else {
        return finding.title.clone().into();
    };
    let memory = buffers[position];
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

/// The failure with the finding's lines of source, its work-items and its remedy.
fn explain(finding: &Finding, headline: Headline, expanded: &ExpandedSource) -> Failure {
    let mut failure = Failure::new(finding.kind, headline);
    if !finding.places.is_empty() {
        failure = failure.detail(Detail::Excerpts(excerpts(finding, expanded)));
    }
    let mut notes = finding.context.clone();
    if finding.count > 1 {
        notes.push(format!("it happens {} times in this launch", finding.count));
    }
    failure
        .hints
        .extend(finding.advice.clone().map(Hint::Advice));
    if finding.kind == Kind::Race {
        failure = failure.hint(
            "if the race is harmless, say why with `allow(kind = \"race\", reason = \"..\")`",
        );
    }
    failure.detail(notes.join("\n"))
}

fn excerpts(finding: &Finding, expanded: &ExpandedSource) -> Vec<Excerpt> {
    let excerpt = |(file, line, label): &(String, usize, String)| {
        expanded.excerpt(file, *line, label.clone())
    };
    finding.places.iter().map(excerpt).collect()
}
