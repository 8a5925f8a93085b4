//! A result with several axes as pictures: where it is wrong, what it should be, and what it is.

use super::comparison::Place;
use super::evidence::Evidence;
use crate::data::Array;
use crate::failure::{ErrorMap, HeatMap, Pictures, Symptom};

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
