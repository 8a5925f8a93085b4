//! Failures as text. This is the only place where their typed parts become words.

use super::description::{
    Access, Detail, ErrorMap, Excerpt, Failure, Headline, Indices, InputValues, Label, Symptom,
    Table, WorkItem, WorstError,
};
use super::hint::{Clue, Hint, ValueClass};
use crate::text::{bounds, coordinates, counted, short};
use std::fmt::{self, Display, Formatter};

impl Failure {
    /// The report, with the test's place in its Rust file and what it printed, where known.
    pub fn render(&self, location: Option<&str>, output: &str) -> String {
        let mut report = format!("error[{}]: {}", self.kind, self.headline);
        if let Some(location) = location {
            report += &format!("\n  --> {location}");
        }
        for (label, text) in &self.facts {
            report += &format!(
                "\n  {:<7} {}",
                label.name(),
                text.replace('\n', "\n          ")
            );
        }
        push_paragraph(&mut report, &self.render_details());
        if !output.trim().is_empty() {
            let indented = output.trim_end().replace('\n', "\n  ");
            push_paragraph(&mut report, &format!("output:\n  {indented}"));
        }
        push_paragraph(&mut report, &self.render_hints());
        report
    }

    /// The evidence under the headline, without indentation.
    pub fn render_details(&self) -> String {
        let mut text = String::new();
        let mut previous = None;
        for detail in &self.details {
            text += match (previous, detail) {
                (None, _) => "",
                (Some(&Detail::WorstError(_)), Detail::WorkItem(_)) => "\n",
                _ => "\n\n",
            };
            text += detail.to_string().trim_end();
            previous = Some(detail);
        }
        text
    }

    /// The likeliest cause comes first, and then all that is advice.
    fn render_hints(&self) -> String {
        let (causes, advice): (Vec<&Hint>, Vec<_>) =
            self.hints.iter().partition(|hint| hint.rank().is_some());
        let likeliest = causes.into_iter().min_by_key(|hint| hint.rank());
        let mut text = String::new();
        for hint in likeliest.into_iter().chain(advice) {
            let next_step = match hint {
                _ if self.was_simulated => "",
                Hint::LikelyRace => "; `--sanitize` finds both",
                Hint::FatalKernel => "; `--sanitize` names the line",
                _ => "",
            };
            text += &format!("hint: {hint}{next_step}\n");
        }
        text
    }
}

fn push_paragraph(report: &mut String, paragraph: &str) {
    if paragraph.is_empty() {
        return;
    }
    report.push('\n');
    for line in paragraph.lines() {
        report.push('\n');
        report.push_str(format!("  {line}").trim_end());
    }
}

impl Label {
    fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Case => "case",
            Self::At => "at",
            Self::Options => "options",
            Self::Against => "against",
            Self::Device => "device",
            Self::Devices => "devices",
            Self::Driver => "driver",
            Self::Export => "export",
            Self::Layout => "layout",
            Self::Sizes => "sizes",
        }
    }
}

impl Display for Headline {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Message(message) => f.write_str(message),
            Self::WrongElements {
                result,
                symptom,
                wrong,
                total,
            } => {
                let share = format!("{wrong} of {}", counted(*total, "element"));
                match symptom {
                    Symptom::Value => write!(f, "`{result}` differs in {share}"),
                    Symptom::Unwritten => write!(f, "`{result}` was never written in {share}"),
                    Symptom::Touched => write!(
                        f,
                        "`{result}` was written in {share} that the reference leaves alone"
                    ),
                    Symptom::ReadFirst => write!(
                        f,
                        "`{result}` is wrong in {share}, because an output was read before it was \
                         written"
                    ),
                }
            }
            Self::OutOfBounds {
                buffer,
                len,
                access,
                indices,
            } => {
                let len = counted(*len, "element");
                let verb = match access {
                    Access::Read => "read",
                    Access::Write => "written",
                    Access::Unknown => "read or written",
                };
                let side = match (indices.runs[0].0 < 0, indices.last < 0) {
                    (true, true) => "before its start",
                    (true, false) => "before its start and past its end",
                    (false, _) => "past its end",
                };
                write!(
                    f,
                    "`{buffer}` has {len} and was {verb} {side}, at {indices}"
                )
            }
            Self::AfterUsingGaps(tensor, inner) => write!(
                f,
                "the kernel used the poison between the elements of `{tensor}`: {inner}"
            ),
            Self::WrittenBetween { tensor, indices } => write!(
                f,
                "the buffer of `{tensor}` was written between its elements, at {indices}"
            ),
            Self::InAnotherOrder(inner) => {
                write!(f, "the result depends on the order of work-items: {inner}")
            }
            Self::AfterReadingPoison(inner) => {
                write!(f, "an output was read before it was written: {inner}")
            }
        }
    }
}

impl Display for Indices {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.count == 1 {
            return write!(f, "index {}", self.last);
        }
        let mut parts = Vec::new();
        let mut omitted = self.count;
        for &(first, last) in &self.runs {
            omitted -= (last - first + 1) as usize;
            if first == last {
                parts.push(first.to_string());
            } else {
                parts.push(format!("{first}..={last}"));
            }
        }
        if omitted > 0 {
            parts.push(format!("and {omitted} more"));
        }
        write!(f, "{} indices: {}", self.count, parts.join(", "))
    }
}

impl Display for Detail {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Table(table) => table.fmt(f),
            Self::Excerpts(excerpts) => write_excerpts(f, excerpts),
            Self::WorstError(worst) => worst.fmt(f),
            Self::WorkItem(item) => item.fmt(f),
            Self::Map(map) => map.fmt(f),
            Self::Inputs(inputs) => {
                writeln!(f, "inputs:")?;
                inputs.iter().try_for_each(|input| writeln!(f, "  {input}"))
            }
        }
    }
}

/// Quotes lines as rustc does. Labels of one line stand under one copy of it.
fn write_excerpts(f: &mut Formatter<'_>, excerpts: &[Excerpt]) -> fmt::Result {
    /// A generated kernel may have one enormous line.
    const MOST_CHARACTERS: usize = 400;
    let width = excerpts
        .iter()
        .map(|excerpt| excerpt.line.to_string().len())
        .max()
        .unwrap_or(0);
    let gutter = " ".repeat(width);
    for (nth, same) in excerpts
        .chunk_by(|a, b| (&a.file, a.line) == (&b.file, b.line))
        .enumerate()
    {
        let Excerpt {
            file, line, text, ..
        } = &same[0];
        let text: String = text
            .trim()
            .replace('\t', " ")
            .chars()
            .take(MOST_CHARACTERS)
            .collect();
        writeln!(
            f,
            "{gutter}{} {file}:{line}",
            if nth == 0 { "-->" } else { ":::" }
        )?;
        writeln!(f, "{gutter} |\n{line:>width$} | {text}")?;
        // A label would be lost at the end of a long line.
        let marks = "^".repeat(text.chars().count().min(40));
        for excerpt in same {
            writeln!(f, "{gutter} | {marks} {}", excerpt.label)?;
        }
    }
    Ok(())
}

impl Display for InputValues {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        let rows: Vec<String> = self.rows.iter().map(|row| row.join(", ")).collect();
        match (&self.at, &rows[..]) {
            (Some(at), _) => write!(f, "{name}{at:?} = {}", rows.concat()),
            (None, [] | [_]) => write!(f, "{name} = [{}]", rows.concat()),
            (None, _) => write!(f, "{name} = [[{}]]", rows.join("], [")),
        }
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let lines = || [&self.header].into_iter().chain(&self.rows);
        let width = |column: usize| lines().map(|row| row[column].chars().count()).max();
        let first = width(0).unwrap_or(0);
        let second = width(1).unwrap_or(0);
        for [a, b, c] in lines() {
            writeln!(f, "{a:>first$}   {b:>second$}   {c}")?;
        }
        match self.total - self.rows.len() {
            0 => Ok(()),
            omitted => writeln!(
                f,
                "and {omitted} more (`--max-mismatches` sets how many are listed)"
            ),
        }
    }
}

impl Display for WorstError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let rule = if !self.bounds.is_empty() {
            bounds(&self.bounds)
        } else if self.allowed == 0.0 {
            "exact".to_owned()
        } else {
            "the field's own bounds".to_owned()
        };
        write!(
            f,
            "worst error {} at index {}, allowed {} ({rule})",
            self.whole_error
                .map_or(short(self.error), |whole| whole.to_string()),
            coordinates(&self.at),
            short(self.allowed)
        )
    }
}

impl Display for WorkItem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let element = coordinates(&self.element);
        let with_offset = self.id.iter().zip(&self.offset);
        let global_id: Vec<usize> = with_offset
            .map(|(id, offset)| id.saturating_add(*offset))
            .collect();
        let place = if global_id == self.id {
            "its own id"
        } else {
            "its id less the offset"
        };
        write!(
            f,
            "if each work-item writes at {place}, index {element} is from work-item {}",
            coordinates(&global_id)
        )?;
        let Some(local) = &self.local else {
            return Ok(());
        };
        let mut group = Vec::new();
        let mut local_id = Vec::new();
        for (id, size) in self.id.iter().zip(local) {
            group.push(id / size);
            local_id.push(id % size);
        }
        write!(
            f,
            " (group {}, local id {})",
            coordinates(&group),
            coordinates(&local_id)
        )
    }
}

impl Display for ErrorMap {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(case) = &self.seen_at {
            write!(f, "at {case}, ")?;
        }
        let shape = coordinates(&self.heat_map.shape);
        write!(f, "map of `{}`, shape {shape}", self.heat_map.result)?;
        let cells: usize = self.coarse_rows.iter().map(String::len).sum();
        if cells < self.heat_map.shape.iter().product() {
            let (rows, columns) = (self.coarse_rows.len(), self.coarse_rows[0].len());
            write!(f, ", scaled down to {rows} x {columns} cells")?;
        }
        writeln!(f, " (# is wrong):")?;
        for row in &self.coarse_rows {
            writeln!(
                f,
                "  {}",
                row.replace(|cell| cell != '0', "#").replace('0', ".")
            )?;
        }
        Ok(())
    }
}

impl Display for Hint {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Advice(advice) => f.write_str(advice),
            Self::DidYouMean(name) => write!(f, "did you mean `{name}`?"),
            Self::Clue { clue, seen_at } => match seen_at {
                Some(case) => write!(f, "in another failing case, with {case}, {clue}"),
                None => clue.fmt(f),
            },
            Self::ReadFirst => f.write_str(
                "the result changes with what an output held before the launch; if the host is \
                 meant to fill it, give it initial contents",
            ),
            Self::LikelyRace => f.write_str(
                "the result differs between identical launches: likely a race, or a read of \
                 uninitialised memory",
            ),
            Self::OtherOrder => f.write_str(
                "the case passes in the ascending order that a CPU runs work-items in, and fails \
                 in another, as it may on a GPU",
            ),
            Self::NarrowProducts => f.write_str(
                "it is wrong only when `mul24` and `mad24` use just the low 24 bits of each \
                 operand, as they do on a GPU",
            ),
            Self::NeedsEarlierCases => f.write_str(
                "this case passes when it runs alone, so the kernel probably reads a variable or \
                 local memory that it never set; the line below reruns the whole test",
            ),
            Self::RoundedUp { requested, global } => write!(
                f,
                "`global` was rounded up from {} to {}, so the kernel needs a guard such as `if \
                 (i < n)`; if its host never rounds, add `exact_global`",
                coordinates(requested),
                coordinates(global)
            ),
            Self::Layout(tensors) => write_layouts(f, tensors),
            Self::Ties => f.write_str(
                "it fails where values are equal, and passes where they differ; see how the \
                 kernel breaks a tie",
            ),
            Self::InexactThreshold(value) => write!(
                f,
                "as an `f32`, {value} is {}; a body that compares in `f64` must write \
                 `f64::from({value:?}f32)` to agree at that very value",
                f64::from(*value as f32)
            ),
            Self::FoundBySimulator(kind, device) => write!(
                f,
                "the likely cause is the `{kind}` that this test shows on {device}, with its lines"
            ),
            Self::FatalKernel => f.write_str(
                "a wild access, a private array overrun or a divergent barrier does this",
            ),
            Self::PassesElsewhere(devices) => write!(
                f,
                "this device alone disagrees: the test passes on {}",
                devices.join(", ")
            ),
        }
    }
}

/// One tensor fits in the sentence, and several get a line each.
fn write_layouts(f: &mut Formatter<'_>, tensors: &[(String, Vec<String>)]) -> fmt::Result {
    f.write_str("the failure depends on the layout: all is dense but")?;
    if let [(tensor, parts)] = tensors {
        return write!(f, " {} of `{tensor}`", parts.join(" and "));
    }
    let names = tensors.iter().map(|(tensor, _)| tensor.len());
    let width = names.max().unwrap_or(0);
    for (tensor, parts) in tensors {
        write!(f, "\n    {tensor:<width$}   {}", parts.join(", "))?;
    }
    Ok(())
}

impl Display for Clue {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooFewWorkItems {
                work_items,
                elements,
            } => write!(
                f,
                "the launch has {} for {}",
                counted(*work_items, "work-item"),
                counted(*elements, "element")
            ),
            Self::PartialGroup { used, size } => write!(
                f,
                "only the tail is wrong: the last partial work-group, which holds {used} of \
                 {size} work-items"
            ),
            Self::Tail(len) => {
                write!(
                    f,
                    "only the tail is wrong: the last {}",
                    counted(*len, "element")
                )
            }
            Self::Border(depth) => {
                write!(
                    f,
                    "only the border is wrong, {} deep",
                    counted(*depth, "element")
                )
            }
            Self::PartialGroups => f.write_str("only the last partial work-groups are wrong"),
            Self::Shifted(by) => {
                let sign = if *by < 0 { '-' } else { '+' };
                let by = by.unsigned_abs();
                write!(
                    f,
                    "the result is shifted by {by}: got[i] is expected[i {sign} {by}]"
                )
            }
            Self::Transposed { rows, columns } => write!(
                f,
                "the result is transposed: it holds the expected {rows} x {columns} matrix column \
                 by column"
            ),
            Self::Scaled(factor) => write!(
                f,
                "every value is off by a constant factor: got is {factor} times expected"
            ),
            Self::InputIs(Some(input), class) => {
                write!(f, "it is wrong only where `{input}` is {class}")
            }
            Self::InputIs(None, class) => write!(f, "it is wrong only where an input is {class}"),
            Self::JustOutside(passing) => write!(
                f,
                "the error is just outside the tolerance; if it is rounding, `{}` would pass this \
                 case",
                bounds(passing)
            ),
        }
    }
}

impl Display for ValueClass {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nan => "NaN",
            Self::Infinite => "infinite",
            Self::Zero => "zero",
            Self::Negative => "negative",
        })
    }
}
