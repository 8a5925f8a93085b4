//! Finding and running the compilers that are programs of their own: clang and nvcc.

#![cfg_attr(not(feature = "simulator"), allow(dead_code))]

use super::{Blame, Rejection};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, thread};

/// The folders on `PATH`, in order.
pub fn path_folders() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// What a program prints when it is given these arguments, unless it cannot be run.
pub fn ask(program: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs the compiler called `name` to its end, with `input` on its stdin. It is an error only if
/// the compiler cannot be run at all.
pub fn run(
    name: &str,
    command: &mut Command,
    input: &str,
    blames: Blame,
) -> Result<Output, Rejection> {
    let child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let output = child.and_then(|mut child| {
        let mut stdin = child.stdin.take().expect("stdin is piped");
        thread::scope(|scope| {
            // If the compiler stops reading, its status says why.
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output()
        })
    });
    output.map_err(|error| Rejection::new(blames, format!("{name} cannot be run: {error}")))
}

/// The rejection for a compiler that has run and failed with this log.
pub fn failed(name: &str, log: String, blames: Blame) -> Rejection {
    Rejection {
        error: format!("{name} failed: {}", log.lines().next().unwrap_or_default()),
        blames,
        log,
    }
}
