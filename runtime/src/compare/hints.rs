//! Patterns among wrong elements. Each hint is given only when chance would rarely explain it.

use super::arrays::Comparer;
use super::explain::{Evidence, Wrong, short};
use crate::data::Array;
use crate::failure::counted;

/// Fewer elements than this show no pattern.
const ENOUGH: usize = 8;

pub fn patterns(evidence: &Evidence, comparer: &Comparer) -> Vec<String> {
    let wrong: Vec<usize> = evidence
        .comparison
        .wrong
        .iter()
        .map(|place| place.0)
        .collect();
    let mut hints = Vec::from_iter(too_few_work_items(evidence, &wrong));
    let of_values = evidence.wrong == Wrong::Value;
    if let Some(hint) = just_outside(evidence).filter(|_| of_values) {
        hints.push(hint);
    } else if evidence.got.len() >= ENOUGH {
        let moved = || {
            shifted(comparer, &wrong)
                .or_else(|| transposed(comparer, &wrong))
                .or_else(|| scaled(evidence, &wrong))
        };
        let placed = || {
            border(evidence, &wrong)
                .or_else(|| tail(evidence, &wrong))
                .or_else(|| input_class(evidence, &wrong))
        };
        hints.extend(of_values.then(moved).flatten().or_else(placed));
    }
    hints
}

/// Whether `wrong` elements would rarely all fall within `class` of `len` by chance.
fn unlikely(class: usize, len: usize, wrong: usize) -> bool {
    (class as f64 / len as f64).powf(wrong as f64) < 0.002
}

fn too_few_work_items(evidence: &Evidence, wrong: &[usize]) -> Option<String> {
    let (items, len) = (evidence.grid?.global.count(), evidence.got.len());
    let exactly_the_rest = wrong[0] == items && wrong.len() == len - items;
    exactly_the_rest.then(|| {
        format!(
            "the launch has {} for {}",
            counted(items, "work-item"),
            counted(len, "element")
        )
    })
}

fn tail(evidence: &Evidence, wrong: &[usize]) -> Option<String> {
    let len = evidence.got.len();
    let span = len - wrong[0];
    if wrong.last() != Some(&(len - 1)) || 4 * wrong.len() < 3 * span {
        return None;
    }
    let group = evidence
        .grid
        .filter(|grid| grid.requested.rank == 1 && grid.requested.count() == len)
        .and_then(|grid| grid.local);
    match group.map(|local| local.count()) {
        Some(group) if span == len % group && span < len => Some(format!(
            "only the tail is wrong: the last partial work-group, which holds {span} of {group} work-items"
        )),
        _ => (4 * span <= len).then(|| {
            format!(
                "only the tail is wrong: the last {}",
                counted(span, "element")
            )
        }),
    }
}

fn border(evidence: &Evidence, wrong: &[usize]) -> Option<String> {
    let &[rows, columns] = evidence.got.shape.as_slice() else {
        return None;
    };
    let places = || wrong.iter().map(|index| (index / columns, index % columns));
    let depth = 1 + places()
        .map(|(row, column)| {
            row.min(rows - 1 - row)
                .min(column)
                .min(columns - 1 - column)
        })
        .max()?;
    let inside = rows.saturating_sub(2 * depth) * columns.saturating_sub(2 * depth);
    if depth <= 3 && inside > 0 && unlikely(rows * columns - inside, rows * columns, wrong.len()) {
        return Some(format!(
            "only the border is wrong, {} deep",
            counted(depth, "element")
        ));
    }
    let local = evidence
        .grid
        .filter(|grid| grid.requested.reversed() == evidence.got.shape)?
        .local?
        .sizes;
    let whole = (rows / local[1] * local[1], columns / local[0] * local[0]);
    let partial = rows * columns - whole.0 * whole.1;
    (places().all(|(row, column)| row >= whole.0 || column >= whole.1)
        && unlikely(partial, rows * columns, wrong.len()))
    .then(|| "only the last partial work-groups are wrong".to_owned())
}

/// Whether the values differ enough for a rearrangement to be told from a coincidence.
fn varied(array: &Array, indices: impl Iterator<Item = usize>) -> bool {
    let mut seen = Vec::new();
    indices.map(|index| array.element(index)).any(|element| {
        if !seen.contains(&element) {
            seen.push(element);
        }
        seen.len() >= 4
    })
}

fn shifted(comparer: &Comparer, wrong: &[usize]) -> Option<String> {
    let len = comparer.got.len();
    if 2 * wrong.len() < len {
        return None;
    }
    (1..=(len / 3).min(4096)).find_map(|k| {
        let sign = if (k..len).all(|i| comparer.agree(i, i - k)) && varied(comparer.got, k..len) {
            '-'
        } else if (k..len).all(|i| comparer.agree(i - k, i)) && varied(comparer.expected, k..len) {
            '+'
        } else {
            return None;
        };
        Some(format!(
            "the result is shifted by {k}: got[i] is expected[i {sign} {k}]"
        ))
    })
}

fn transposed(comparer: &Comparer, wrong: &[usize]) -> Option<String> {
    let len = comparer.got.len();
    let candidates: Vec<usize> = match *comparer.got.shape.as_slice() {
        [rows, columns] => vec![rows, columns],
        _ => (2..=len.isqrt())
            .filter(|&rows| len.is_multiple_of(rows))
            .flat_map(|rows| [rows, len / rows])
            .collect(),
    };
    let fits = |&rows: &usize| {
        (0..len).all(|i| comparer.agree(i % (len / rows) * rows + i / (len / rows), i))
    };
    let rows = candidates
        .into_iter()
        .find(fits)
        .filter(|_| varied(comparer.expected, wrong.iter().copied()))?;
    Some(format!(
        "the result is transposed: it holds the expected {rows} x {} matrix column by column",
        len / rows
    ))
}

fn pairs<'a>(
    &Evidence { got, expected, .. }: &Evidence<'a>,
) -> impl Iterator<Item = (f64, f64)> + 'a {
    let leaves = got
        .layout
        .leaves
        .iter()
        .zip(&expected.layout.leaves)
        .filter(|(leaf, _)| leaf.compared);
    leaves.flat_map(move |(a, b)| {
        (0..got.len()).map(move |i| (got.number(i, a).to_f64(), expected.number(i, b).to_f64()))
    })
}

fn scaled(evidence: &Evidence, wrong: &[usize]) -> Option<String> {
    let (got, largest) = pairs(evidence).max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
    let factor = got / largest;
    let fits = |(got, expected): (f64, f64)| {
        (got - factor * expected).abs() <= 1e-4 * got.abs() + 1e-6 * (factor * largest).abs()
    };
    let distinct = factor.is_normal()
        && (factor - 1.0).abs() > 2e-4
        && varied(evidence.expected, wrong.iter().copied());
    let rounded: f32 = format!("{factor:.4e}").parse().ok()?;
    (distinct && pairs(evidence).all(fits)).then(|| {
        format!("every value is off by a constant factor: got is {rounded} times expected")
    })
}

fn input_class(evidence: &Evidence, wrong: &[usize]) -> Option<String> {
    type Class = (&'static str, fn(f64) -> bool);
    let classes: [Class; 4] = [
        ("NaN", f64::is_nan),
        ("infinite", f64::is_infinite),
        ("zero", |value| value == 0.0),
        ("negative", |value| value < 0.0),
    ];
    let len = evidence.got.len();
    let aligned: Vec<_> = evidence
        .inputs
        .iter()
        .filter(|(_, input)| input.len() == len)
        .collect();
    classes.into_iter().find_map(|(class, is_member)| {
        let holds = |input: &Array, index| {
            input
                .layout
                .leaves
                .iter()
                .any(|leaf| is_member(input.number(index, leaf).to_f64()))
        };
        let explains = |member: &dyn Fn(usize) -> bool| {
            wrong.iter().all(|&index| member(index))
                && unlikely(
                    (0..len).filter(|&index| member(index)).count(),
                    len,
                    wrong.len(),
                )
        };
        let one = aligned
            .iter()
            .find(|(_, input)| explains(&|index| holds(input, index)))
            .map(|(name, _)| format!("`{name}`"));
        let any = || {
            explains(&|index| aligned.iter().any(|(_, input)| holds(input, index)))
                .then(|| "an input".to_owned())
        };
        Some(format!(
            "it is wrong only where {} is {class}",
            one.or_else(any)?
        ))
    })
}

fn just_outside(evidence: &Evidence) -> Option<String> {
    let (worst, tolerance) = (evidence.comparison.worst?, evidence.rule.tolerance);
    let leaves = &evidence.got.layout.leaves;
    let plain_floats = leaves
        .iter()
        .all(|leaf| leaf.scalar.is_float() && leaf.tolerance.is_none());
    if !plain_floats
        || pairs(evidence).any(|(got, expected)| got.is_finite() != expected.is_finite())
    {
        return None;
    }
    let round_up = |bound: f64| {
        let decade = 10f64.powf(bound.log10().floor());
        short(
            [1.0, 2.0, 5.0, 10.0]
                .map(|step| step * decade)
                .into_iter()
                .find(|&round| round >= bound * 1.001)
                .unwrap_or(20.0 * decade),
        )
    };
    let passing = if tolerance.is_exact() {
        let largest = pairs(evidence)
            .map(|pair| pair.1.abs())
            .filter(|magnitude| magnitude.is_finite())
            .fold(0.0, f64::max);
        let rounding = worst.error <= 8.0 * super::ulp_size(leaves[0].scalar, largest);
        rounding.then(|| format!("abs = {}", round_up(worst.error)))?
    } else {
        let excess = worst.error / worst.allowed;
        let bounds = tolerance
            .named_bounds()
            .filter(|bound| bound.1 > 0.0)
            .map(|(name, bound)| format!("{name} = {}", round_up(bound * excess)));
        (excess <= 5.0).then(|| bounds.collect::<Vec<_>>().join(", "))?
    };
    Some(format!(
        "the error is just outside the tolerance; if it is rounding, `{passing}` would pass this case"
    ))
}
