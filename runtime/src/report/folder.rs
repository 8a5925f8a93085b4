//! The report's folder, which many processes may add to at once.

use super::results::{DeviceEntry, MutantEntry, Report, TestEntry, VERSION};
use super::{html, junit};
use crate::failure::{Failure, Result};
use crate::files::write_whole;
use serde::Deserialize;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path};

const RESULTS_FILE: &str = "results.json";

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

fn update(folder: &Path, new: Contribution) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // Other processes wait here until this one returns.
    let lock = File::create(folder.join(".lock"))?;
    lock.lock()?;

    let mut report = read_report(&folder.join(RESULTS_FILE))?;
    let replaced = take_replaced_tests(&mut report, &new);
    let stale = stale_files(replaced, &new.tests);
    add(&mut report, new);
    write_report(folder, &report)?;
    for file in stale {
        remove_buffer(folder, Path::new(&file));
    }
    Ok(())
}

/// Takes out the entries of the tests that ran again, and of those that no longer exist.
fn take_replaced_tests(report: &mut Report, new: &Contribution) -> Vec<TestEntry> {
    let names: HashSet<&str> = new.tests.iter().map(|test| test.name.as_str()).collect();
    let devices: HashSet<&str> = new.tests.iter().map(|test| test.device.as_str()).collect();
    let is_replaced = |old: &mut TestEntry| {
        let ran_again = names.contains(old.name.as_str());
        let would_have_run = new.complete && devices.contains(old.device.as_str());
        old.suite == new.suite && (ran_again || would_have_run)
    };
    report.tests.extract_if(.., is_replaced).collect()
}

/// The files that the replaced entries name and the new ones do not.
fn stale_files(replaced: Vec<TestEntry>, new: &[TestEntry]) -> HashSet<String> {
    let mut stale = HashSet::new();
    for test in replaced {
        stale.extend(test.files);
    }
    for test in new {
        for file in &test.files {
            stale.remove(file);
        }
    }
    stale
}

/// Tests and devices are kept sorted, so their order does not depend on which process came first.
fn add(report: &mut Report, new: Contribution) {
    report.tests.extend(new.tests);
    report
        .tests
        .sort_by(|a, b| (&a.suite, &a.name).cmp(&(&b.suite, &b.name)));

    for device in &new.devices {
        report.devices.retain(|old| old.label != device.label);
    }
    report.devices.extend(new.devices);
    report.devices.sort_by(|a, b| a.label.cmp(&b.label));

    if let Some(mutants) = new.mutants {
        report.mutants.retain(|old| old.suite != new.suite);
        report.mutants.extend_from_slice(mutants);
    }
}

fn write_report(folder: &Path, report: &Report) -> io::Result<()> {
    let json = serde_json::to_string(report)?;
    write_whole(&folder.join(RESULTS_FILE), &[json.as_bytes(), b"\n"])?;
    let xml = junit::render(report);
    write_whole(&folder.join("junit.xml"), &[xml.as_bytes()])?;
    let page = html::render(&json);
    write_whole(&folder.join("index.html"), &[page.as_bytes()])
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

/// The tests of the report in `folder`, which must have one.
pub fn read_tests(folder: &Path) -> io::Result<Vec<TestEntry>> {
    let json = fs::read(folder.join(RESULTS_FILE)).map_err(|error| {
        io::Error::other(format!("its {RESULTS_FILE} cannot be opened: {error}"))
    })?;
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
    Err(io::Error::other(format!("its {RESULTS_FILE} {problem}")))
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
