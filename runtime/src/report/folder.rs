//! The report's folder, which many processes may add to at once.

use super::index::{Index, JSON_FILE};
use super::results::{DeviceEntry, MutantEntry, Report, TestEntry, VERSION};
use crate::failure::{Failure, Result};
use crate::sort::Sort;
use serde::Deserialize;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::mem;
use std::path::{Component, Path};

/// The subfolder that holds the buffers of failed tests.
const BUFFERS_FOLDER: &str = "buffers";

/// What one process has to add to the report.
pub struct Contribution<'a> {
    /// The test target that the process ran, as `package::target`.
    pub suite: String,
    /// Whether it ran every test of the suite. If so, an earlier entry with another name is of a
    /// test that no longer exists.
    pub complete: bool,
    pub devices: Vec<DeviceEntry>,
    pub tests: Vec<TestEntry>,
    /// It is `None` if the process tried no mutants, which keeps the suite's earlier ones.
    pub mutants: Option<&'a [MutantEntry]>,
}

/// Adds a contribution to the report in `folder`, which is created if need be.
pub fn write(folder: &Path, contribution: Contribution) -> Result {
    if let Err(error) = update(folder, contribution) {
        let headline = format!("cannot write the report in {}: {error}", folder.display());
        return Err(Failure::setup(headline).into());
    }
    Ok(())
}

fn update(folder: &Path, mut new: Contribution) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // Other processes wait here until this one returns. The file also holds the index.
    let lock = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(folder.join(".lock"))?;
    lock.lock()?;

    let wanted: HashSet<String> = new
        .tests
        .iter()
        .flat_map(|test| test.files.clone())
        .collect();
    let only_adds = !new.complete && new.mutants.is_none();
    let mut replaced = Vec::new();
    let index = match Index::load(folder, &lock) {
        Some(mut index) if only_adds && index.can_put(folder, &new.tests, &new.devices) => {
            for test in &new.tests {
                replaced.extend(index.put(folder, test)?);
            }
            index
        }
        _ => {
            let mut report = read_report(&folder.join(JSON_FILE))?;
            replaced = replace_tests(&mut report, &mut new);
            add_devices_and_mutants(&mut report, new);
            Index::write_report(folder, report)?
        }
    };
    index.save(folder, &lock)?;
    for file in replaced.into_iter().flat_map(|test| test.files) {
        if !wanted.contains(&file) {
            remove_buffer(folder, Path::new(&file));
        }
    }
    Ok(())
}

/// Puts in the tests that ran. Returns their earlier entries, and those of tests that no longer
/// exist.
fn replace_tests(report: &mut Report, new: &mut Contribution) -> Vec<TestEntry> {
    let names: HashSet<&str> = new.tests.iter().map(|test| test.name.as_str()).collect();
    let devices: HashSet<&str> = new.tests.iter().map(|test| test.device.as_str()).collect();
    let replaced;
    (replaced, report.tests) = mem::take(&mut report.tests).into_iter().partition(|old| {
        old.suite == new.suite
            && (names.contains(old.name.as_str())
                || (new.complete && devices.contains(old.device.as_str())))
    });
    report.tests.append(&mut new.tests);
    replaced
}

/// Devices are kept sorted, so their order does not depend on which process came first.
fn add_devices_and_mutants(report: &mut Report, new: Contribution) {
    for device in &new.devices {
        report.devices.retain(|old| old.label != device.label);
    }
    report.devices.extend(new.devices);
    report.devices.order_by(|a, b| a.label.cmp(&b.label));

    if let Some(mutants) = new.mutants {
        report.mutants.retain(|old| old.suite != new.suite);
        report.mutants.extend_from_slice(mutants);
    }
}

/// Removes a saved buffer, and its folder once that is empty. Errors are ignored, because a
/// leftover buffer is harmless.
fn remove_buffer(folder: &Path, file: &Path) {
    // The name comes from a file that anyone may have edited, so it could lead anywhere.
    let only_descends = file
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    if !only_descends || !file.starts_with(BUFFERS_FOLDER) {
        return;
    }
    let path = folder.join(file);
    if fs::remove_file(&path).is_ok() {
        let _ = fs::remove_dir(path.parent().unwrap_or(folder));
    }
}

/// The tests of a report. `path` is its folder, or the JSON file from there under any name.
pub fn read_tests(path: &Path) -> io::Result<Vec<TestEntry>> {
    let file = if path.is_file() {
        path.to_owned()
    } else {
        path.join(JSON_FILE)
    };
    let json = fs::read(file)
        .map_err(|error| io::Error::other(format!("its {JSON_FILE} cannot be opened: {error}")))?;
    Ok(parse_report(&json)?.tests)
}

/// The report so far. A file that cannot be understood is an error, so it is never overwritten.
fn read_report(path: &Path) -> io::Result<Report> {
    match fs::read(path) {
        Ok(json) => parse_report(&json).map_err(|problem| {
            io::Error::other(format!("{problem}; move it away, or choose another folder"))
        }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Report {
            version: VERSION,
            ..Report::default()
        }),
        Err(error) => Err(error),
    }
}

fn parse_report(json: &[u8]) -> io::Result<Report> {
    let parse_error = match serde_json::from_slice::<Report>(json) {
        Ok(report) if report.version == VERSION => return Ok(report),
        Ok(_) => String::new(),
        Err(error) => error.to_string(),
    };
    let problem = match stated_version(json) {
        Some(version) if version != VERSION => {
            format!("has format version {version}, and this release reads version {VERSION}")
        }
        _ => format!("is not a report ({parse_error})"),
    };
    Err(io::Error::other(format!("its {JSON_FILE} {problem}")))
}

/// The format version of a report whose other fields may be unknown to this release.
fn stated_version(json: &[u8]) -> Option<u32> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = serde_json::from_slice(json).ok()?;
    Some(version)
}
