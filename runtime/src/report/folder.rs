//! The report's folder, which many processes may add to at once.

use super::results::{DeviceEntry, MutantEntry, Report, TestEntry, VERSION};
use super::{html, junit};
use crate::failure::{Failure, Result};
use crate::files::write_whole;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path};

/// What one process has to add.
pub struct Contribution<'a> {
    pub suite: String,
    /// It ran every test of the suite, so earlier entries of other names are of tests that are gone.
    pub complete: bool,
    pub devices: Vec<DeviceEntry>,
    pub tests: Vec<TestEntry>,
    pub mutants: Option<&'a [MutantEntry]>,
}

pub fn write(folder: &Path, contribution: Contribution) -> Result {
    merge(folder, contribution).map_err(|error| {
        Failure::setup(format!(
            "cannot write the report in {}: {error}",
            folder.display()
        ))
        .into()
    })
}

fn merge(folder: &Path, new: Contribution) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let lock = File::create(folder.join(".lock"))?;
    lock.lock()?;
    let mut results = read(&folder.join("results.json"))?;

    let names: HashSet<&str> = new.tests.iter().map(|test| test.name.as_str()).collect();
    let places: HashSet<&str> = new.tests.iter().map(|test| test.device.as_str()).collect();
    let is_replaced = |old: &mut TestEntry| {
        old.suite == new.suite
            && (names.contains(old.name.as_str())
                || (new.complete && places.contains(old.device.as_str())))
    };
    let mut stale: HashSet<String> = results
        .tests
        .extract_if(.., is_replaced)
        .flat_map(|old| old.files)
        .collect();
    for file in new.tests.iter().flat_map(|test| &test.files) {
        stale.remove(file);
    }
    results.tests.extend(new.tests);
    results
        .tests
        .sort_by(|a, b| (&a.suite, &a.name).cmp(&(&b.suite, &b.name)));
    results
        .devices
        .retain(|old| new.devices.iter().all(|device| device.label != old.label));
    results.devices.extend(new.devices);
    results.devices.sort_by(|a, b| a.label.cmp(&b.label));
    if let Some(mutants) = new.mutants {
        results.mutants.retain(|old| old.suite != new.suite);
        results.mutants.extend_from_slice(mutants);
    }

    let json = serde_json::to_string(&results)?;
    write_whole(&folder.join("results.json"), &[json.as_bytes(), b"\n"])?;
    write_whole(
        &folder.join("junit.xml"),
        &[junit::render(&results).as_bytes()],
    )?;
    write_whole(
        &folder.join("index.html"),
        &[html::render(&json).as_bytes()],
    )?;
    let is_ours = |file: &&Path| {
        file.starts_with("buffers")
            && file
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
    };
    for file in stale
        .iter()
        .map(Path::new)
        .filter(is_ours)
        .map(|file| folder.join(file))
    {
        // A leftover buffer is harmless, and its folder goes only once it is empty.
        let _ =
            fs::remove_file(&file).and_then(|()| fs::remove_dir(file.parent().unwrap_or(folder)));
    }
    Ok(())
}

/// What is already there is never overwritten unless it can be read.
fn read(path: &Path) -> io::Result<Report> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    let json = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok(Report {
                version: VERSION,
                ..Report::default()
            });
        }
        other => other?,
    };
    let problem = match serde_json::from_slice::<Report>(&json) {
        Ok(results) if results.version == VERSION => return Ok(results),
        other => match serde_json::from_slice(&json) {
            Ok(Versioned { version }) if version != VERSION => {
                format!("has format version {version}, and this release reads version {VERSION}")
            }
            _ => format!(
                "is not a report ({})",
                other
                    .err()
                    .map(|error| error.to_string())
                    .unwrap_or_default()
            ),
        },
    };
    Err(io::Error::other(format!(
        "its results.json {problem}; move it away, or choose another folder"
    )))
}
