//! The evidence under a failure's headline.

use serde::{Deserialize, Serialize};

/// One part of a failure's evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Detail {
    /// A paragraph that is shown as it is, such as a build log.
    Text(String),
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
    /// The work-item's global id.
    pub id: Vec<usize>,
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

/// Two hexadecimal digits for each cell, from `00` for `least` to `ff` for `greatest`. A cell that
/// is not finite, or was never written, is `--`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pictures {
    pub expected: Vec<String>,
    pub actual: Vec<String>,
    pub least: f64,
    pub greatest: f64,
}
