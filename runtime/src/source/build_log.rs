//! Every driver's build log in one form, pointing at the user's files.

use super::assembly::Assembly;

/// A compiler's message, with the place as the driver names it.
#[derive(Debug, PartialEq)]
pub struct Diagnostic<'a> {
    pub severity: &'a str,
    pub file: &'a str,
    pub line: usize,
    pub column: usize,
    pub message: &'a str,
}

const SEVERITIES: [&str; 4] = ["fatal error", "error", "warning", "note"];

/// Reads `FILE:L:C: error: text`, and PoCL's `error: FILE:L:C: text`.
pub fn parse_line(text: &str) -> Option<Diagnostic<'_>> {
    fn severity_of(text: &str) -> Option<(&'static str, &str)> {
        SEVERITIES
            .iter()
            .find_map(|&name| Some((name, text.strip_prefix(name)?.strip_prefix(": ")?)))
    }
    let leading = severity_of(text);
    let text = leading.map_or(text, |(_, rest)| rest);
    let (file, line, column, rest) = text.match_indices(':').find_map(|(at, _)| {
        let (line, rest) = text[at + 1..].split_once(':')?;
        let (column, rest) = rest.split_at(rest.find([':', ' '])?);
        Some((&text[..at], line.parse().ok()?, column.parse().ok()?, rest))
    })?;
    // Inside a macro, PoCL adds ` <Spelling=FILE:L:C>`.
    let rest = rest
        .split_once(if rest.starts_with(" <") { ">: " } else { ": " })?
        .1;
    let (severity, message) = leading
        .map(|(name, _)| (name, rest))
        .or_else(|| severity_of(rest))?;
    Some(Diagnostic {
        severity,
        file,
        line,
        column,
        message,
    })
}

/// The log with each message above the line that it is about, and the first error alone.
pub fn rewrite_log(log: &str, assembly: &Assembly) -> (String, Option<String>) {
    let (mut text, mut first_error) = (String::new(), None);
    let mut after_diagnostic = false;
    let mut lines = log.lines().peekable();
    while let Some(raw) = lines.next() {
        let Some(Diagnostic {
            severity,
            file,
            line,
            column,
            message,
        }) = parse_line(raw)
        else {
            // The driver's own excerpt is a line of source and a line of carets.
            let is_carets =
                |line: &str| line.contains('^') && line.chars().all(|c| " \t^~|".contains(c));
            let is_excerpt = after_diagnostic
                && (is_carets(raw) || lines.peek().is_some_and(|next| is_carets(next)));
            if !is_excerpt && !raw.trim().is_empty() {
                text += &format!("{raw}\n");
            }
            continue;
        };
        let quoted = assembly.quote(file, line);
        after_diagnostic = quoted.is_some();
        let (place, source) = quoted.unwrap_or_else(|| (format!("{file}:{line}"), ""));
        text += &format!("{place}:{column}: {severity}: {message}\n");
        if !source.trim().is_empty() && source.len() < 300 {
            let before = source.char_indices().take_while(|(at, _)| at + 1 < column);
            let indent: String = before
                .map(|(_, c)| if c == '\t' { c } else { ' ' })
                .collect();
            text += &format!("  | {source}\n  | {indent}^\n");
        }
        if severity.ends_with("error") {
            first_error.get_or_insert(format!("{place}: {message}"));
        }
    }
    (text, first_error)
}
