//! A wrong array as a failure: how many elements, which, by how much, and where.

use super::bounds::Rule;
use super::clues::find_clues;
use super::comparison::{Comparison, Place};
use super::evidence::Evidence;
use super::maps::error_map;
use crate::data::{Array, Number, Shape};
use crate::failure::{Detail, Failure, Headline, Kind, Symptom, WorkItem, WorstError};
use crate::geometry::Grid;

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
        bounds: evidence.rule.tolerance.named_bounds(),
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
        local: grid.local.map(|local| local.as_slice().to_vec()),
    })
}
