//! The command that runs one test again.

use super::config::Config;
use super::suite::Test;
use crate::declare::ReferenceKind;
use crate::generate::CaseWord;
use std::sync::OnceLock;

pub fn command(config: &Config, test: &Test, case: Option<&CaseWord>) -> String {
    // Finding the target's name starts a process, and many tests may fail.
    static CARGO: OnceLock<Vec<String>> = OnceLock::new();
    let mut words = CARGO.get_or_init(|| config.target.cargo_command()).clone();
    let mut add = |more: &[&str]| words.extend(more.iter().map(|&word| word.to_owned()));
    add(&[
        "--",
        "--exact",
        &test.name,
        "--seed",
        &config.seed.to_string(),
    ]);
    if let Some(word) = case {
        add(&["--case", &word.to_string()]);
    }
    if config.sanitize {
        add(&["--sanitize"]);
    }
    if let Some(library) = &config.oclgrind {
        add(&["--oclgrind", &library.to_string_lossy()]);
    }
    if config.thorough {
        add(&["--thorough"]);
    }
    if test
        .function
        .is_some_and(|function| function.ignore.is_some())
    {
        add(&["--include-ignored"]);
    }
    if let Some(seconds) = config.timeout {
        add(&["--timeout", &seconds.to_string()]);
    }
    // The other devices are this test's reference, so they must be the same ones.
    if let Some(selector) = config.selector()
        && test
            .function
            .is_some_and(|function| function.reference == ReferenceKind::Devices)
    {
        add(&["--device", &selector]);
    }
    let quoted: Vec<String> = words.iter().map(|word| quoted(word)).collect();
    quoted.join(" ")
}

/// The text as one word for a POSIX shell.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-.:=/,+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
