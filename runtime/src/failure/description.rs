//! A failure as plain data, and the ways in which the layers that it passes add to it.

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
    /// Whether the run has a simulator, so that no hint advises one.
    pub was_simulated: bool,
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
    /// Which of the sizes near it fail, and which pass.
    Sizes,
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
            was_simulated: false,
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

    /// Whether it is a finding with lines of the kernel.
    pub fn quotes_kernel(&self) -> bool {
        self.kind.is_finding()
            && self
                .details
                .iter()
                .any(|detail| matches!(detail, Detail::Excerpts(_)))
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

/// What went wrong, in one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Headline {
    /// Free text, for a failure whose parts no later layer looks at.
    Message(String),
    /// Some elements of a result are wrong.
    WrongElements {
        result: String,
        symptom: Symptom,
        wrong: usize,
        total: usize,
    },
    /// A kernel reached outside a buffer of `len` elements.
    OutOfBounds {
        buffer: String,
        len: usize,
        access: Access,
        indices: Indices,
    },
    /// A kernel changed these places of a tensor's buffer, which are none of its elements.
    WrittenBetween { tensor: String, indices: Indices },
    /// The body failed as the inner headline says, because a kernel read an output first.
    AfterReadingPoison(Box<Headline>),
    /// The case failed as the inner headline says, because a kernel used the gaps of this tensor.
    AfterUsingGaps(String, Box<Headline>),
    /// The case failed as the inner headline says, but only with its work-items in another order.
    InAnotherOrder(Box<Headline>),
}

impl<Text: Into<String>> From<Text> for Headline {
    fn from(message: Text) -> Self {
        Self::Message(message.into())
    }
}

/// The way in which elements of a result are wrong.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Symptom {
    /// Their values are outside the bounds.
    Value,
    /// The kernel never wrote them.
    Unwritten,
    /// The kernel wrote them, and the reference did not.
    Touched,
    /// Their values depend on what an output held before the launch.
    ReadFirst,
}

/// What a kernel did to memory that is not its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
    /// The access touched a guard page too far out for a write to leave a trace.
    Unknown,
}

/// A set of indices, cut down to what a report lists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Indices {
    /// The first and last index of each run of neighbours that is listed.
    pub runs: Vec<(i64, i64)>,
    /// How many indices there are, listed or not.
    pub count: usize,
    /// The greatest index, listed or not.
    pub last: i64,
}

impl Indices {
    /// `indices` are distinct and ascending, and there is at least one. The first `listed` runs
    /// are kept.
    pub fn new(indices: &[i64], listed: usize) -> Self {
        let mut runs = Vec::new();
        for run in indices.chunk_by(|a, b| a + 1 == *b).take(listed.max(1)) {
            runs.push((run[0], run[run.len() - 1]));
        }
        Self {
            runs,
            count: indices.len(),
            last: indices[indices.len() - 1],
        }
    }
}

/// One part of a failure's evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Detail {
    /// A paragraph that is shown as it is, such as a build log.
    Text(String),
    /// Lines of a kernel, with what happened at each.
    Excerpts(Vec<Excerpt>),
    Table(Table),
    WorstError(WorstError),
    WorkItem(WorkItem),
    Map(ErrorMap),
    /// What the failing case was given.
    Inputs(Vec<InputValues>),
}

impl<Text: AsRef<str>> From<Text> for Detail {
    fn from(paragraph: Text) -> Self {
        Self::Text(paragraph.as_ref().trim_end().to_owned())
    }
}

/// A line of a kernel that a finding involves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub file: String,
    pub line: usize,
    /// The line as the user wrote it.
    pub text: String,
    /// What happened there, which may be empty.
    pub label: String,
}

/// The first few wrong values, each with its place and its counterpart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub header: [String; 3],
    pub rows: Vec<[String; 3]>,
    /// How many rows there would be without `--max-mismatches`.
    pub total: usize,
}

impl Detail {
    pub fn table(header: [&str; 3], rows: Vec<[String; 3]>, total: usize) -> Self {
        let header = header.map(str::to_owned);
        Self::Table(Table {
            header,
            rows,
            total,
        })
    }
}

/// The element that is furthest outside its bounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorstError {
    pub error: f64,
    /// The error in full, if it is between integers.
    pub whole_error: Option<u64>,
    pub allowed: f64,
    /// The element's coordinates.
    pub at: Vec<usize>,
    /// The name and value of each bound on the result.
    pub bounds: Vec<(String, f64)>,
}

/// The work-item that has the same position in the launch as the first wrong element.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkItem {
    /// The element's coordinates.
    pub element: Vec<usize>,
    /// The work-item's global id, less the launch's offset.
    pub id: Vec<usize>,
    /// The launch's offset on each axis.
    pub offset: Vec<usize>,
    /// The launch's local size, if it has one.
    pub local: Option<Vec<usize>>,
}

/// All of a small input, or one element of a large one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputValues {
    pub name: String,
    /// The coordinates of the element, if only one is shown.
    pub at: Option<Vec<usize>>,
    /// The elements that are shown, row by row.
    pub rows: Vec<Vec<String>>,
}

/// Where the errors of a shaped result lie.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ErrorMap {
    /// The map for the HTML report.
    pub heat_map: HeatMap,
    /// The values in the same cells, if the result has two axes and a reference.
    pub pictures: Option<Pictures>,
    /// The same map in few enough cells for a terminal.
    pub coarse_rows: Vec<String>,
    /// The case that the map is of, if that is not the one that the failure is about.
    pub seen_at: Option<String>,
}

/// A map of errors as `results.json` stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeatMap {
    /// The name of the result.
    pub result: String,
    /// The shape of the result, which may have more elements than the map has cells.
    pub shape: Vec<usize>,
    /// One digit for each cell: 0 is right, and 1 to 9 grow with the error.
    pub rows: Vec<String>,
}

/// The expected and the actual values of a result, as rows of grey levels.
///
/// A cell is two hexadecimal digits, from `00` for `least` to `ff` for `greatest`. One that is not
/// finite, or was never written, is `--`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pictures {
    pub expected: Vec<String>,
    pub actual: Vec<String>,
    pub least: f64,
    pub greatest: f64,
}
