//! Making text that a kernel or a driver wrote safe to show.

/// Text with its control characters spelled out, so that what a kernel prints can neither drive a
/// terminal nor break an XML file.
pub fn printable(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        if is_harmful(c) {
            plain.extend(c.escape_default());
        } else {
            plain.push(c);
        }
    }
    plain
}

fn is_harmful(c: char) -> bool {
    match c {
        '\n' | '\t' => false,
        // These two are not control characters, but XML forbids them.
        '\u{fffe}' | '\u{ffff}' => true,
        _ => c.is_control(),
    }
}
