//! The report's folder, which many processes may add to at once.

use super::html;
use super::rendered::{Rendered, Suites};
use super::results::{DeviceEntry, MutantEntry, Report, TestEntry, VERSION};
use crate::failure::{Failure, Result};
use crate::files::write_whole;
use crate::sort::Sort;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::mem;
use std::path::{Component, Path};
use std::time::SystemTime;

const RESULTS_FILE: &str = "results.json";
const JUNIT_FILE: &str = "junit.xml";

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

/// What the lock file holds, so that the next process need not parse the whole report.
#[derive(Serialize, Deserialize)]
struct Memo {
    /// The length and the time of the two files, which show whether anything has changed them
    /// since.
    stamps: [(u64, SystemTime); 2],
    suites: Suites,
}

fn update(folder: &Path, mut new: Contribution) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // Other processes wait here until this one returns.
    let mut lock = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(folder.join(".lock"))?;
    lock.lock()?;

    let untouched = read_if_untouched(folder, &lock);
    let reopened = untouched
        .as_ref()
        .and_then(|(json, xml, suites)| Rendered::reopen(json, xml, suites.clone()));
    let mut report = match reopened {
        Some(report) => report,
        None => Rendered::of(read_report(&folder.join(RESULTS_FILE))?),
    };
    let stale = replace_tests(&mut report, &mut new);
    add_devices_and_mutants(&mut report.head, new);

    lock.set_len(0)?;
    let json = report.json();
    write_whole(&folder.join(RESULTS_FILE), &[json.as_bytes()])?;
    write_whole(&folder.join(JUNIT_FILE), &[report.xml().as_bytes()])?;
    write_whole(
        &folder.join("index.html"),
        &[html::render(&json).as_bytes()],
    )?;
    let memo = Memo {
        stamps: stamps(folder)?,
        suites: report.suites,
    };
    lock.rewind()?;
    lock.write_all(&serde_json::to_vec(&memo)?)?;
    for file in stale {
        remove_buffer(folder, Path::new(&file));
    }
    Ok(())
}

fn stamps(folder: &Path) -> io::Result<[(u64, SystemTime); 2]> {
    let stamp = |file| {
        let metadata = fs::metadata(folder.join(file))?;
        io::Result::Ok((metadata.len(), metadata.modified()?))
    };
    Ok([stamp(RESULTS_FILE)?, stamp(JUNIT_FILE)?])
}

/// The JSON, the XML and their totals, if the files are as this release left them.
fn read_if_untouched(folder: &Path, lock: &File) -> Option<(String, String, Suites)> {
    let memo: Memo = serde_json::from_str(&io::read_to_string(lock).ok()?).ok()?;
    if memo.stamps != stamps(folder).ok()? {
        return None;
    }
    let read = |file| fs::read_to_string(folder.join(file)).ok();
    Some((read(RESULTS_FILE)?, read(JUNIT_FILE)?, memo.suites))
}

/// Puts in the tests that ran, and takes out those that no longer exist. Returns the files that no
/// entry names any more.
fn replace_tests(report: &mut Rendered, new: &mut Contribution) -> HashSet<String> {
    let tests = mem::take(&mut new.tests);
    let mut replaced = Vec::new();
    if new.complete {
        let devices: HashSet<&str> = tests.iter().map(|test| test.device.as_str()).collect();
        replaced = report.remove_from(&new.suite, |old| devices.contains(old.device.as_str()));
    }
    let wanted: HashSet<String> = tests.iter().flat_map(|test| test.files.clone()).collect();
    replaced.extend(report.add(tests));
    let files = replaced.into_iter().flat_map(|test| test.files);
    files.filter(|file| !wanted.contains(file)).collect()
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
