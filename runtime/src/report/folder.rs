//! The report's folder, which many processes may add to at once.

use super::lock::Lock;
use super::results::{DeviceEntry, MutantEntry, Report, TestEntry, VERSION};
use super::{coverage, junit, page};
use crate::coverage::{FileCoverage, SourceTexts};
use crate::failure::{Failure, Result};
use crate::files::write_whole;
use serde::Deserialize;
use std::collections::{HashMap, HashSet};
use std::path::{Component, Path};
use std::{fs, io, mem};

const JSON_FILE: &str = "results.json";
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
    /// The text of the files that the tests have the coverage of.
    pub sources: SourceTexts,
    /// The mutants that the process tried. `None` keeps the suite's earlier ones.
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
    let _lock = Lock::take(folder)?;
    let mut report = read_report(&folder.join(JSON_FILE))?;
    let wanted: HashSet<String> = new
        .tests
        .iter()
        .flat_map(|test| test.files.clone())
        .collect();
    let measured = coverage::of_tests(&new.tests);
    let replaced = replace_tests(&mut report, &mut new);
    drop_outdated_coverage(&mut report, mem::take(&mut new.sources), &measured);
    add_devices_and_mutants(&mut report, new);

    // The other files are made from the first, so the next run mends them after a kill.
    let json = serde_json::to_string(&report).expect("a report is plain data") + "\n";
    write_whole(&folder.join(JSON_FILE), &[json.as_bytes()])?;
    write_whole(
        &folder.join("junit.xml"),
        &[junit::document(&report.tests).as_bytes()],
    )?;
    let files = coverage::of_tests(&report.tests);
    write_whole(
        &folder.join("index.html"),
        &[page::document(&json).as_bytes()],
    )?;
    if !files.is_empty() {
        write_whole(
            &folder.join("lcov.info"),
            &[coverage::lcov(&files).as_bytes()],
        )?;
    }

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
    let replaced: Vec<_>;
    (replaced, report.tests) = mem::take(&mut report.tests).into_iter().partition(|old| {
        old.suite == new.suite
            && (names.contains(old.name.as_str())
                || (new.complete && devices.contains(old.device.as_str())))
    });
    // Only a run that times a test replaces its times, which may be someone's baseline.
    let mut times: HashMap<_, _> = replaced
        .iter()
        .filter_map(|old| Some((&old.name, old.timing.clone()?)))
        .collect();
    for test in new.tests.iter_mut().filter(|test| test.timing.is_none()) {
        test.timing = times.remove(&test.name);
    }
    // Likewise, only a run with `--coverage`, which is one that has sources, replaces its counts.
    let mut counts: HashMap<_, _> = replaced
        .iter()
        .map(|old| (&old.name, &old.coverage))
        .collect();
    for test in new.tests.iter_mut().filter(|_| new.sources.is_empty()) {
        test.coverage = counts.remove(&test.name).cloned().unwrap_or_default();
    }
    report.tests.append(&mut new.tests);
    report.tests.sort_by(|a, b| a.key().cmp(&b.key()));
    replaced
}

/// Drops the counts of files that have been edited since, as `measured` shows, and keeps the text
/// of the others.
fn drop_outdated_coverage(report: &mut Report, sources: SourceTexts, measured: &[FileCoverage]) {
    if sources.is_empty() {
        return;
    }
    let is_outdated = |old: &FileCoverage| {
        old.path.is_some()
            && !sources.contains_key(&old.hash)
            && measured.iter().any(|new| new.path == old.path)
    };
    report
        .tests
        .iter_mut()
        .for_each(|test| test.coverage.retain(|old| !is_outdated(old)));
    let hashes: HashSet<&String> = report
        .tests
        .iter()
        .flat_map(|test| &test.coverage)
        .map(|file| &file.hash)
        .collect();
    report.sources.extend(sources);
    report.sources.retain(|hash, _| hashes.contains(hash));
}

/// Devices are kept sorted, so their order does not depend on which process came first.
fn add_devices_and_mutants(report: &mut Report, new: Contribution) {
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
