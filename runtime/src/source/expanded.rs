//! The one text that a driver builds, and the way from its lines back to the user's files.

use super::listed::{read_bytes, read_text};
use super::overrides::Override;
use super::pass::Pass;
use super::program_spec::{Compiled, ProgramSpec};
use crate::device::LanguageKind;
use crate::failure::Excerpt;
use std::cmp::Reverse;
use std::path::PathBuf;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64;

/// What the expanded text calls itself, since each driver has another name for it.
pub const WHOLE_TEXT: &str = "<source>";

/// One file or inline text, as the user has it.
#[derive(Clone)]
pub struct SourceFile {
    /// The path as the test gives it, or `<source 1>` for inline text.
    pub name: String,
    /// The text before any pass has edited it.
    pub text: Rc<str>,
}

/// A stretch of the expanded text that comes from one file.
#[derive(Clone)]
pub(super) struct LineOrigin {
    /// The line of the expanded text at which the stretch starts.
    pub start: usize,
    /// A position in the expanded source's files.
    pub file: usize,
    /// The line of that file at which the stretch starts.
    pub line: usize,
}

/// A program as it is given to the driver. For SPIR-V or a binary, it has only options.
#[derive(Clone, Default)]
pub struct ExpandedSource {
    pub language: LanguageKind,
    /// The defines, the sources and what they include, after every pass.
    pub text: String,
    /// The listed sources, one after another, as the user wrote them.
    pub original: String,
    /// The build options.
    pub options: String,
    /// The file of a program that is not text.
    pub(super) compiled: Option<Compiled>,
    /// Every file that went into `text`, once.
    pub files: Vec<SourceFile>,
    /// Each file that was read for it, with what it held.
    pub(super) read: Vec<(PathBuf, String)>,
    /// Whether nothing but `text` and `options` decides what is built.
    pub self_contained: bool,
    /// The directives that may override one of the test's defines.
    pub overrides: Vec<Override>,
    /// Where each stretch of `text` comes from, in order.
    pub(super) origins: Vec<LineOrigin>,
}

/// What a program is made from.
#[derive(Clone, Copy)]
pub enum Code<'a> {
    Text(&'a str),
    Spirv(&'a [u8]),
    Binary(&'a [u8]),
}

impl ExpandedSource {
    /// A program that needs no expanding.
    pub(super) fn of_compiled(compiled: Compiled, options: String) -> Self {
        Self {
            options,
            compiled: Some(compiled),
            self_contained: true,
            ..Self::default()
        }
    }

    /// What the compiler is given.
    pub fn code(&self) -> Code<'_> {
        match &self.compiled {
            None => Code::Text(&self.text),
            Some(compiled) if compiled.is_spirv => Code::Spirv(&compiled.bytes),
            Some(compiled) => Code::Binary(&compiled.bytes),
        }
    }

    pub fn is_text(&self) -> bool {
        self.compiled.is_none()
    }

    /// Whether every file that was read for it still holds the same. That is far quicker to find
    /// out than to expand it again.
    pub fn is_current(&self) -> bool {
        self.read
            .iter()
            .all(|(path, text)| read_text(path).is_ok_and(|now| now == *text))
            && self.compiled.as_ref().is_none_or(|compiled| {
                read_bytes(&compiled.path).is_ok_and(|now| now == compiled.bytes)
            })
    }

    /// Puts the prelude of each pass before the text.
    pub fn add_preludes(&mut self, passes: &[&dyn Pass]) {
        if passes.is_empty() {
            return;
        }
        let program = format!("{} {}", self.text, self.options);
        let mut preludes = String::new();
        for pass in passes {
            preludes += &pass.prelude(&program);
        }
        let lines = preludes.matches('\n').count();
        for origin in &mut self.origins {
            origin.start += lines;
        }
        // The first line is the `#line 2` that names the text, which is right only in that place.
        let second_line = self.text.find('\n').map_or(0, |end| end + 1);
        self.text.insert_str(second_line, &preludes);
    }

    /// `FILE:LINE` and the text of that line, for a place that a driver names.
    pub fn quote(&self, file: &str, line: usize) -> Option<(String, &str)> {
        let (file, line) = self.locate(file, line)?;
        let text = file.text.lines().nth(line.saturating_sub(1));
        Some((format!("{}:{line}", file.name), text.unwrap_or_default()))
    }

    /// The line that a driver names, for a failure.
    pub fn excerpt(&self, file: &str, line: usize, label: String) -> Excerpt {
        let (file, line, text) = match self.locate(file, line) {
            Some((file, line)) => (
                file.name.as_str(),
                line,
                file.text.lines().nth(line.saturating_sub(1)),
            ),
            None => (file, line, None),
        };
        Excerpt {
            file: file.to_owned(),
            line,
            text: text.unwrap_or_default().to_owned(),
            label,
        }
    }

    /// The file and line that a driver means, whether or not it honours `#line`.
    fn locate(&self, named: &str, line: usize) -> Option<(&SourceFile, usize)> {
        self.locator(named)(line).map(|(file, line)| (&self.files[file], line))
    }

    /// As [`Self::locate`], for many lines of the file that a driver has `named`. The function that
    /// it returns gives a position in `files`, and the line there.
    pub fn locator(&self, named: &str) -> impl Fn(usize) -> Option<(usize, usize)> + use<'_> {
        // A driver may put a folder before the name, and one file's name may end in another's.
        let names = self.files.iter().map(|file| name_in_directives(&file.name));
        let file = names
            .enumerate()
            .filter(|(_, name)| named.ends_with(name))
            .min_by_key(|(_, name)| Reverse(name.len()))
            .map(|(position, _)| position);
        let is_whole_text = is_placeholder(named);
        move |line| match file {
            Some(file) => Some((file, line)),
            None if is_whole_text => {
                let origin = self.origins.iter().rfind(|origin| origin.start <= line)?;
                Some((origin.file, origin.line + line - origin.start))
            }
            None => None,
        }
    }
}

/// Whether this is what a driver calls the whole text when it ignores `#line`.
fn is_placeholder(name: &str) -> bool {
    const NAMES: [&str; 5] = [
        "input.cl",
        "<kernel>",
        WHOLE_TEXT,
        "<stdin>",
        "<program source>",
    ];
    // Debug information puts the working folder before a name.
    NAMES.contains(&name)
        || name.ends_with(WHOLE_TEXT)
        || name.bytes().all(|byte| byte.is_ascii_digit())
}

/// What `#line` calls a file. Drivers escape and normalise paths, each in its own way, so any path
/// that is not plain and relative is replaced by a name that none of them changes.
pub(super) fn name_in_directives(name: &str) -> String {
    let is_plain = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c));
    if is_plain && name.contains('/') && !name.starts_with(['/', '.']) {
        name.to_owned()
    } else {
        // A debugger still finds the file by its last part.
        let last = name.rsplit(['/', '\\']).next().unwrap_or(name);
        let last = last.replace(
            |c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c),
            "_",
        );
        format!("{:08x}/{last}", xxh3_64(name.as_bytes()) as u32)
    }
}

/// What a program was built from.
pub struct ProgramSource {
    pub spec: ProgramSpec,
    pub expanded: ExpandedSource,
}
