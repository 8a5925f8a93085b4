//! The bounds on a whole array, `outliers` and `nmse`, which come after those on its elements.

use super::comparison::{Comparison, Margin, Overall, Place};
use crate::data::{Array, Flushing, Tolerance};

pub fn apply_overall_bounds(
    comparison: &mut Comparison,
    got: &Array,
    expected: &Array,
    tolerance: &Tolerance,
    flushing: Flushing,
) {
    if tolerance.outliers.is_some() && !comparison.wrong.is_empty() {
        excuse_outliers(
            comparison,
            got,
            expected,
            tolerance.outliers_among(got.len()),
        );
    }
    if let Some(allowed) = tolerance.nmse
        && comparison.wrong.is_empty()
    {
        check_nmse(comparison, got, expected, allowed, flushing);
    }
}

fn excuse_outliers(comparison: &mut Comparison, got: &Array, expected: &Array, allowed: usize) {
    if comparison.wrong.len() > allowed {
        comparison.overall = Some(Overall::Outliers { allowed });
        return;
    }
    let mut not_finite = Vec::new();
    for (nth, &Place { index, .. }) in comparison.wrong.iter().enumerate() {
        let counterpart = comparison.missing.get(nth).copied().unwrap_or(index);
        for leaf in (0..got.layout.leaves.len()).filter(|&leaf| got.layout.leaves[leaf].compared) {
            let place = Place { index, leaf };
            let wanted = Place {
                index: counterpart,
                leaf,
            }
            .number(expected)
            .to_f64();
            // A wider reference may round to an infinity.
            let is_finite = got.layout.leaves[leaf].scalar.round(wanted).is_finite();
            if is_finite && !place.number(got).to_f64().is_finite() {
                not_finite.push(place);
            }
        }
    }
    *comparison = Comparison::of_places(not_finite);
    if !comparison.wrong.is_empty() {
        comparison.overall = Some(Overall::NotFinite);
    }
}

fn check_nmse(
    comparison: &mut Comparison,
    got: &Array,
    expected: &Array,
    allowed: f64,
    flushing: Flushing,
) {
    // The terms are scaled by the largest, so that the squares of doubles cannot overflow.
    let mut scale = f64::MIN_POSITIVE;
    for_each_finite(got, expected, flushing, &mut |_, _, wanted| {
        scale = scale.max(wanted.abs())
    });
    let (mut errors, mut values, mut count) = (0.0, 0.0, 0.0);
    let mut largest = (0.0, 0);
    for_each_finite(got, expected, flushing, &mut |place, error, wanted| {
        errors += (error / scale) * (error / scale);
        values += (wanted / scale) * (wanted / scale);
        count += 1.0;
        if error > largest.0 {
            largest = (error, place.index);
        }
    });
    let found = errors / values;
    if errors == 0.0 {
        return;
    }
    if errors <= allowed * values {
        return Margin {
            index: largest.1,
            error: found,
            allowed,
        }
        .keep_worst(&mut comparison.worst);
    }
    let typical = (allowed * values / count).sqrt() * scale;
    let mut wrong = Vec::new();
    // The errors may be too large beside the expected values for their scaled squares to be finite.
    let mut error_norm = 0.0f64;
    for_each_finite(got, expected, flushing, &mut |place, error, wanted| {
        error_norm = error_norm.hypot(error);
        // No kernel can come nearer to a wider reference than by rounding it.
        let is_nearest =
            place.number(got).to_f64() == got.layout.leaves[place.leaf].scalar.round(wanted);
        if error > typical && !is_nearest {
            wrong.push(place);
        }
    });
    if !wrong.is_empty() {
        *comparison = Comparison::of_places(wrong);
        comparison.overall = Some(Overall::Nmse {
            found,
            allowed,
            typical,
            rms_error: error_norm / count.sqrt(),
        });
    }
}

/// Calls `visit` with the place, the error and the expected value of each scalar in the sums. Any
/// that is not finite has been judged as an element.
fn for_each_finite(
    got: &Array,
    expected: &Array,
    flushing: Flushing,
    visit: &mut dyn FnMut(Place, f64, f64),
) {
    let leaves = &got.layout.leaves;
    for index in 0..got.len() {
        for (position, leaf) in leaves.iter().enumerate() {
            let actual = got.number(index, leaf).to_f64();
            let wanted = expected
                .number(index, &expected.layout.leaves[position])
                .to_f64();
            if !leaf.compared || !actual.is_finite() || !wanted.is_finite() {
                continue;
            }
            let is_flushed = actual == 0.0 && flushing.may_flush(leaf.scalar, wanted);
            let error = if is_flushed {
                0.0
            } else {
                (actual - wanted).abs()
            };
            visit(
                Place {
                    index,
                    leaf: position,
                },
                error,
                wanted,
            );
        }
    }
}
