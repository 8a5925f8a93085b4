//! A device's counts of the lines and branches of a test's programs, in terms of the user's files.

use std::rc::Rc;

use super::{BuiltProgram, Session};
use crate::backend::Frontier;
use crate::coverage::{FileCoverage, SourceTexts, hash_of, merged};
use crate::package::package_root;
use crate::source::GENERATED;

impl Session {
    /// The programs that the test has used, in the order in which it first did.
    fn programs(&self) -> Vec<Rc<BuiltProgram>> {
        let mut programs: Vec<Rc<BuiltProgram>> = Vec::new();
        for (program, _) in self.used.borrow().iter() {
            if !programs.iter().any(|known| Rc::ptr_eq(known, program)) {
                programs.push(program.clone());
            }
        }
        programs
    }

    /// The counts of every file, and its text. `owner` is the function that inline text is named
    /// after.
    pub fn take_coverage(&self, owner: &str) -> (Vec<FileCoverage>, SourceTexts) {
        let mut texts = SourceTexts::new();
        let files: Vec<_> = self
            .programs()
            .iter()
            .flat_map(|program| files_of(program, owner, &mut texts))
            .collect();
        (merged(&files), texts)
    }

    /// The frontier of each of the test's first few programs. One that builds a program for each
    /// size has many.
    pub fn take_frontiers(&self) -> Vec<Frontier> {
        const FEW: usize = 16;
        self.programs()
            .iter()
            .take(FEW)
            .map(|program| program.raw.take_frontier())
            .collect()
    }
}

fn files_of(program: &BuiltProgram, owner: &str, texts: &mut SourceTexts) -> Vec<FileCoverage> {
    let expanded = &program.source.expanded;
    let mut files = vec![FileCoverage::default(); expanded.files.len()];
    for counts in program.raw.take_counts() {
        let locate = expanded.locator(&counts.name);
        for (line, count) in counts.lines {
            if let Some((file, line)) = locate(line) {
                *files[file].lines.entry(line).or_default() += count;
            }
        }
        for (line, went) in counts.branches {
            if let Some((file, line)) = locate(line) {
                files[file].branches.entry(line).or_default().push(went);
            }
        }
    }
    for (file, source) in files.iter_mut().zip(&expanded.files) {
        if file.lines.is_empty() || source.name == GENERATED {
            file.lines.clear();
            continue;
        }
        let lines: Vec<&str> = source.text.lines().collect();
        file.lines.retain(|line, _| {
            lines
                .get(line.wrapping_sub(1))
                .is_some_and(|text| has_code(text))
        });
        file.branches
            .retain(|line, _| file.lines.contains_key(line));
        file.path = package_root()
            .join(&source.name)
            .canonicalize()
            .ok()
            .map(|path| path.display().to_string());
        file.file = if file.path.is_some() {
            source.name.clone()
        } else {
            format!("{} of {owner}", source.name)
        };
        file.hash = hash_of(&source.text);
        texts.insert(file.hash.clone(), source.text.to_string());
    }
    files.retain(|file| !file.lines.is_empty());
    files
}

/// The compiler gives the jump at the end of a block to its closing brace, which no reader takes
/// for code.
fn has_code(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_whitespace() || "{};".contains(c));
    let rest = rest
        .strip_prefix("else")
        .unwrap_or(rest)
        .trim_start_matches([' ', '{']);
    !(rest.is_empty()
        || rest.starts_with("//")
        || (rest.starts_with("/*") && rest.trim_end().ends_with("*/")))
}
