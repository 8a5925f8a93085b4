//! The command that runs one test again.

use super::config::Config;
use super::plan::Test;
use crate::declare::ReferenceKind;
use crate::source::package_root;
use std::fs;

pub fn command(config: &Config, test: &Test) -> String {
    let mut words: Vec<String> = ["cargo", "test"].map(str::to_owned).to_vec();
    // Only the root of a workspace has a lock file.
    if !package_root().join("Cargo.lock").exists() {
        words.extend(["-p".to_owned(), config.target.package.to_owned()]);
    }
    words.extend(target_flags(config.target.crate_name));
    words.extend(
        [
            "--",
            "--exact",
            &test.name,
            "--seed",
            &config.seed.to_string(),
        ]
        .map(str::to_owned),
    );
    let ignored = test.record.is_some_and(|record| record.ignore.is_some());
    let switches = [
        ("--sanitize", config.sanitize),
        ("--thorough", config.thorough),
        ("--include-ignored", ignored),
    ];
    words.extend(
        switches
            .iter()
            .filter(|switch| switch.1)
            .map(|switch| switch.0.to_owned()),
    );
    words.extend(
        config
            .timeout
            .iter()
            .flat_map(|seconds| ["--timeout".to_owned(), seconds.to_string()]),
    );
    if let Some(selector) = config.selector().filter(|_| {
        test.record
            .is_some_and(|record| record.reference == ReferenceKind::Devices)
    }) {
        words.extend(["--device".to_owned(), selector]);
    }
    words
        .iter()
        .map(|word| quoted(word))
        .collect::<Vec<_>>()
        .join(" ")
}

/// A crate's name has `_` where its target's may have `-`. The manifest has the true spelling,
/// because that is where `harness = false` is.
fn target_flags(crate_name: &str) -> Vec<String> {
    let manifest = fs::read_to_string(package_root().join("Cargo.toml")).unwrap_or_default();
    let spelling = |table: &str| {
        let entries = manifest
            .split(table)
            .skip(1)
            .filter_map(|rest| rest.split("\n[").next());
        entries
            .flat_map(|entry| entry.split(['"', '\'']))
            .find(|text| text.replace('-', "_") == crate_name)
    };
    match spelling("[[test]]") {
        None if manifest
            .split("[lib]")
            .nth(1)
            .and_then(|rest| rest.split("\n[").next())
            .is_some_and(|lib| lib.contains("harness")) =>
        {
            vec!["--lib".to_owned()]
        }
        name => vec!["--test".to_owned(), name.unwrap_or(crate_name).to_owned()],
    }
}

/// As one word for a POSIX shell.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.:=/,+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
