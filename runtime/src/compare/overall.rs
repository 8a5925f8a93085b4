//! The comparisons of a whole array: `unordered`, and the bounds `outliers` and `nmse`.

use super::arrays::{Comparison, Margin, Overall, Place};
use crate::data::{Array, Flushing, Number, Scalar, Tolerance};
use crate::generate::mix;
use std::collections::HashMap;

/// Revises a comparison of the elements by the bounds on the whole array.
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

/// Clears the wrong elements if there are at most `allowed`, but for any that is not finite where a
/// finite number is expected.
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

/// If the normalised mean squared error is above `allowed`, marks the elements as wrong whose error
/// is more than an even share of what is allowed.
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

/// The indices of the elements of `got` that match none of `expected`, and the other way round.
pub fn unmatched(got: &Array, expected: &Array, flushing: Flushing) -> (Vec<usize>, Vec<usize>) {
    if have_same_elements(got, expected) {
        return Default::default();
    }
    let key = |array: &Array, index: usize| {
        let mut key = 1;
        for (stored, leaf) in got.layout.leaves.iter().zip(&array.layout.leaves) {
            if stored.compared {
                key = mix(key) ^ canonical(array.number(index, leaf), stored.scalar, flushing);
            }
        }
        key
    };
    let mut wanted: HashMap<u64, usize> = HashMap::with_capacity(expected.len());
    for index in 0..expected.len() {
        *wanted.entry(key(expected, index)).or_default() += 1;
    }
    let mut take = |key: u64| match wanted.get_mut(&key) {
        Some(count @ 1..) => {
            *count -= 1;
            true
        }
        _ => false,
    };
    let mut unexpected = Vec::new();
    for index in 0..got.len() {
        if !take(key(got, index)) {
            unexpected.push(index);
        }
    }
    let mut missing = Vec::new();
    for index in (0..expected.len()).rev() {
        if missing.len() == unexpected.len() {
            break;
        }
        if take(key(expected, index)) {
            missing.push(index);
        }
    }
    missing.reverse();
    (unexpected, missing)
}

/// Whether two arrays hold the same bytes in some order of their elements. This is how nearly every
/// passing case ends, so it takes one quick loop. It errs once in 2^64 times.
fn have_same_elements(got: &Array, expected: &Array) -> bool {
    std::ptr::eq(got.layout, expected.layout) && digest(got) == digest(expected)
}

/// The sum of a hash of each element.
fn digest(array: &Array) -> u64 {
    macro_rules! sum_over {
        ($word:ty) => {{
            let words = array.as_slice::<$word>();
            let per_element = array.layout.size / size_of::<$word>();
            let mut sum = 0u64;
            let mut i = 0;
            while i < words.len() {
                let end = i + per_element;
                let mut hash = 1;
                while i < end {
                    hash = mix(hash ^ words[i] as u64);
                    i += 1;
                }
                sum = sum.wrapping_add(hash);
            }
            sum
        }};
    }
    match array.layout.size % size_of::<u32>() {
        0 => sum_over!(u32),
        _ => sum_over!(u8),
    }
}

/// Bits that are equal for exactly the values that an exact comparison takes for equal.
pub fn canonical(number: Number, stored: Scalar, flushing: Flushing) -> u64 {
    let value = match number {
        Number::Int(value) => return value as u64,
        Number::Float(value) => value,
    };
    if value.is_nan() {
        return u64::MAX;
    }
    if flushing.may_flush(stored, value) {
        return 0;
    }
    // Adding zero turns a negative zero into a positive one.
    (stored.round(value) + 0.0).to_bits()
}
