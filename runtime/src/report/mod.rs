//! Finished tests as text and files. It knows nothing of OpenCL or of workers.

mod folder;
mod html;
mod junit;
mod results;
mod summary;

pub use folder::{Contribution, write};
pub use results::{DeviceEntry, MutantEntry, Status, TestEntry};
pub use summary::summary;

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
