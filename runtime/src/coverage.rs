//! How often the lines and branches of the user's kernel files have run.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The counts of one file. `results.json` stores this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileCoverage {
    /// The file's name as a test gives it.
    pub file: String,
    /// Its absolute path, which inline text lacks.
    pub path: Option<String>,
    /// The hash of its text, in hexadecimal. Counts of different texts are never added up.
    pub hash: String,
    /// How often each line that has code has run.
    pub lines: BTreeMap<usize, u64>,
    /// How often each branch of a line has gone each way.
    pub branches: BTreeMap<usize, Vec<[u64; 2]>>,
}

/// The text of each file, by its hash.
pub type SourceTexts = BTreeMap<String, String>;

pub fn hash_of(text: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes()))
}

/// How many of some lines, or ways through branches, have run.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub run: usize,
    pub total: usize,
}

impl Share {
    fn of(counts: impl Iterator<Item = u64>) -> Self {
        counts.fold(Self::default(), |share, count| Self {
            run: share.run + usize::from(count > 0),
            total: share.total + 1,
        })
    }

    pub fn of_lines(files: &[FileCoverage]) -> Self {
        Self::of(files.iter().flat_map(|file| file.lines.values().copied()))
    }

    pub fn of_branches(files: &[FileCoverage]) -> Self {
        Self::of(
            files
                .iter()
                .flat_map(|file| file.branches.values().flatten().flatten().copied()),
        )
    }

    pub fn percent(self) -> f64 {
        100.0 * self.run as f64 / self.total as f64
    }
}

impl FileCoverage {
    /// What two tests that spell its name differently agree on.
    fn identity(&self) -> (&str, &str) {
        (self.path.as_ref().unwrap_or(&self.file), &self.hash)
    }

    fn add(&mut self, other: &Self) {
        for (&line, count) in &other.lines {
            *self.lines.entry(line).or_default() += count;
        }
        for (&line, theirs) in &other.branches {
            let ours = self.branches.entry(line).or_default();
            ours.resize(ours.len().max(theirs.len()), [0; 2]);
            for (ours, theirs) in ours.iter_mut().zip(theirs) {
                *ours = [ours[0] + theirs[0], ours[1] + theirs[1]];
            }
        }
    }

    pub fn unrun_lines(&self) -> impl Iterator<Item = usize> {
        self.lines
            .iter()
            .filter(|(_, count)| **count == 0)
            .map(|(line, _)| *line)
    }

    /// The lines with a branch that has run, and has always gone the same way.
    pub fn one_way_lines(&self) -> impl Iterator<Item = usize> {
        let is_one_way = |went: &[u64; 2]| (went[0] == 0) != (went[1] == 0);
        self.branches
            .iter()
            .filter(move |(_, branches)| branches.iter().any(is_one_way))
            .map(|(line, _)| *line)
    }
}

/// The sum of the counts of each file, in the order of their paths.
pub fn merged<'a>(parts: impl IntoIterator<Item = &'a FileCoverage>) -> Vec<FileCoverage> {
    let mut files: BTreeMap<_, FileCoverage> = BTreeMap::new();
    for part in parts {
        files
            .entry(part.identity())
            .and_modify(|sum| sum.add(part))
            .or_insert_with(|| part.clone());
    }
    files.into_values().collect()
}
