//! The command that runs one test again, quoted for the shell.
//!
//! `shlex` quotes only for POSIX shells, and a line printed on Windows is pasted into PowerShell.

use crate::declare::{Form, ReferenceKind};
use crate::failure::Kind;
use crate::generate::CaseWord;
use crate::run::config::Config;
use crate::run::plan::suite::Test;
use crate::text::short;
use std::sync::OnceLock;

/// A flag without its dashes, and its value if it takes one.
type Flag = (&'static str, Option<String>);

pub fn command(config: &Config, test: &Test, kind: Kind, case: Option<&CaseWord>) -> String {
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
fn settings(config: &Config, test: &Test, kind: Kind, case: Option<&CaseWord>) -> Vec<Flag> {
    let mut settings = vec![("seed", Some(config.seed.to_string()))];
    if let Some(word) = case {
        settings.push(("case", Some(word.to_string())));
    }
    if config.sanitize {
        settings.push(("sanitize", None));
    }
    let tools = [
        ("oclgrind", &config.oclgrind),
        ("clang", &config.clang),
        ("nvcc", &config.nvcc),
        ("python", &config.python),
    ];
    for (flag, path) in tools {
        if let Some(path) = path {
            settings.push((flag, Some(path.display().to_string())));
        }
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

#[derive(Clone, Copy)]
pub enum Shell {
    Posix,
    /// A line without variables also suits `cmd`, unless it needs single quotes.
    PowerShell,
}

impl Shell {
    pub const USUAL: Self = if cfg!(windows) {
        Self::PowerShell
    } else {
        Self::Posix
    };

    pub fn command_line(self, variables: &[(String, String)], words: &[String]) -> String {
        let mut parts = Vec::new();
        for (name, value) in variables {
            parts.push(match self {
                Self::Posix => format!("{name}={}", self.word(value)),
                Self::PowerShell => format!("$env:{name}={};", self.single_quoted(value)),
            });
        }
        parts.extend(words.iter().map(|word| self.word(word)));
        let line = parts.join(" ");
        if matches!(self, Self::Posix) || variables.is_empty() {
            return line;
        }
        // PowerShell keeps the variables, and they would narrow every later run to this one test.
        let mut names = Vec::new();
        for (name, _) in variables {
            names.push(format!("env:{name}"));
        }
        format!("{line}; Remove-Item {}", names.join(","))
    }

    fn word(self, text: &str) -> String {
        let is_made_of = |others: &str| {
            !text.is_empty()
                && text
                    .chars()
                    .all(|c| c.is_alphanumeric() || others.contains(c))
        };
        match self {
            Self::Posix if is_made_of("_-.:=/,+") => text.to_owned(),
            Self::PowerShell if is_made_of("_-.:=/+") => text.to_owned(),
            Self::PowerShell
                if text.is_ascii()
                    && !text.contains(['$', '`', '"', '%'])
                    && !text.ends_with('\\') =>
            {
                format!("\"{text}\"")
            }
            _ => self.single_quoted(text),
        }
    }

    fn single_quoted(self, text: &str) -> String {
        let mut quoted = String::from('\'');
        for c in text.chars() {
            match (self, c) {
                (Self::Posix, '\'') => quoted += r"'\''",
                // PowerShell takes the typographic quotes for the plain one.
                (Self::PowerShell, '\'' | '\u{2018}'..='\u{201b}') => quoted.extend([c, c]),
                _ => quoted.push(c),
            }
        }
        quoted + "'"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shell_gets_its_own_quotes() {
        let variables = [("A".to_owned(), "it's".to_owned())];
        let words = ["cargo", "n=1,ties.2", "a<b", "$(it's)"].map(str::to_owned);
        assert_eq!(
            Shell::Posix.command_line(&variables, &words),
            r"A='it'\''s' cargo n=1,ties.2 'a<b' '$(it'\''s)'"
        );
        assert_eq!(
            Shell::PowerShell.command_line(&variables, &words),
            r#"$env:A='it''s'; cargo "n=1,ties.2" "a<b" '$(it''s)'; Remove-Item env:A"#
        );
    }
}
