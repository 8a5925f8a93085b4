//! A wrong array in words: how many elements, which, by how much, and where.

use super::arrays::{Comparer, Comparison};
use super::bounds::Rule;
use super::{hints, listed_at_most};
use crate::data::{Array, Extents};
use crate::failure::{Failure, HeatMap, Kind, counted};

/// The work-items of the launch that wrote a result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// Before rounding.
    pub requested: Extents,
    pub global: Extents,
    pub local: Option<Extents>,
}

/// In what way the listed elements are wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wrong {
    Value,
    Unwritten,
    /// The kernel wrote them, and the reference did not.
    Touched,
    /// Their values depend on what the output held before.
    ReadFirst,
}

pub struct Evidence<'a> {
    pub name: &'a str,
    pub got: &'a Array,
    pub expected: &'a Array,
    pub rule: &'a Rule<'a>,
    pub comparison: &'a Comparison,
    pub wrong: Wrong,
    pub grid: Option<Grid>,
    pub inputs: &'a [(&'a str, &'a Array)],
}

pub const READ_FIRST: &str = "the result changes with what an output held before the launch; if the host is meant to fill it, give it initial contents";
pub const LIKELY_RACE: &str = "the result differs between identical launches: likely a race, or a read of uninitialised memory; `--sanitize` finds both";

pub fn explain(evidence: &Evidence) -> Failure {
    let Evidence {
        name,
        got,
        comparison,
        ..
    } = *evidence;
    let share = format!(
        "{} of {}",
        comparison.wrong.len(),
        counted(got.len(), "element")
    );
    let mut failure = match evidence.wrong {
        Wrong::Value => Failure::new(Kind::Mismatch, format!("`{name}` differs in {share}")),
        Wrong::Touched => Failure::new(
            Kind::Mismatch,
            format!("`{name}` was written in {share} that the reference leaves alone"),
        ),
        Wrong::Unwritten => Failure::new(
            Kind::Unwritten,
            format!("`{name}` was never written in {share}"),
        ),
        Wrong::ReadFirst => Failure::new(
            Kind::Unwritten,
            format!(
                "`{name}` is wrong in {share}, because an output was read before it was written"
            ),
        )
        .hint(READ_FIRST),
    };
    failure = failure.detail(listing(evidence));
    let mut notes = Vec::new();
    if let (Some(worst), Wrong::Value) = (comparison.worst, evidence.wrong) {
        let bounds: Vec<_> = evidence
            .rule
            .tolerance
            .named_bounds()
            .map(|(name, bound)| format!("{name} = {}", short(bound)))
            .collect();
        let rule = match (bounds.is_empty(), worst.allowed == 0.0) {
            (true, true) => "exact".to_owned(),
            (true, false) => "the field's own bounds".to_owned(),
            (false, _) => bounds.join(", "),
        };
        let (error, allowed, at) = (
            short(worst.error),
            short(worst.allowed),
            got.shape.locate(worst.index),
        );
        notes.push(format!(
            "worst error {error} at index {at}, allowed {allowed} ({rule})"
        ));
    }
    if !evidence.rule.tolerance.unordered {
        notes.extend(work_item(evidence));
        failure.patterns = hints::patterns(
            evidence,
            &Comparer::new(got, evidence.expected, evidence.rule, false),
        );
    }
    failure = failure.detail(notes.join("\n"));
    if got.shape.rank > 1 && !evidence.rule.tolerance.unordered {
        failure = failure.detail(text_map(evidence));
        let rows = cells(evidence, [96, 96]);
        failure.heat_map = Some(HeatMap {
            result: name.to_owned(),
            shape: got.shape.as_slice().to_vec(),
            rows,
        });
    }
    failure
}

/// An output with unwritten places, where there is no reference to show beside them.
pub fn explain_unwritten(
    name: &str,
    got: &Array,
    mut wrong: Vec<(usize, usize)>,
    grid: Option<Grid>,
) -> Failure {
    wrong.dedup_by_key(|place| place.0);
    let (comparison, rule) = (
        &Comparison {
            wrong,
            ..Comparison::default()
        },
        &Rule::default(),
    );
    explain(&Evidence {
        name,
        got,
        expected: got,
        rule,
        comparison,
        wrong: Wrong::Unwritten,
        grid,
        inputs: &[],
    })
    .hint("if only a part is meant to be written, give the buffer initial contents")
}

/// Three significant digits.
pub fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        format!("{rounded}")
    } else {
        format!("{rounded:e}")
    }
}

/// Ascending indices as runs: `3, 7..=9`.
pub fn ranges(indices: &[i64]) -> String {
    let run = |run: &[i64]| match run {
        [first, .., last] => format!("{first}..={last}"),
        _ => run[0].to_string(),
    };
    let mut runs = indices.chunk_by(|a, b| a + 1 == *b);
    let mut shown: Vec<_> = runs
        .by_ref()
        .take(listed_at_most().max(1))
        .map(run)
        .collect();
    match runs.map(<[i64]>::len).sum() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    shown.join(", ")
}

/// Right-aligned columns, and a count of the rows that were left out.
pub fn table(header: [&str; 3], rows: Vec<[String; 3]>, total: usize) -> String {
    let omitted = total - rows.len();
    let rows: Vec<_> = [header.map(str::to_owned)]
        .into_iter()
        .chain(rows)
        .collect();
    let [first, second] = [0, 1].map(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let mut text: String = rows
        .iter()
        .map(|[a, b, c]| format!("{a:>first$}   {b:>second$}   {c}\n"))
        .collect();
    if omitted > 0 {
        text += &format!("and {omitted} more (--max-mismatches sets how many are listed)\n");
    }
    text
}

/// One leaf as a report shows it. Under `bits`, equal-looking values need their encodings.
pub fn show_leaf(array: &Array, (index, leaf): (usize, usize), rule: &Rule) -> String {
    let leaf = &array.layout.leaves[leaf];
    let (bits, width) = (array.bits(index, leaf), 2 * leaf.scalar.size() + 2);
    let value = leaf.scalar.show(bits);
    if leaf.tolerance.unwrap_or(rule.tolerance).bits {
        format!("{value} ({bits:#0width$x})")
    } else {
        value
    }
}

fn listing(
    &Evidence {
        name,
        got,
        expected,
        rule,
        comparison,
        wrong,
        ..
    }: &Evidence,
) -> String {
    let listed = comparison.wrong.iter().take(listed_at_most());
    if !comparison.missing.is_empty() {
        let row = |(&(index, _), &missing): (&(usize, usize), &usize)| {
            [index.to_string(), expected.show(missing), got.show(index)]
        };
        return table(
            ["index", "missing", "unexpected"],
            listed.zip(&comparison.missing).map(row).collect(),
            comparison.wrong.len(),
        );
    }
    let row = |&place: &(usize, usize)| {
        let (at, path) = (got.shape.locate(place.0), &got.layout.leaves[place.1].path);
        let index = match (path.is_empty(), at.rank) {
            (true, _) => at.to_string(),
            (false, 1) => format!("{name}[{at}]{path}"),
            (false, _) => format!("{name}{at}{path}"),
        };
        let expected = match wrong {
            Wrong::Touched => "left alone".to_owned(),
            // Without a reference, the result stands in for it.
            _ if std::ptr::eq(got, expected) => "a value".to_owned(),
            _ => show_leaf(expected, place, rule),
        };
        [
            index,
            expected,
            if wrong == Wrong::Unwritten {
                "never written".to_owned()
            } else {
                show_leaf(got, place, rule)
            },
        ]
    };
    table(
        ["index", "expected", "got"],
        listed.map(row).collect(),
        comparison.wrong.len(),
    )
}

/// Who wrote the first wrong element, if the result has one element per work-item.
fn work_item(
    &Evidence {
        got,
        comparison,
        grid,
        ..
    }: &Evidence,
) -> Option<String> {
    let (grid, index) = (grid?, comparison.wrong.first()?.0);
    let id = match grid.requested {
        requested if requested.reversed() == got.shape => got.shape.locate(index).reversed(),
        requested if requested == Extents::line(got.len()) => Extents::line(index),
        _ => return None,
    };
    let group = grid.local.map(|local| {
        let per_axis = |of: fn(usize, usize) -> usize| Extents {
            sizes: [0, 1, 2].map(|axis| of(id.sizes[axis], local.sizes[axis])),
            ..id
        };
        format!(
            " (group {}, local id {})",
            per_axis(|id, size| id / size),
            per_axis(|id, size| id % size)
        )
    });
    Some(format!(
        "index {} belongs to work-item {id}{}",
        got.shape.locate(index),
        group.unwrap_or_default()
    ))
}

/// The result shrunk to at most this many rows and columns, each cell a digit for its worst error.
/// The slices of a 3-D result are stacked.
fn cells(
    &Evidence {
        got,
        expected,
        comparison,
        wrong,
        ..
    }: &Evidence,
    limit: [usize; 2],
) -> Vec<String> {
    let columns = got.shape.reversed().sizes[0];
    let full = [got.len() / columns, columns];
    let [height, width] = [0, 1].map(|axis| full[axis].min(limit[axis]));
    let error = |&(index, leaf): &(usize, usize)| {
        let value = |array: &Array| array.number(index, &array.layout.leaves[leaf]).to_f64();
        if wrong == Wrong::Value {
            (value(got) - value(expected)).abs()
        } else {
            f64::NAN
        }
    };
    let worst = comparison
        .wrong
        .iter()
        .map(error)
        .filter(|error| error.is_finite())
        .fold(0.0, f64::max);
    let mut cells = vec![vec![b'0'; width]; height];
    for place in &comparison.wrong {
        let level = (8.0 * error(place) / worst).min(8.0) as u8;
        let cell =
            &mut cells[place.0 / columns * height / full[0]][place.0 % columns * width / columns];
        *cell = (*cell).max(b'1' + level);
    }
    cells
        .iter()
        .map(|row| row.iter().copied().map(char::from).collect())
        .collect()
}

fn text_map(evidence: &Evidence) -> String {
    let line = |row: &String| {
        format!(
            "  {}\n",
            row.chars()
                .map(|cell| if cell == '0' { '.' } else { '#' })
                .collect::<String>()
        )
    };
    let map: String = cells(evidence, [12, 48]).iter().map(line).collect();
    format!(
        "map of `{}`, shape {} (# is wrong):\n{map}",
        evidence.name, evidence.got.shape
    )
}
