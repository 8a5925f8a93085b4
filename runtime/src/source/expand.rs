//! Joining a program's files, and the files that they include, into the one text that is built.
//!
//! Includes are expanded here, not by the driver. That makes the text its own cache key, gives
//! included files the same care as listed ones, and spares drivers paths with spaces. An include
//! that cannot be expanded is left to the driver, and such a program is never cached.

use super::expanded::{ExpandedSource, LineOrigin, SourceFile, WHOLE_TEXT, name_in_directives};
use super::include_once::{IncludedOnce, is_guarded, without_pragma_once};
use super::lex::{Token, directives, is_conditional, lex, words};
use super::listed::{Source, SourceKind, plain_lines, read_text};
use super::overrides::{self, Override};
use super::pass::Pass;
use super::program_spec::{ProgramSpec, include_option, reads_other_files, split_include_folders};
use crate::device::LanguageKind;
use crate::failure::{Result, bail};
use crate::limits::SOURCE_BYTES;
use crate::package::package_root;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// Past this much text, headers that include each other many times over are left to the driver.
const EXPANDED_BYTES: usize = 8 << 20;

/// A header with `#pragma once` is expanded again in each branch of an `#if` that may not have seen
/// it. After this many times, it is left to the driver.
const EXPANSIONS: usize = 16;

/// A program that mentions one of these can change while its text stays the same.
const VOLATILE_WORDS: [&str; 3] = ["__has_include", "__DATE__", "__TIME"];

/// Reads the program's files and joins them, with the edits of every pass.
pub fn expand(
    language: LanguageKind,
    program_spec: &ProgramSpec,
    passes: &[&dyn Pass],
) -> Result<ExpandedSource> {
    if let Some(compiled) = program_spec.compiled()? {
        return Ok(ExpandedSource::of_compiled(
            compiled,
            program_spec.options.join(" "),
        ));
    }
    let (options, mut folders) = split_include_folders(&program_spec.options.join(" "));
    for folder in &program_spec.include {
        if !package_root().join(folder).is_dir() {
            bail!(
                "the include folder `{}` does not exist in {}",
                folder.display(),
                package_root().display()
            );
        }
        folders.push(folder.clone());
    }
    let mut listed = Vec::new();
    for source in &program_spec.sources {
        let (path, text) = read_source(source)?;
        if let Some(folder) = path.and_then(Path::parent) {
            folders.push(folder.to_owned());
        }
        listed.push((path, text));
    }
    folders.push(PathBuf::new());

    let join = |expands_includes: bool, has_line_directives: bool| -> Result<Joiner> {
        let mut joiner = Joiner {
            expanded: ExpandedSource {
                language,
                self_contained: !reads_other_files(&options),
                options: options.clone(),
                ..ExpandedSource::default()
            },
            folders: &folders,
            defines: &program_spec.defines,
            passes,
            expands_includes,
            has_line_directives,
            open: Vec::new(),
            once: IncludedOnce::default(),
            driver_finds_headers: false,
            lines: 0,
        };
        joiner.push(&format!("#line 2 \"{WHOLE_TEXT}\"\n"));
        joiner.append_all(&listed)?;
        Ok(joiner)
    };
    let wants_lines = passes.iter().any(|pass| pass.needs_line_directives());
    let mut joiner = join(true, wants_lines)?;
    // The driver would not know that a header which it includes once is already in the text, nor
    // in which folder `#include_next` is to go on searching.
    let text = &joiner.expanded.text;
    let leaves_includes =
        joiner.driver_finds_headers && (!joiner.once.is_empty() || text.contains("include_next"));
    let asks_for_place = text.contains("__LINE__") || text.contains("__FILE__");
    if leaves_includes || asks_for_place {
        joiner = join(!leaves_includes, wants_lines || asks_for_place)?;
    }
    let mut expanded = joiner.expanded;
    expanded.text += &overrides::epilogue(expanded.overrides.len(), language);
    expanded.add_preludes(passes);
    let texts: Vec<&str> = listed.iter().map(|(_, text)| text.as_str()).collect();
    expanded.original = texts.join("\n");
    for (Source(kind), (_, text)) in program_spec.sources.iter().zip(listed) {
        if let SourceKind::File(path) = kind {
            expanded.read.push((path.clone(), text));
        }
    }
    if !expanded.self_contained && language != LanguageKind::Wgsl {
        for folder in &folders {
            expanded.options += &include_option(folder);
        }
    }
    Ok(expanded)
}

/// The file that a source comes from, if any, and its text.
fn read_source(Source(kind): &Source) -> Result<(Option<&Path>, String)> {
    match kind {
        SourceKind::File(path) => Ok((Some(path), read_text(path)?)),
        SourceKind::Text(text, _) if text.contains('\0') => {
            bail!("the source text holds a NUL character")
        }
        SourceKind::Text(text, path) => Ok((path.as_deref(), plain_lines(text))),
        SourceKind::Broken(failure) => Err((**failure).clone().into()),
        SourceKind::Spirv(_) | SourceKind::Binary(_) => {
            unreachable!("a compiled program is not expanded")
        }
    }
}

/// The `#define` for one of the test's defines. It goes into the text and not into the options,
/// where a value could turn into another option.
pub fn define_line(name: &str, value: &str) -> Result<String> {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let line = format!("#define {name} {value}\n");
    // An open comment or a last backslash in the value would swallow the line after it.
    let followed = format!("{line}end");
    let stays_on_its_line = lex(&followed)
        .last()
        .is_some_and(|last| last.text == "end" && last.directive.is_none());
    if !is_word || value.contains(['\n', '\r', '\0']) || !stays_on_its_line {
        bail!("cannot define {name:?} as {value:?}: a define is a name and one line of text");
    }
    Ok(line)
}

/// What becomes of an `#include`.
enum Inclusion {
    /// This file's text takes its place.
    Expand(PathBuf),
    /// The directive is dropped, because its header is guarded and has already been seen.
    Skip,
    /// The directive stays, and the driver has to find the file.
    LeaveToDriver,
    /// The directive stays, and names no file in the package: one of the system, or none at all.
    NotOurs,
}

/// One attempt at joining the files. [`expand`] makes a second if the first shows that includes
/// must be left to the driver, or that the program needs `#line` directives.
struct Joiner<'a> {
    expanded: ExpandedSource,
    /// Where includes are looked for, in order, relative to the package root.
    folders: &'a [PathBuf],
    defines: &'a [(String, String)],
    passes: &'a [&'a dyn Pass],
    /// Whether any include is expanded here. Otherwise all are left to the driver.
    expands_includes: bool,
    /// Whether `#line` tells the driver where each stretch comes from. It usually does not, because
    /// Clang then loses its warning about `if (x);`, and we can map the lines back ourselves.
    has_line_directives: bool,
    /// The canonical paths of the files being expanded, outermost first.
    open: Vec<PathBuf>,
    once: IncludedOnce,
    /// Whether an include that is left to the driver may name one of the user's headers.
    driver_finds_headers: bool,
    /// The number of whole lines in the text so far.
    lines: usize,
}

impl Joiner<'_> {
    fn push(&mut self, text: &str) {
        self.expanded.text.push_str(text);
        self.lines += text.matches('\n').count();
    }

    fn push_line(&mut self, line: &str) {
        if !self.expanded.text.is_empty() && !self.expanded.text.ends_with('\n') {
            self.push("\n");
        }
        self.push(line);
        self.push("\n");
    }

    /// Notes that what follows is `file` from `line` on.
    fn resume(&mut self, file: usize, line: usize) {
        let name = name_in_directives(&self.expanded.files[file].name);
        // Even as a comment, this keeps apart two programs that differ only in their files' names.
        let start = if self.has_line_directives { "#" } else { "// " };
        self.push_line(&format!("{start}line {line} \"{name}\""));
        let start = self.lines + 1;
        self.expanded.origins.push(LineOrigin { start, file, line });
    }

    /// Adds each pass's marker for the branch of an `#if` that starts at this line, and resumes
    /// there.
    fn start_branch(&mut self, file: usize, line: usize) {
        for pass in self.passes {
            if let Some(marker) = pass.branch_marker(file, line) {
                self.push_line(&marker);
            }
        }
        self.resume(file, line);
    }

    /// Notes that the directive which follows, at this line, overrides the test's define.
    fn mark_override(&mut self, name: &str, file: usize, line: usize) {
        let marker = overrides::marker(self.expanded.overrides.len());
        let place = format!("{}:{line}", self.expanded.files[file].name);
        self.expanded.overrides.push(Override {
            name: name.to_owned(),
            place,
        });
        self.push_line(&format!("#define {marker}"));
        self.resume(file, line);
    }

    /// The position of a file among the expanded source's, which gain it if it is new.
    fn register(&mut self, name: String, text: &str) -> usize {
        let files = &mut self.expanded.files;
        if let Some(known) = files
            .iter()
            .position(|file| file.name == name && *file.text == *text)
        {
            return known;
        }
        let text = text.into();
        files.push(SourceFile { name, text });
        files.len() - 1
    }

    /// Adds the defines, and then each listed source with the file that it comes from, if any.
    fn append_all(&mut self, listed: &[(Option<&Path>, String)]) -> Result {
        for (name, value) in self.defines {
            self.push(&define_line(name, value)?);
        }
        for (position, (path, text)) in listed.iter().enumerate() {
            let name = match path {
                Some(path) => path.display().to_string(),
                None => format!("<source {}>", position + 1),
            };
            self.append(name, *path, text)?;
        }
        Ok(())
    }

    /// Adds one file, with all that it includes.
    fn append(&mut self, name: String, path: Option<&Path>, written: &str) -> Result {
        if self.expanded.text.len() + written.len() > SOURCE_BYTES {
            bail!(
                "with `{name}`, the program is larger than the limit of {} MiB",
                SOURCE_BYTES >> 20
            );
        }
        let file = self.register(name, written);
        let mut edited: Option<String> = None;
        for pass in self.passes {
            edited = pass.edit(edited.as_deref().unwrap_or(written)).or(edited);
        }
        let text = edited.as_deref().unwrap_or(written);
        if VOLATILE_WORDS.iter().any(|word| text.contains(word)) {
            self.expanded.self_contained = false;
        }

        // Most kernels have no directive, and need neither the lexer nor the file system here.
        if !text.contains('#') && !text.contains("%:") && !text.contains("_Pragma") {
            self.start_branch(file, 1);
            self.push(text);
            self.push_line("");
            return Ok(());
        }
        let stripped = without_pragma_once(text);
        let is_once = path.is_some() && stripped.is_some();
        let text = stripped.as_deref().unwrap_or(text);
        let tokens = lex(text);
        let canonical = path.and_then(canonical).unwrap_or_default();
        // `#pragma once` means nothing once its file is part of another, so a guard replaces it.
        if is_once {
            self.once.add(&canonical);
            let guard = format!(
                "KT_ONCE_{:x}",
                xxh3_64(canonical.as_os_str().as_encoded_bytes())
            );
            self.push_line(&format!("#ifndef {guard}\n#define {guard}"));
        }
        self.open.push(canonical);
        self.copy(file, path, text, &tokens)?;
        self.open.pop();
        self.push_line(if is_once { "\n#endif" } else { "" });
        Ok(())
    }

    /// Copies a file's text, and expands its includes on the way.
    fn copy(&mut self, file: usize, path: Option<&Path>, text: &str, tokens: &[Token]) -> Result {
        self.start_branch(file, 1);
        let mut copied = 0;
        for directive in directives(tokens) {
            let last = directive[directive.len() - 1];
            let end = match text[last.end()..].find('\n') {
                Some(rest) => last.end() + rest + 1,
                None => text.len(),
            };
            let later = &tokens[tokens.partition_point(|token| token.start < end)..];
            if let Some(name) = overrides::overridden(directive, later, self.defines) {
                self.push(&text[copied..directive[0].start]);
                copied = directive[0].start;
                self.mark_override(name, file, directive[0].line);
                continue;
            }
            let inclusion = match words(directive)[..] {
                ["include", ref target @ ..] => self.resolve_include(&target.concat(), path),
                ["include_next", ..] => Inclusion::LeaveToDriver,
                // An inactive branch hides the `#line` after any include that it holds, so the
                // line is given again after every conditional directive.
                [name, ..] if is_conditional(name) => {
                    self.once.follow(name);
                    self.push(&text[copied..end]);
                    copied = end;
                    self.start_branch(file, last.next_line());
                    continue;
                }
                _ => continue,
            };
            if matches!(inclusion, Inclusion::LeaveToDriver | Inclusion::NotOurs) {
                self.driver_finds_headers |= matches!(inclusion, Inclusion::LeaveToDriver);
                // Nearly every CUDA file includes headers of the toolkit, which change only with
                // the compiler.
                let is_toolkits = matches!(inclusion, Inclusion::NotOurs)
                    && self.expanded.language == LanguageKind::Cuda;
                self.expanded.self_contained &= is_toolkits;
                continue;
            }
            self.push(&text[copied..directive[0].start]);
            copied = end;
            if let Inclusion::Expand(header) = inclusion {
                let text = read_text(&header)?;
                self.append(header.display().to_string(), Some(&header), &text)?;
                self.expanded.read.push((header, text));
            }
            self.resume(file, last.next_line());
        }
        self.push(&text[copied..]);
        Ok(())
    }

    /// Decides what becomes of an include. `target` is what follows `#include`, with its quotes or
    /// angle brackets.
    fn resolve_include(&self, target: &str, includer: Option<&Path>) -> Inclusion {
        let names_a_macro = !target.starts_with(['"', '<']);
        if names_a_macro || !self.expands_includes {
            return Inclusion::LeaveToDriver;
        }
        let Some(header) = self.find_header(target, includer) else {
            return Inclusion::NotOurs;
        };
        let Some(canonical) = canonical(&header) else {
            return Inclusion::LeaveToDriver;
        };
        if self.once.is_certain(&canonical) {
            return Inclusion::Skip;
        }
        if self.open.contains(&canonical) {
            if read_text(&header).is_ok_and(|text| is_guarded(&text)) {
                return Inclusion::Skip;
            }
            return Inclusion::LeaveToDriver;
        }
        if self.expanded.text.len() >= EXPANDED_BYTES || self.once.times(&canonical) >= EXPANSIONS {
            return Inclusion::LeaveToDriver;
        }
        Inclusion::Expand(header)
    }

    fn find_header(&self, target: &str, includer: Option<&Path>) -> Option<PathBuf> {
        let (name, beside) = match target.strip_prefix('"') {
            Some(rest) => (rest.strip_suffix('"')?, includer.and_then(Path::parent)),
            None => (target.strip_prefix('<')?.strip_suffix('>')?, None),
        };
        for folder in beside
            .into_iter()
            .chain(self.folders.iter().map(PathBuf::as_path))
        {
            let header = folder.join(name);
            if package_root().join(&header).is_file() {
                return Some(header);
            }
        }
        None
    }
}

fn canonical(path: &Path) -> Option<PathBuf> {
    package_root().join(path).canonicalize().ok()
}
