//! The lines that end a run, which say what it has checked and what it has not.

use crate::coverage::{Share, SourceTexts};
use crate::declare::languages;
use crate::device::LanguageKind;
use crate::failure::{Failure, Result};
use crate::report::{self, TestEntry, coverage, printable};
use crate::run::plan::device_sets::HOST;
use crate::run::runner::Runner;

/// Each reason for not simulating a test names this many, unless the run is under `--sanitize`.
const LISTED_TESTS: usize = 5;

pub fn text(runner: &Runner, tests: &[TestEntry], sources: &SourceTexts) -> String {
    let config = &runner.config;
    if tests.is_empty() {
        return String::new();
    }
    let mut text = report::device_table(tests);
    if tests
        .iter()
        .any(|test| test.device != HOST && test.cases > 0)
    {
        text += &unchecked(runner, tests);
    }
    let files = coverage::of_tests(tests);
    let lines = Share::of_lines(&files);
    if lines.total > 0 {
        let more = if lines.run < lines.total && !config.coverage {
            "; `--coverage` lists the others"
        } else {
            ""
        };
        text += &format!("kernel lines run: {lines}{more}\n");
    }
    if config.seed != 1 {
        text += &format!("seed {}\n", config.seed);
    }
    if let Some(folder) = &config.report {
        text += &format!("report: {}\n", folder.join("index.html").display());
    }
    text = config.respell(&printable(&text)) + "\n";
    if config.coverage && !files.is_empty() {
        text += &(coverage::listing(&files, sources) + "\n");
    }
    text
}

/// What has not been looked at for races and undefined behaviour.
fn unchecked(runner: &Runner, tests: &[TestEntry]) -> String {
    let mut text = String::new();
    for language in languages() {
        let selected = || {
            runner
                .devices
                .iter()
                .filter(|device| device.language == language)
        };
        if selected().next().is_some() && !runner.has_simulator(language) {
            let remedy = if runner.can_simulate.contains(&language) {
                "`--device` leaves out the simulator, `ptx`"
            } else if cfg!(feature = "simulator") {
                "the simulator needs clang, which `apt install clang` gives"
            } else {
                "kernel-test is built without its default feature, `simulator`"
            };
            text +=
                &format!("not checked for races, divergence or uninitialised values: {remedy}\n");
        } else if language == LanguageKind::Cuda
            && selected().next().is_some()
            && selected().all(|device| device.capabilities.is_abstract)
        {
            text += "no GPU ran the CUDA tests, only the simulator\n";
        }
    }

    let simulators = runner
        .devices
        .iter()
        .chain(runner.device_sets.reserve_devices())
        .filter(|device| device.capabilities.finds_undefined_behaviour);
    let labels: Vec<&str> = simulators
        .flat_map(|device| [device.label.as_str(), &device.platform])
        .collect();
    text + &report::not_simulated(
        tests,
        &labels,
        if runner.config.sanitize {
            usize::MAX
        } else {
            LISTED_TESTS
        },
    )
}

/// Fails if fewer lines have run than `--min-coverage` asks for.
pub fn require_coverage(runner: &Runner, tests: &[TestEntry]) -> Result {
    let Some(least) = runner
        .config
        .min_coverage
        .filter(|_| tests.iter().any(|test| test.device != HOST))
    else {
        return Ok(());
    };
    let lines = Share::of_lines(&coverage::of_tests(tests));
    let headline = match lines.total {
        0 => "`--min-coverage` has nothing to measure: no kernel ran on the simulator".to_owned(),
        _ if lines.percent() < least => {
            format!("the kernel lines that ran are {lines}, and `--min-coverage` asks for {least}%")
        }
        _ => return Ok(()),
    };
    Err(Failure::setup(runner.config.respell(&headline)).into())
}
