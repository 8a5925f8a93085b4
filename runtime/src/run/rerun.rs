//! The command that runs one test again.

use super::config::Config;
use super::shell::Shell;
use super::suite::Test;
use crate::declare::{Form, ReferenceKind};
use crate::failure::Kind;
use crate::generate::CaseToken;
use crate::text::short;
use std::sync::OnceLock;

/// A flag without its dashes, and its value if it takes one.
type Flag = (&'static str, Option<String>);

pub fn command(config: &Config, test: &Test, kind: Kind, case: Option<&CaseToken>) -> String {
    // Finding the target's name starts a process, and many tests may fail.
    static CARGO: OnceLock<Vec<String>> = OnceLock::new();
    let mut words = CARGO.get_or_init(|| config.target.cargo_command()).clone();
    words.extend(["--", "--exact"].map(str::to_owned));
    let mut variables = Vec::new();
    match test.function.filter(|_| config.under_libtest) {
        Some(function) => {
            words.push(function.path());
            if function.form != Form::Host
                && function.reference != ReferenceKind::Devices
                && test.runnable().is_some()
            {
                variables.push(("KERNEL_TEST_DEVICE".to_owned(), test.device.clone()));
            }
            variables.push(("KERNEL_TEST_ONLY".to_owned(), test.name.clone()));
            for (flag, value) in settings(config, test, kind, case) {
                let name = format!("KERNEL_TEST_{}", flag.to_uppercase().replace('-', "_"));
                variables.push((name, value.unwrap_or("1".to_owned())));
            }
        }
        None => {
            words.push(test.name.clone());
            for (flag, value) in settings(config, test, kind, case) {
                words.push(format!("--{flag}"));
                words.extend(value);
            }
        }
    }
    if test
        .function
        .is_some_and(|function| function.ignore.is_some())
    {
        words.push("--include-ignored".to_owned());
    }
    Shell::USUAL.command_line(&variables, &words)
}

/// The settings of this run that decide the test's verdict.
fn settings(config: &Config, test: &Test, kind: Kind, case: Option<&CaseToken>) -> Vec<Flag> {
    let mut settings = vec![("seed", Some(config.seed.to_string()))];
    if let Some(word) = case {
        settings.push(("case", Some(word.to_string())));
    }
    if config.sanitize {
        settings.push(("sanitize", None));
    }
    if let Some(library) = &config.oclgrind {
        settings.push(("oclgrind", Some(library.display().to_string())));
    }
    if let Some(program) = &config.python {
        settings.push(("python", Some(program.display().to_string())));
    }
    if config.thorough {
        settings.push(("thorough", None));
    }
    if let Some(seconds) = config.timeout {
        settings.push(("timeout", Some(seconds.to_string())));
    }
    if let Some(folder) = config.baseline.as_ref().filter(|_| kind == Kind::Slower) {
        settings.push(("baseline", Some(folder.display().to_string())));
        settings.push(("max-slowdown", Some(short(config.max_slowdown * 100.0))));
    } else if config.time {
        settings.push(("time", None));
    }
    // The other devices are this test's reference, so they must be the same ones.
    if let Some(selector) = config.selector()
        && test
            .function
            .is_some_and(|function| function.reference == ReferenceKind::Devices)
    {
        settings.push(("device", Some(selector)));
    }
    settings
}
