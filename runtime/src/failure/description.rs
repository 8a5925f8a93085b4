//! A failure as plain data, and the ways in which the layers that it passes add to it.

use super::detail::{Detail, ErrorMap};
use super::headline::{Headline, Symptom};
use super::hint::{Clue, Hint, nearest};
use super::kind::Kind;
use serde::{Deserialize, Serialize};

/// Everything that is known about why one test failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Kind,
    pub headline: Headline,
    /// The labelled lines under the headline, in the order in which they became known.
    pub facts: Vec<(Label, String)>,
    pub details: Vec<Detail>,
    pub hints: Vec<Hint>,
    /// Whether it unwound out of the body, which is what `#[should_panic]` accepts.
    pub panicked: bool,
    /// Whether the run had `--sanitize`, so that no hint advises it.
    pub ran_with_sanitizer: bool,
    /// Whether it lies in the test and not in a kernel, although its kind could be either.
    in_test: bool,
}

/// What a labelled line of a failure is about.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Label {
    /// The kernel, its source and the sizes of its launch.
    Kernel,
    /// The values of the case.
    Case,
    /// The layouts of its tensors.
    Layout,
    /// The place in the test's Rust code.
    At,
    /// The build options and defines.
    Options,
    /// The snapshot or the devices that gave the expected result.
    Against,
    /// The device that failed, if that is not the test's own.
    Device,
    /// The devices that are selected.
    Devices,
    /// The file that registers a broken driver.
    Driver,
    /// The folder that `--export` has written.
    Export,
}

impl Failure {
    pub fn new(kind: Kind, headline: impl Into<Headline>) -> Self {
        Self {
            kind,
            headline: headline.into(),
            facts: Vec::new(),
            details: Vec::new(),
            hints: Vec::new(),
            panicked: false,
            ran_with_sanitizer: false,
            in_test: false,
        }
    }

    pub fn setup(headline: impl Into<Headline>) -> Self {
        Self::new(Kind::Setup, headline)
    }

    /// Marks the failure as a mistake in the test.
    pub fn in_test(mut self) -> Self {
        self.in_test = true;
        self
    }

    /// Whether it says nothing about the kernel, because the test itself is wrong.
    pub fn is_mistake_in_test(&self) -> bool {
        self.in_test || matches!(self.kind, Kind::Setup | Kind::Signature | Kind::Vacuous)
    }

    /// Adds a labelled line, unless a deeper layer has already given that label.
    pub fn fact(mut self, label: Label, text: impl Into<String>) -> Self {
        if self.facts.iter().all(|(known, _)| *known != label) {
            self.facts.push((label, text.into()));
        }
        self
    }

    /// Adds evidence. Empty text is left out.
    pub fn detail(mut self, detail: impl Into<Detail>) -> Self {
        match detail.into() {
            Detail::Text(text) if text.is_empty() => {}
            detail => self.details.push(detail),
        }
        self
    }

    pub fn hint(mut self, hint: impl Into<Hint>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// Suggests the one of `known` that `unknown` is most likely a slip for.
    pub fn suggest<'a>(self, unknown: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(unknown, known) {
            Some(name) => self.hint(Hint::DidYouMean(name.to_owned())),
            None => self,
        }
    }

    /// The patterns that were found among the wrong elements.
    pub fn clues(&self) -> impl Iterator<Item = &Clue> {
        self.hints.iter().filter_map(|hint| match hint {
            Hint::Clue { clue, .. } => Some(clue),
            _ => None,
        })
    }

    /// Drops the clues that `keep` rejects, and leaves the other hints.
    pub fn retain_clues(&mut self, keep: impl Fn(&Clue) -> bool) {
        self.hints.retain(|hint| match hint {
            Hint::Clue { clue, .. } => keep(clue),
            _ => true,
        });
    }

    /// The last map of errors, which is of the largest case.
    pub fn map(&self) -> Option<&ErrorMap> {
        self.details.iter().rev().find_map(|detail| match detail {
            Detail::Map(map) => Some(map),
            _ => None,
        })
    }

    /// The same failure, now that it is known to come from what lies between a tensor's elements.
    pub fn caused_by_gaps(mut self, tensor: &str) -> Self {
        self.kind = Kind::Mismatch;
        if self.hints.contains(&Hint::ReadFirst) {
            self.headline = "a result changes with it".into();
        }
        self.hints
            .retain(|hint| !matches!(hint, Hint::ReadFirst | Hint::Clue { .. }));
        self.details
            .retain(|detail| !matches!(detail, Detail::WorstError(_)));
        self.headline = Headline::AfterUsingGaps(tensor.to_owned(), Box::new(self.headline));
        self.hint(format!(
            "check how the kernel finds an element of `{tensor}` from its offset and strides"
        ))
    }

    /// The same failure, now that it is known to need another order of work-items.
    pub fn caused_by_order(mut self) -> Self {
        if matches!(self.kind, Kind::Mismatch | Kind::Unwritten | Kind::Panic) {
            self.kind = Kind::Race;
        }
        self.headline = Headline::InAnotherOrder(Box::new(self.headline));
        self.hint(Hint::OtherOrder)
    }

    /// The same failure, now that its cause is known to be an output that was read first.
    pub fn caused_by_poison(mut self) -> Self {
        self.kind = Kind::Unwritten;
        match &mut self.headline {
            Headline::WrongElements { symptom, .. } if !self.panicked => {
                *symptom = Symptom::ReadFirst;
                // The size of an error that comes from poison means nothing.
                self.details
                    .retain(|detail| !matches!(detail, Detail::WorstError(_)));
                self.retain_clues(|clue| !clue.is_about_values());
            }
            _ => {
                self.headline = Headline::AfterReadingPoison(Box::new(self.headline));
                self.retain_clues(|_| false);
            }
        }
        self.hint(Hint::ReadFirst)
    }
}
