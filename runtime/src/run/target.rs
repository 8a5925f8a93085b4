//! The cargo target that the tests are compiled into, and the command that runs it.

use crate::package::package_root;
use serde_json::Value;
use std::env;
use std::process::{Command, Stdio};

/// What is known of the target when it is compiled.
#[derive(Clone, Copy, Default)]
pub struct Target {
    /// The package's name.
    pub package: &'static str,
    /// The crate's name, which has `_` where the target's may have `-`.
    pub crate_name: &'static str,
    /// The target's name, if it is a binary or an example.
    pub binary: Option<&'static str>,
    /// Whether it is an integration test or a benchmark.
    pub is_integration: bool,
    /// Whether it is compiled as a test, and not as a program.
    pub is_test: bool,
}

impl Target {
    /// `package::crate`, which tells this target's entries in a shared report from another's.
    pub(super) fn suite(&self) -> String {
        format!("{}::{}", self.package, self.crate_name)
    }

    /// The words of the cargo command that runs this target, up to its `--`.
    pub(super) fn cargo_command(&self) -> Vec<String> {
        let mut words = vec!["cargo", if self.is_test { "test" } else { "run" }];
        // Only the root of a workspace has a lock file.
        if !package_root().join("Cargo.lock").exists() {
            words.extend(["-p", self.package]);
        }
        let mut words: Vec<String> = words.into_iter().map(str::to_owned).collect();
        let kinds = match self.binary {
            Some(_) => ["bin", "example"],
            None if self.is_integration => ["test", "bench"],
            None => {
                words.push("--lib".to_owned());
                return words;
            }
        };
        // A machine that runs archived tests has no cargo to ask, and gets the likeliest answer.
        let likeliest = (kinds[0], self.binary.unwrap_or(self.crate_name).to_owned());
        let (kind, name) = self.ask_cargo(kinds).unwrap_or(likeliest);
        words.extend([format!("--{kind}"), name]);
        words
    }

    /// Which of `kinds` the target is, and its name as the manifest spells it.
    fn ask_cargo(&self, kinds: [&'static str; 2]) -> Option<(&'static str, String)> {
        let output = Command::new(env::var_os("CARGO")?)
            .args([
                "metadata",
                "--format-version=1",
                "--no-deps",
                "--offline",
                "--manifest-path",
            ])
            .arg(package_root().join("Cargo.toml"))
            .stderr(Stdio::null())
            .output()
            .ok()?;
        let metadata: Value = serde_json::from_slice(&output.stdout).ok()?;
        let packages = metadata["packages"].as_array()?;
        let package = packages
            .iter()
            .find(|package| package["name"] == self.package)?;
        for target in package["targets"].as_array()? {
            let name = target["name"].as_str()?;
            if let Some(kind) = kinds.into_iter().find(|kind| target["kind"][0] == *kind)
                && name.replace('-', "_") == self.crate_name
            {
                return Some((kind, name.to_owned()));
            }
        }
        None
    }
}
