//! Patterns among wrong elements. Each clue is given only when chance would rarely explain it.

use super::Place;
use super::arrays::Comparer;
use super::bounds::ulp_size;
use super::explain::Evidence;
use crate::data::{Array, Flushing};
use crate::failure::{Clue, Symptom, ValueClass};

/// Fewer elements than this show no pattern.
const ENOUGH: usize = 8;
/// A pattern counts if chance would give it less often than this.
const SIGNIFICANCE: f64 = 0.002;

/// A guess at the scale or the variety of a result looks at no more than this many of its values.
const MOST_SEEN: usize = 1 << 16;

/// The clues that the wrong elements give. There must be at least one such element.
pub fn find_clues(evidence: &Evidence) -> Vec<Clue> {
    let wrong: Vec<usize> = evidence
        .comparison
        .wrong
        .iter()
        .map(|place| place.index)
        .collect();
    let mut clues = Vec::new();
    clues.extend(too_few_work_items(evidence, &wrong));
    clues.extend(in_values(evidence, &wrong).or_else(|| in_positions(evidence, &wrong)));
    clues
}

/// A relation between the wrong values and the expected ones.
fn in_values(evidence: &Evidence, wrong: &[usize]) -> Option<Clue> {
    let expected = evidence
        .expected
        .filter(|_| evidence.symptom == Symptom::Value)?;
    let comparer = Comparer::new(evidence.got, expected, evidence.rule, Flushing::NONE);
    if let Some(clue) = just_outside(evidence, &comparer) {
        return Some(clue);
    }
    if evidence.got.len() < ENOUGH {
        return None;
    }
    shifted(&comparer, wrong)
        .or_else(|| transposed(&comparer, wrong))
        .or_else(|| scaled(&comparer, wrong))
}

/// Something that the positions of the wrong elements have in common.
fn in_positions(evidence: &Evidence, wrong: &[usize]) -> Option<Clue> {
    if evidence.got.len() < ENOUGH {
        return None;
    }
    border(evidence, wrong)
        .or_else(|| partial_groups(evidence, wrong))
        .or_else(|| tail(evidence, wrong))
        .or_else(|| input_class(evidence, wrong))
}

/// Whether `wrong` elements would rarely all fall within `class` of `len` by chance.
fn is_unlikely(class: usize, len: usize, wrong: usize) -> bool {
    (class as f64 / len as f64).powf(wrong as f64) < SIGNIFICANCE
}

fn too_few_work_items(evidence: &Evidence, wrong: &[usize]) -> Option<Clue> {
    let work_items = evidence.grid?.global.count();
    let elements = evidence.got.len();
    let exactly_the_rest = wrong[0] == work_items && wrong.len() == elements - work_items;
    exactly_the_rest.then_some(Clue::TooFewWorkItems {
        work_items,
        elements,
    })
}

fn tail(evidence: &Evidence, wrong: &[usize]) -> Option<Clue> {
    /// In a shorter result, a lone wrong element is too often the last by chance.
    const ENOUGH_FOR_ONE: usize = 32;
    let len = evidence.got.len();
    let span = len - wrong[0];
    // A quarter of the tail may be right by luck.
    if wrong.last() != Some(&(len - 1)) || 4 * wrong.len() < 3 * span {
        return None;
    }
    if let Some(grid) = evidence.grid
        && let Some(local) = grid.local
        && grid.requested.as_slice() == [len]
        && span == len % local.count()
        && span < len
    {
        return Some(Clue::PartialGroup {
            used: span,
            size: local.count(),
        });
    }
    if span == 1 && len < ENOUGH_FOR_ONE {
        return None;
    }
    (4 * span <= len).then_some(Clue::Tail(span))
}

fn border(evidence: &Evidence, wrong: &[usize]) -> Option<Clue> {
    const DEEPEST: usize = 3;
    let &[rows, columns] = evidence.got.shape.as_slice() else {
        return None;
    };
    let mut depth = 0;
    for index in wrong {
        let row = index / columns;
        let column = index % columns;
        let from_edge = row
            .min(rows - 1 - row)
            .min(column)
            .min(columns - 1 - column);
        depth = depth.max(from_edge + 1);
    }
    let all = rows * columns;
    let inside = rows.saturating_sub(2 * depth) * columns.saturating_sub(2 * depth);
    let is_border = depth <= DEEPEST && inside > 0 && is_unlikely(all - inside, all, wrong.len());
    is_border.then_some(Clue::Border(depth))
}

fn partial_groups(evidence: &Evidence, wrong: &[usize]) -> Option<Clue> {
    let &[rows, columns] = evidence.got.shape.as_slice() else {
        return None;
    };
    let grid = evidence
        .grid
        .filter(|grid| grid.requested.as_slice() == [columns, rows])?;
    let [group_width, group_height, _] = grid.local?.sizes;
    let whole_rows = rows / group_height * group_height;
    let whole_columns = columns / group_width * group_width;
    for index in wrong {
        if index / columns < whole_rows && index % columns < whole_columns {
            return None;
        }
    }
    let all = rows * columns;
    is_unlikely(all - whole_rows * whole_columns, all, wrong.len()).then_some(Clue::PartialGroups)
}

/// Whether the values differ enough for a rearrangement to be told from a coincidence.
fn is_varied(array: &Array, indices: impl Iterator<Item = usize>) -> bool {
    const DISTINCT: usize = 4;

    let mut seen = Vec::new();
    for index in indices.take(MOST_SEEN) {
        if !seen.contains(&array.element(index)) {
            seen.push(array.element(index));
        }
        if seen.len() == DISTINCT {
            return true;
        }
    }
    false
}

fn shifted(comparer: &Comparer, wrong: &[usize]) -> Option<Clue> {
    const FURTHEST: usize = 4096;
    let len = comparer.got.len();
    if 2 * wrong.len() < len {
        return None;
    }
    for by in 1..=(len / 3).min(FURTHEST) {
        if (by..len).all(|i| comparer.agree(i, i - by)) && is_varied(comparer.got, by..len) {
            return Some(Clue::Shifted(-(by as isize)));
        }
        if (by..len).all(|i| comparer.agree(i - by, i)) && is_varied(comparer.expected, by..len) {
            return Some(Clue::Shifted(by as isize));
        }
    }
    None
}

fn transposed(comparer: &Comparer, wrong: &[usize]) -> Option<Clue> {
    if !is_varied(comparer.expected, wrong.iter().copied()) {
        return None;
    }
    let len = comparer.got.len();
    let mut row_counts = Vec::new();
    if let &[rows, columns] = comparer.got.shape.as_slice() {
        row_counts.extend([rows, columns]);
    } else {
        for rows in (2..=len.isqrt()).filter(|&rows| len.is_multiple_of(rows)) {
            row_counts.extend([rows, len / rows]);
        }
    }
    for rows in row_counts {
        let columns = len / rows;
        if (0..len).all(|i| comparer.agree(i % columns * rows + i / columns, i)) {
            return Some(Clue::Transposed { rows, columns });
        }
    }
    None
}

fn scaled(comparer: &Comparer, wrong: &[usize]) -> Option<Clue> {
    if !is_varied(comparer.expected, wrong.iter().copied()) {
        return None;
    }
    let (got, largest) = comparer
        .pairs()
        .take(MOST_SEEN)
        .max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
    let factor = got / largest;
    let is_distinct = factor.is_normal() && (factor - 1.0).abs() > 2e-4;
    if !is_distinct {
        return None;
    }
    for (got, expected) in comparer.pairs() {
        let allowed = 1e-4 * got.abs() + 1e-6 * (factor * largest).abs();
        let fits = (got - factor * expected).abs() <= allowed;
        if !fits {
            return None;
        }
    }
    // Five digits hide the rounding of the two values that gave the factor.
    Some(Clue::Scaled(format!("{factor:.4e}").parse().ok()?))
}

fn input_class(evidence: &Evidence, wrong: &[usize]) -> Option<Clue> {
    let len = evidence.got.len();
    if wrong.len() == len {
        return None;
    }
    let mut inputs = evidence.inputs.to_vec();
    inputs.retain(|(_, input)| input.len() == len);
    let explains = |is_member: &dyn Fn(usize) -> bool| {
        wrong.iter().all(|&index| is_member(index))
            && is_unlikely(
                (0..len).filter(|&index| is_member(index)).count(),
                len,
                wrong.len(),
            )
    };
    for class in ValueClass::ALL {
        for (name, input) in &inputs {
            if explains(&|index| holds(input, index, class)) {
                return Some(Clue::InputIs(Some((*name).to_owned()), class));
            }
        }
        if explains(&|index| inputs.iter().any(|(_, input)| holds(input, index, class))) {
            return Some(Clue::InputIs(None, class));
        }
    }
    None
}

fn holds(input: &Array, index: usize, class: ValueClass) -> bool {
    let mut leaves = input.layout.leaves.iter();
    leaves.any(|leaf| class.contains(input.number(index, leaf).to_f64()))
}

/// The bounds that would pass, if the errors are small enough to be rounding.
fn just_outside(evidence: &Evidence, comparer: &Comparer) -> Option<Clue> {
    /// An exact comparison that fails by this many ULPs of the largest value may be rounding.
    const ROUNDING_ULPS: f64 = 8.0;
    /// So may an error of this many times the tolerance.
    const MOST_EXCESS: f64 = 5.0;
    /// From this magnitude on, the suggested bound is in ULPs.
    const LARGE: f64 = 16.0;

    // No bound on one element says how far one on the whole is missed.
    let tolerance = evidence.rule.tolerance;
    let worst = evidence
        .comparison
        .worst
        .filter(|_| tolerance.nmse.or(tolerance.outliers).is_none())?;
    let leaves = &evidence.got.layout.leaves;
    let plain_floats = leaves
        .iter()
        .all(|leaf| leaf.scalar.is_float() && leaf.tolerance.is_none());
    if !plain_floats {
        return None;
    }
    let mut passing = tolerance.named_bounds();
    // No absolute bound suits values that are far above 1, whose last place is itself large.
    let ulps = |place: &Place| {
        let (got, expected) = (
            place.number(evidence.got).to_f64(),
            place.number(comparer.expected).to_f64(),
        );
        if expected.abs() >= LARGE {
            (got - expected).abs() / ulp_size(leaves[0].scalar, expected)
        } else {
            f64::NAN
        }
    };
    let ulps: Vec<f64> = evidence
        .comparison
        .wrong
        .iter()
        .take(MOST_SEEN)
        .map(ulps)
        .collect();
    if tolerance.rel.or(tolerance.ulp).is_none() && ulps.iter().all(|&ulps| ulps <= ROUNDING_ULPS) {
        passing.push((
            "ulp".to_owned(),
            ulps.into_iter().fold(1.0, f64::max).ceil(),
        ));
    } else if tolerance.is_exact() {
        let magnitudes = comparer
            .pairs()
            .take(MOST_SEEN)
            .map(|(_, expected)| expected.abs());
        let largest = magnitudes
            .filter(|magnitude| magnitude.is_finite())
            .fold(0.0, f64::max);
        if worst.error > ROUNDING_ULPS * ulp_size(leaves[0].scalar, largest) {
            return None;
        }
        passing = vec![("abs".to_owned(), round_up(worst.error))];
    } else {
        let excess = worst.error / worst.allowed;
        if excess > MOST_EXCESS || excess.is_nan() {
            return None;
        }
        passing.retain(|(_, bound)| *bound > 0.0);
        for (_, bound) in &mut passing {
            *bound = round_up(*bound * excess);
        }
    }
    // No bound bridges a finite value and one that is not.
    comparer
        .pairs()
        .all(|(got, expected)| got.is_finite() == expected.is_finite())
        .then_some(Clue::JustOutside(passing))
}

/// The next number above `bound` that is 1, 2 or 5 times a power of ten.
fn round_up(bound: f64) -> f64 {
    let decade = 10f64.powf(bound.log10().floor());
    for step in [1.0, 2.0, 5.0, 10.0] {
        if step * decade >= bound * 1.001 {
            return step * decade;
        }
    }
    20.0 * decade
}
