//! Edits that are made to a program's text while it is expanded.

/// One way in which the text that is built departs from the user's.
///
/// A build takes any list of passes and applies them in order. No pass may change the numbers of
/// the user's lines, because build logs and findings refer to them.
pub trait Pass {
    /// Text that goes before all else. `program` is the rest of the text, and the options.
    fn prelude(&self, _program: &str) -> String {
        String::new()
    }

    /// Whether the driver itself must know the user's files and lines.
    fn needs_line_directives(&self) -> bool {
        false
    }

    /// The text of one file with this pass's edits, if it has any for that file.
    fn edit(&self, _text: &str) -> Option<String> {
        None
    }

    /// A directive to put at the start of a file, and after each of its conditional directives.
    /// `file` is a position in the expanded source's files, and `line` is the line that follows.
    fn branch_marker(&self, _file: usize, _line: usize) -> Option<String> {
        None
    }
}

/// Keeps the user's files and lines in a program that a debugger or another program will read.
pub struct KeepPlaces;

impl Pass for KeepPlaces {
    fn needs_line_directives(&self) -> bool {
        true
    }
}
