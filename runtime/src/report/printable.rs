//! Making what a kernel or a driver wrote safe to show.

/// Text with its control characters spelled out, so that what a kernel prints can neither drive a
/// terminal nor break an XML file.
pub fn printable(text: &str) -> String {
    let is_harmful = |c: char| {
        (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        if is_harmful(c) {
            plain.extend(c.escape_default())
        } else {
            plain.push(c)
        }
    }
    plain
}
