//! Joining a recipe's files, and the files that they include, into the one text that is built.
//!
//! Includes are expanded here, not by the driver. That makes the text its own cache key, gives
//! included files the same care as listed ones, and spares drivers paths with spaces. An include
//! that cannot be expanded is left to the driver, and such a program is never cached.

use super::lex::{directives, is_conditional, lex, words};
use super::mutate::{Mutant, live_marker};
use super::recipe::{Recipe, Source, SourceKind, package_root, plain_lines, read_text};
use crate::failure::{Result, refuse};
use crate::limits::SOURCE_BYTES;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Past this much text, headers that include each other many times over are left to the driver.
const EXPANDED_BYTES: usize = 8 << 20;

/// How the text that is built departs from the user's.
#[derive(Clone, Copy, Default)]
pub struct Edits<'a> {
    pub worst_case_builtins: bool,
    pub mutant: Option<&'a Mutant>,
    /// Defines a macro in each branch of each `#if`, so that a probe can tell which are active.
    pub mark_branches: bool,
}

/// One file or inline text, as the user has it.
pub struct SourceFile {
    pub name: String,
    pub text: Rc<str>,
}

#[derive(Default)]
pub struct Assembly {
    pub text: String,
    /// The listed sources, one after another.
    pub original: String,
    pub options: String,
    pub files: Vec<SourceFile>,
    /// Nothing but `text` and `options` decides what is built.
    pub self_contained: bool,
    /// From this line of `text` on, the lines are those of this piece from this line.
    origins: Vec<(usize, usize, usize)>,
}

impl Assembly {
    /// For SPIR-V or a binary, which has no text.
    pub fn compiled(recipe: &Recipe) -> Self {
        Self {
            options: recipe.options.join(" "),
            self_contained: true,
            ..Self::default()
        }
    }

    /// The piece and line that a driver means, whether or not it honours `#line`.
    pub fn locate(&self, file: &str, line: usize) -> Option<(&SourceFile, usize)> {
        if let Some(piece) = self
            .files
            .iter()
            .find(|piece| file.ends_with(&line_name(&piece.name)))
        {
            return Some((piece, line));
        }
        let unnamed = matches!(
            file,
            "input.cl" | "<kernel>" | "<source>" | "<stdin>" | "<program source>"
        ) || file.bytes().all(|byte| byte.is_ascii_digit());
        let &(start, piece, first) = self
            .origins
            .iter()
            .rev()
            .find(|origin| origin.0 <= line)
            .filter(|_| unnamed)?;
        Some((&self.files[piece], first + line - start))
    }
}

/// What `#line` calls a piece. Drivers escape and normalise real paths, each in its own way.
fn line_name(name: &str) -> String {
    let readable: String = name
        .chars()
        .map(|c| {
            if c.is_ascii_alphanumeric() || "._-/".contains(c) {
                c
            } else {
                '_'
            }
        })
        .collect();
    match readable == name && name.contains('/') && !name.starts_with(['/', '.']) {
        true => readable,
        false => crate::files::file_name(name),
    }
}

pub fn assemble(recipe: &Recipe, edits: Edits) -> Result<Assembly> {
    let (options, mut folders) = split_options(&recipe.options.join(" "));
    for folder in &recipe.include {
        if !package_root().join(folder).is_dir() {
            refuse!(
                "the include folder `{}` does not exist in {}",
                folder.display(),
                package_root().display()
            );
        }
        folders.push(folder.clone());
    }
    let listed = recipe
        .sources
        .iter()
        .map(read_entry)
        .collect::<Result<Vec<_>>>()?;
    folders.extend(
        listed
            .iter()
            .filter_map(|(path, _)| Some(path.as_ref()?.parent()?.to_owned())),
    );
    folders.push(PathBuf::new());

    let self_contained = !["-include", "-imacros", "@"]
        .iter()
        .any(|option| options.contains(option));
    let mut joiner = Joiner {
        assembly: Assembly {
            options,
            self_contained,
            ..Assembly::default()
        },
        folders,
        edits,
        open: Vec::new(),
        lines: 0,
    };
    joiner.prelude(&recipe.defines)?;
    for (position, (path, text)) in listed.iter().enumerate() {
        let name = path.as_ref().map_or_else(
            || format!("<source {}>", position + 1),
            |path| path.display().to_string(),
        );
        joiner.append(name, path.as_deref(), text)?;
    }
    let Joiner {
        mut assembly,
        folders,
        ..
    } = joiner;
    assembly.original = listed
        .iter()
        .map(|(_, text)| text.as_str())
        .collect::<Vec<_>>()
        .join("\n");
    if !assembly.self_contained {
        folders
            .iter()
            .for_each(|folder| assembly.options += &include_option(folder));
    }
    Ok(assembly)
}

fn read_entry(Source(entry): &Source) -> Result<(Option<PathBuf>, String)> {
    match entry {
        SourceKind::File(path) => Ok((Some(path.clone()), read_text(path)?)),
        SourceKind::Text(text, _) if text.contains('\0') => {
            refuse!("the source text holds a NUL character")
        }
        SourceKind::Text(text, path) => Ok((path.clone(), plain_lines(text))),
        SourceKind::Broken(failure) => Err((**failure).clone().into()),
        SourceKind::Spirv(path) | SourceKind::Binary(path) => {
            refuse!("`{}` is not OpenCL C", path.display())
        }
    }
}

/// Takes the `-I` folders out of a string of options.
fn split_options(options: &str) -> (String, Vec<PathBuf>) {
    let mut quoted = false;
    let separates = move |c: char| {
        quoted ^= c == '"';
        c.is_whitespace() && !quoted
    };
    let mut words = options.split(separates).filter(|word| !word.is_empty());
    let (mut kept, mut folders) = (Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        match word.strip_prefix("-I") {
            Some("") => folders.extend(words.next()),
            Some(folder) => folders.push(folder),
            None => kept.push(word),
        }
    }
    (
        kept.join(" "),
        folders
            .into_iter()
            .map(|folder| folder.trim_matches('"').into())
            .collect(),
    )
}

fn include_option(folder: &Path) -> String {
    let full = package_root().join(folder);
    // PoCL 3 takes no spaces here, quoted or not, and a relative path often has none.
    let here = std::env::current_dir().unwrap_or_default();
    let spaced = |path: &Path| path.to_string_lossy().contains(' ');
    let path = match full.strip_prefix(here) {
        Ok(relative) if spaced(&full) => Path::new(".").join(relative),
        _ => full,
    };
    if spaced(&path) {
        format!(" -I \"{}\"", path.display())
    } else {
        format!(" -I {}", path.display())
    }
}

struct Joiner<'a> {
    assembly: Assembly,
    folders: Vec<PathBuf>,
    edits: Edits<'a>,
    /// The files being expanded, outermost first.
    open: Vec<PathBuf>,
    lines: usize,
}

impl Joiner<'_> {
    fn push(&mut self, text: &str) {
        self.assembly.text.push_str(text);
        self.lines += text.matches('\n').count();
    }

    fn push_line(&mut self, line: &str) {
        if !self.assembly.text.is_empty() && !self.assembly.text.ends_with('\n') {
            self.push("\n");
        }
        self.push(line);
        self.push("\n");
    }

    /// Declares that what follows is `piece` from `line` on.
    fn resume(&mut self, piece: usize, line: usize) {
        self.push_line(&format!(
            "#line {line} \"{}\"",
            line_name(&self.assembly.files[piece].name)
        ));
        self.assembly.origins.push((self.lines + 1, piece, line));
    }

    /// Defines are written into the text, where no value can turn into another option.
    fn prelude(&mut self, defines: &[(String, String)]) -> Result {
        let mut prelude = String::new();
        if self.edits.worst_case_builtins {
            prelude += include_str!("worst_case.cl");
            let unary = [
                "cos", "exp", "exp2", "exp10", "log", "log2", "log10", "rsqrt", "sin", "sqrt",
                "tan",
            ];
            let others = [
                ("divide", "a, b", "(a) / (b)"),
                ("recip", "a", "1.0f / (a)"),
                ("powr", "a, b", "powr(a, b)"),
            ];
            let unary = unary.map(|name| (name, "a", format!("{name}(a)")));
            for (name, params, exact) in unary
                .into_iter()
                .chain(others.map(|(name, params, exact)| (name, params, exact.to_owned())))
            {
                for family in ["native", "half"] {
                    let _ = writeln!(
                        prelude,
                        "#undef {family}_{name}\n#define {family}_{name}({params}) kt_coarse({exact})"
                    );
                }
            }
        }
        for (name, value) in defines {
            let is_word =
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let line = format!("#define {name} {value}\n");
            let stays_on_its_line = lex(&format!("{line}end"))
                .last()
                .is_some_and(|last| last.text == "end" && last.directive.is_none());
            if !is_word || value.contains(['\n', '\r', '\0']) || !stays_on_its_line {
                refuse!(
                    "cannot define {name:?} as {value:?}: a define is a name and one line of text"
                );
            }
            prelude += &line;
        }
        self.push(&prelude);
        Ok(())
    }

    fn append(&mut self, name: String, path: Option<&Path>, written: &str) -> Result {
        if self.assembly.text.len() + written.len() > SOURCE_BYTES {
            refuse!(
                "with `{name}`, the program is larger than the limit of {} MiB",
                SOURCE_BYTES >> 20
            );
        }
        let files = &mut self.assembly.files;
        let piece = files
            .iter()
            .position(|piece| piece.name == name && *piece.text == *written)
            .unwrap_or_else(|| {
                files.push(SourceFile {
                    name,
                    text: written.into(),
                });
                files.len() - 1
            });
        let mutated = self.edits.mutant.and_then(|mutant| mutant.apply(written));
        let text = mutated.as_deref().unwrap_or(written);
        if ["__has_include", "__DATE__", "__TIME"]
            .iter()
            .any(|word| text.contains(word))
        {
            self.assembly.self_contained = false;
        }
        let tokens = if text.contains('#') {
            lex(text)
        } else {
            Vec::new()
        };
        // Only directives ask which file this is.
        let identity = path
            .filter(|_| !tokens.is_empty())
            .and_then(|path| package_root().join(path).canonicalize().ok());
        let once = identity.as_ref().filter(|_| {
            directives(&tokens).any(|directive| words(directive) == ["pragma", "once"])
        });
        if let Some(file) = once {
            let guard = format!(
                "KT_ONCE_{:x}",
                xxhash_rust::xxh3::xxh3_64(file.as_os_str().as_encoded_bytes())
            );
            self.push_line(&format!("#ifndef {guard}\n#define {guard}"));
        }
        self.open.push(identity.clone().unwrap_or_default());
        self.branch(piece, 1);

        let mut copied = 0;
        for directive in directives(&tokens) {
            let (start, last) = (directive[0].start, directive[directive.len() - 1]);
            let end = text[last.end()..]
                .find('\n')
                .map_or(text.len(), |rest| last.end() + rest + 1);
            let next_line = last.line + last.text.matches('\n').count() + 1;
            let included = match words(directive)[..] {
                ["pragma", "once"] => None,
                ["include", ref target @ ..] => match self.find_include(&target.concat(), path) {
                    Some(found) => Some(found),
                    None => {
                        self.assembly.self_contained = false;
                        continue;
                    }
                },
                // An inactive branch hides the `#line` after any include that it holds.
                [name, ..] if is_conditional(name) => {
                    self.push(&text[copied..end]);
                    copied = end;
                    self.branch(piece, next_line);
                    continue;
                }
                _ => continue,
            };
            self.push(&text[copied..start]);
            copied = end;
            if let Some(file) = included.flatten() {
                self.append(file.display().to_string(), Some(&file), &read_text(&file)?)?;
            }
            self.resume(piece, next_line);
        }
        self.push(&text[copied..]);
        self.push_line(if once.is_some() { "\n#endif" } else { "" });
        self.open.pop();
        Ok(())
    }

    fn branch(&mut self, piece: usize, line: usize) {
        if self.edits.mark_branches {
            self.push_line(&format!("#define {}", live_marker(piece, line)));
        }
        self.resume(piece, line);
    }

    /// The file to expand; `Some(None)` for a guarded header that includes itself, which adds
    /// nothing; `None` if the driver has to deal with it.
    fn find_include(&self, target: &str, includer: Option<&Path>) -> Option<Option<PathBuf>> {
        let quoted = target
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        let name = quoted.or_else(|| target.strip_prefix('<')?.strip_suffix('>'))?;
        let beside = includer.and_then(Path::parent).filter(|_| quoted.is_some());
        let mut candidates = beside
            .into_iter()
            .chain(self.folders.iter().map(PathBuf::as_path))
            .map(|folder| folder.join(name));
        let file = candidates.find(|file| package_root().join(file).is_file())?;
        if self
            .open
            .contains(&package_root().join(&file).canonicalize().ok()?)
        {
            let text = read_text(&file).ok()?;
            let tokens = lex(&text);
            let mut first = directives(&tokens).map(words);
            return match (first.next()?.as_slice(), first.next()?.as_slice()) {
                (["pragma", "once"], _) => Some(None),
                (["ifndef", guard], ["define", defined, ..]) if guard == defined => Some(None),
                _ => None,
            };
        }
        (self.assembly.text.len() < EXPANDED_BYTES).then_some(Some(file))
    }
}
