//! Every driver's build log in one form, pointing at the user's files.

use super::expanded::ExpandedSource;
use serde::{Deserialize, Serialize};

const SEVERITIES: [&str; 4] = ["fatal error", "error", "warning", "note"];

/// A line of source is quoted only if it is shorter than this, since a longer one would wrap.
const QUOTED_LINE_BYTES: usize = 300;

/// A compiler's message, with the place as the driver names it.
#[derive(Debug, PartialEq)]
pub struct Diagnostic<'a> {
    /// One of [`SEVERITIES`].
    pub severity: &'a str,
    pub file: &'a str,
    /// The line, counted from 1.
    pub line: usize,
    /// The column in bytes, counted from 1.
    pub column: usize,
    pub message: &'a str,
}

/// The `FILE:LINE:COLUMN` in a line of a log.
struct LogPlace<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    /// What follows the column.
    rest: &'a str,
}

/// Reads `FILE:L:C: error: text`, and PoCL's `error: FILE:L:C: text`.
pub fn parse_line(text: &str) -> Option<Diagnostic<'_>> {
    let leading = split_severity(text);
    let place = match leading {
        Some((_, rest)) => find_place(rest)?,
        None => find_place(text)?,
    };
    // Inside a macro, PoCL adds ` <Spelling=FILE:L:C>`.
    let separator = if place.rest.starts_with(" <") {
        ">: "
    } else {
        ": "
    };
    let (_, after_place) = place.rest.split_once(separator)?;
    let (severity, message) = match leading {
        Some((severity, _)) => (severity, after_place),
        None => split_severity(after_place)?,
    };
    Some(Diagnostic {
        severity,
        file: place.file,
        line: place.line,
        column: place.column,
        message,
    })
}

/// The severity that `text` starts with, and what follows its colon.
fn split_severity(text: &str) -> Option<(&'static str, &str)> {
    for severity in SEVERITIES {
        if let Some(rest) = text.strip_prefix(severity)
            && let Some(rest) = rest.strip_prefix(": ")
        {
            return Some((severity, rest));
        }
    }
    None
}

/// A file's name can hold colons too, so each colon is tried as the end of the name.
fn find_place(text: &str) -> Option<LogPlace<'_>> {
    text.match_indices(':')
        .find_map(|(colon, _)| place_at(text, colon))
}

fn place_at(text: &str, colon: usize) -> Option<LogPlace<'_>> {
    let (line, rest) = text[colon + 1..].split_once(':')?;
    let (column, rest) = rest.split_at(rest.find([':', ' '])?);
    Some(LogPlace {
        file: &text[..colon],
        line: line.parse().ok()?,
        column: column.parse().ok()?,
        rest,
    })
}

/// A driver's log, with its places given in the user's files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct BuildLog {
    /// Each message, above the line that it is about.
    pub text: String,
    /// The place and the message of the first error.
    pub first_error: Option<String>,
    /// Each warning about a line of the user's: its place and message, and that line below them.
    pub warnings: Vec<String>,
}

/// Puts each message of a log into Clang's form, with its place in the user's files. Any other line
/// is kept as it is.
pub fn rewrite_log(log: &str, expanded: &ExpandedSource) -> BuildLog {
    let mut text = String::new();
    let mut first_error = None;
    let mut warnings = Vec::new();
    // Where we can quote the source for a message, the driver's own excerpt would repeat it.
    let mut drops_excerpts = false;
    let mut lines = log.lines().peekable();
    while let Some(raw) = lines.next() {
        let Some(diagnostic) = parse_line(raw) else {
            let is_repeat = drops_excerpts && is_excerpt(raw, lines.peek().copied());
            if !is_repeat && !raw.trim().is_empty() {
                text += &format!("{raw}\n");
            }
            continue;
        };
        let Diagnostic {
            severity,
            file,
            line,
            column,
            message,
        } = diagnostic;
        let quoted = expanded.quote(file, line);
        drops_excerpts = quoted.is_some();
        let (place, source) = quoted.unwrap_or_else(|| (format!("{file}:{line}"), ""));
        text += &format!("{place}:{column}: {severity}: {message}\n");
        let excerpt = excerpt(source, column);
        text += &excerpt;
        if severity == "warning" && drops_excerpts {
            warnings.push(
                format!("{place}:{column}: {message}\n{excerpt}")
                    .trim_end()
                    .to_owned(),
            );
        }
        if first_error.is_none() && severity.ends_with("error") {
            first_error = Some(format!("{place}: {message}"));
        }
    }
    BuildLog {
        text,
        first_error,
        warnings,
    }
}

/// Whether `line` is part of a driver's excerpt, which is a line of source and a line of carets.
fn is_excerpt(line: &str, next: Option<&str>) -> bool {
    is_carets(line) || next.is_some_and(is_carets)
}

fn is_carets(line: &str) -> bool {
    line.contains('^') && line.chars().all(|c| " \t^~|".contains(c))
}

/// A line of source above a caret at `column`, or nothing if the line is blank or too long.
fn excerpt(source: &str, column: usize) -> String {
    if source.trim().is_empty() || source.len() >= QUOTED_LINE_BYTES {
        return String::new();
    }
    let mut indent = String::new();
    for (offset, c) in source.char_indices() {
        if offset + 1 >= column {
            break;
        }
        // A tab is kept, so that the caret lines up at any tab width.
        indent.push(if c == '\t' { c } else { ' ' });
    }
    format!("  | {source}\n  | {indent}^\n")
}
