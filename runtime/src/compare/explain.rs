//! A wrong array as a failure: how many elements, which, by how much, and where.

use super::arrays::{Comparison, Place};
use super::bounds::Rule;
use super::clues::find_clues;
use crate::data::{Array, Number, Shape};
use crate::failure::{
    Detail, ErrorMap, Failure, Headline, HeatMap, Kind, Pictures, Symptom, WorkItem, WorstError,
};
use crate::geometry::Grid;

/// The failure for a result that has wrong elements.
pub fn explain(evidence: &Evidence) -> Failure {
    let kind = match evidence.symptom {
        Symptom::Value | Symptom::Touched => Kind::Mismatch,
        Symptom::Unwritten | Symptom::ReadFirst => Kind::Unwritten,
    };
    let headline = Headline::WrongElements {
        result: evidence.name.to_owned(),
        symptom: evidence.symptom,
        wrong: evidence.comparison.wrong.len(),
        total: evidence.got.len(),
    };
    let mut failure = Failure::new(kind, headline).detail(listing(evidence));
    if let Some(worst) = worst_error(evidence) {
        failure = failure.detail(Detail::WorstError(worst));
    }
    if let Some(overall) = evidence.comparison.overall {
        failure = failure.detail(overall.to_string());
    }
    // The rest is about where the wrong elements lie, which means nothing if order is free.
    if evidence.rule.tolerance.unordered {
        return failure;
    }
    if let Some(item) = work_item(evidence) {
        failure = failure.detail(Detail::WorkItem(item));
    }
    // A map of one cell would say no more than the headline.
    if evidence.got.shape.rank > 1 && evidence.got.len() > 1 {
        failure = failure.detail(Detail::Map(error_map(evidence)));
    }
    for clue in find_clues(evidence) {
        failure = failure.hint(clue);
    }
    failure
}

/// An output with unwritten places, where there is no reference to show beside them.
pub fn explain_unwritten(
    name: &str,
    got: &Array,
    places: &[Place],
    grid: Option<Grid>,
    listed: usize,
) -> Failure {
    let evidence = Evidence {
        name,
        got,
        expected: None,
        rule: &Rule::default(),
        comparison: &Comparison::of_places(places.to_vec()),
        symptom: Symptom::Unwritten,
        grid,
        inputs: &[],
        listed,
    };
    explain(&evidence)
}

/// One scalar as a report shows it. Under `bits`, values that look equal need their encodings. So
/// does a large unsigned integer, which is likely a hash or a mask.
pub fn show_place(array: &Array, place: Place, rule: &Rule) -> String {
    let leaf = &array.layout.leaves[place.leaf];
    let bits = array.bits(place.index, leaf);
    let value = leaf.scalar.show(bits);
    let is_bit_pattern = !leaf.scalar.is_signed() && bits >= 1 << 16;
    if !is_bit_pattern && !leaf.tolerance.unwrap_or(rule.tolerance).bits {
        return value;
    }
    let width = 2 * leaf.scalar.size() + 2;
    format!("{value} ({bits:#0width$x})")
}

/// The table of the first wrong elements.
fn listing(evidence: &Evidence) -> Detail {
    let Evidence {
        got,
        rule,
        comparison,
        symptom,
        ..
    } = *evidence;
    let total = comparison.wrong.len();
    let listed = &comparison.wrong[..total.min(evidence.listed)];
    let mut rows = Vec::new();
    if let Some(expected) = evidence.expected
        && !comparison.missing.is_empty()
    {
        for (place, &missing) in listed.iter().zip(&comparison.missing) {
            rows.push([
                place.index.to_string(),
                expected.show(missing),
                got.show(place.index),
            ]);
        }
        return Detail::table(["index", "missing", "unexpected"], rows, total);
    }
    for &place in listed {
        let expected = match evidence.expected {
            _ if symptom == Symptom::Touched => "left alone".to_owned(),
            Some(expected) => show_place(expected, place, rule),
            None => "a value".to_owned(),
        };
        let actual = match symptom {
            Symptom::Unwritten => "never written".to_owned(),
            _ => show_place(got, place, rule),
        };
        rows.push([place_name(evidence, place), expected, actual]);
    }
    Detail::table(["index", "expected", "got"], rows, total)
}

/// `7` for an element that is one scalar, and `out[7].x` for a part of one.
fn place_name(evidence: &Evidence, place: Place) -> String {
    let at = evidence.got.shape.locate(place.index);
    let path = &evidence.got.layout.leaves[place.leaf].path;
    if path.is_empty() {
        return at.to_string();
    }
    format!("{}{:?}{path}", evidence.name, at.as_slice())
}

fn worst_error(evidence: &Evidence) -> Option<WorstError> {
    // Under `nmse` alone, an element has no bound to be near.
    let worst = evidence
        .comparison
        .worst
        .filter(|worst| worst.allowed.is_finite())?;
    let mut whole_error = None;
    let place = Place {
        index: worst.index,
        leaf: 0,
    };
    if let Some(expected) = evidence.expected
        && expected.layout.leaves.len() == 1
        && let (Number::Int(got), Number::Int(expected)) =
            (place.number(evidence.got), place.number(expected))
    {
        whole_error = u64::try_from(got.abs_diff(expected)).ok();
    }
    Some(WorstError {
        error: worst.error,
        whole_error,
        allowed: worst.allowed,
        at: evidence.got.shape.locate(worst.index).as_slice().to_vec(),
        bounds: evidence
            .comparison
            .worst
            .map_or(evidence.rule.tolerance, |worst| {
                evidence.rule.tolerance_at(worst.index)
            })
            .named_bounds(),
    })
}

/// The work-item at the first wrong element, if the result has one element for each work-item.
fn work_item(evidence: &Evidence) -> Option<WorkItem> {
    let grid = evidence.grid?;
    let shape = evidence.got.shape;
    let index = evidence.comparison.wrong.first()?.index;
    let id = if grid.requested.reversed().as_slice() == shape.as_slice() {
        shape.locate(index).reversed()
    } else if grid.requested.as_slice() == [shape.count()] {
        Shape::line(index)
    } else {
        return None;
    };
    Some(WorkItem {
        element: shape.locate(index).as_slice().to_vec(),
        id: id.as_slice().to_vec(),
        offset: grid.offset[..id.rank].to_vec(),
        local: grid.local.map(|local| local.as_slice().to_vec()),
    })
}

/// What an explanation and its clues are drawn from.
pub struct Evidence<'a> {
    /// The name of the result.
    pub name: &'a str,
    pub got: &'a Array,
    /// The reference's result, if there is a reference.
    pub expected: Option<&'a Array>,
    pub rule: &'a Rule<'a>,
    pub comparison: &'a Comparison,
    pub symptom: Symptom,
    /// The launch that wrote the result, if that is known.
    pub grid: Option<Grid>,
    /// The buffers that the kernel was given, with their names.
    pub inputs: &'a [(&'a str, &'a Array)],
    /// How many wrong elements to list.
    pub listed: usize,
}

/// The most rows and columns of a map in the HTML report, and in a terminal.
const FINE_MAP: [usize; 2] = [96, 96];
const COARSE_MAP: [usize; 2] = [12, 48];

pub fn error_map(evidence: &Evidence) -> ErrorMap {
    ErrorMap {
        heat_map: HeatMap {
            result: evidence.name.to_owned(),
            shape: evidence.got.shape.as_slice().to_vec(),
            rows: cells(evidence, FINE_MAP),
        },
        pictures: pictures(evidence),
        coarse_rows: cells(evidence, COARSE_MAP),
        seen_at: None,
    }
}

/// The result shrunk to at most this many rows and columns, each cell a digit for its worst error.
/// The slices of a 3-D result are stacked.
fn cells(evidence: &Evidence, [most_rows, most_columns]: [usize; 2]) -> Vec<String> {
    let columns = evidence.got.shape.reversed().sizes[0];
    let rows = evidence.got.len() / columns;
    let height = rows.min(most_rows);
    let width = columns.min(most_columns);

    let wrong = &evidence.comparison.wrong;
    let errors: Vec<f64> = wrong
        .iter()
        .map(|&place| error_at(evidence, place))
        .collect();
    let worst = errors
        .iter()
        .copied()
        .filter(|error| error.is_finite())
        .fold(0.0, f64::max);
    let mut cells = vec![vec!['0'; width]; height];
    for (place, error) in wrong.iter().zip(errors) {
        // An error that is not finite gets the highest level, because `min` discards NaN.
        let level = (8.0 * error / worst).min(8.0) as u8;
        let row = place.index / columns * height / rows;
        let column = place.index % columns * width / columns;
        cells[row][column] = cells[row][column].max(char::from(b'1' + level));
    }
    cells.into_iter().map(String::from_iter).collect()
}

/// The distance from the expected value, or NaN if the symptom is not a wrong value.
fn error_at(evidence: &Evidence, place: Place) -> f64 {
    match evidence.expected {
        Some(expected) if evidence.symptom == Symptom::Value => {
            (place.number(evidence.got).to_f64() - place.number(expected).to_f64()).abs()
        }
        _ => f64::NAN,
    }
}

/// Each cell shows one scalar: a wrong one if it covers any, and else its first.
fn pictures(evidence: &Evidence) -> Option<Pictures> {
    let expected = evidence.expected?;
    let &[rows, columns] = evidence.got.shape.as_slice() else {
        return None;
    };
    let (height, width) = (rows.min(FINE_MAP[0]), columns.min(FINE_MAP[1]));
    let wrong = &evidence.comparison.wrong;
    let leaf = wrong.first()?.leaf;
    let mut shown = Vec::with_capacity(height * width);
    for cell in 0..height * width {
        let index = (cell / width * rows).div_ceil(height) * columns
            + (cell % width * columns).div_ceil(width);
        shown.push((Place { index, leaf }, false));
    }
    for &place in wrong {
        shown[place.index / columns * height / rows * width
            + place.index % columns * width / columns] = (place, true);
    }
    // The scale is that of the expected values, so that one wild value does not flatten the rest.
    let values = shown
        .iter()
        .map(|(place, _)| place.number(expected).to_f64())
        .filter(|value| value.is_finite());
    let least = values.clone().reduce(f64::min)?;
    let greatest = values.reduce(f64::max)?;
    let draw = |array: &Array, lacks_wrong: bool| {
        let mut lines = vec![String::new(); height];
        for (cell, &(place, is_wrong)) in shown.iter().enumerate() {
            let value = place.number(array).to_f64();
            lines[cell / width] += &if value.is_finite() && !(is_wrong && lacks_wrong) {
                format!(
                    "{:02x}",
                    (255.0 * ((value / 2.0 - least / 2.0) / (greatest / 2.0 - least / 2.0))) as u8
                )
            } else {
                "--".to_owned()
            };
        }
        lines
    };
    Some(Pictures {
        expected: draw(expected, evidence.symptom == Symptom::Touched),
        actual: draw(evidence.got, evidence.symptom == Symptom::Unwritten),
        least,
        greatest,
    })
}
