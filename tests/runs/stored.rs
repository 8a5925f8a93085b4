//! What users keep: snapshots, reports and the data of a seed. The files in `tests/stored` and
//! `snapshots` were written by the release that introduced each format. Never update them.

use crate::support::*;
use std::fs;
use tempfile::TempDir;

#[test]
fn a_seed_gives_the_data_that_it_always_has() {
    let output = suite(PROJECT, "shows_data --nocapture --seed 7").passes();
    assert!(
        output.stdout.starts_with(&read("tests/stored/seed-7.txt")),
        "{}",
        output.stdout
    );
}

#[test]
fn a_word_gives_the_data_that_it_always_has() {
    let stored = read("tests/stored/words-1.txt");
    assert_eq!(stored.lines().count(), 15);
    for (word, data) in stored.lines().map(|line| line.split_once(' ').unwrap()) {
        // The names of its sizes say which of the tests a word is for.
        suite(
            PROJECT,
            &format!("shows_ --device CPU --nocapture --case {word}"),
        )
        .passes()
        .says(&format!("\n{data}\n"));
    }
}

#[test]
fn a_report_of_version_1_is_kept_whole() {
    let folder = TempDir::new().unwrap();
    fs::write(
        folder.path().join("results.json"),
        read("tests/stored/results-1.json"),
    )
    .unwrap();
    let before = report(folder.path());
    suite(HAZARDS, "--exact is_isolated::nth=1 --device CPU --report")
        .arg(folder.path())
        .passes();
    let after = report(folder.path());
    for list in ["tests", "mutants"] {
        let (before, after) = (
            before[list].as_array().unwrap(),
            after[list].as_array().unwrap(),
        );
        assert!(
            !before.is_empty() && before.iter().all(|entry| after.contains(entry)),
            "{list}"
        );
    }
}

#[test]
fn snapshots_are_stored_only_by_bless_and_then_compared() {
    let package = Package::new();
    let kernel = |expression: &str| {
        package.write("main.cl", format!("__kernel void k(__global float *x, __global float *y) {{ int i = get_global_id(0); y[i] = {expression}; }}"))
    };
    kernel("x[i] + 1")
        .suite("stored")
        .fails()
        .says("does not exist yet")
        .says("--bless");
    assert!(!package.root.join("snapshots").exists());
    package.suite("stored --bless").passes();
    kernel("x[i] + 1.001f")
        .suite("stored --seed 99 --thorough")
        .passes();
    kernel("x[i] + 1.1f")
        .suite("stored")
        .fails()
        .says("error[mismatch]");
    kernel("x[i] + 1")
        .suite("stored")
        .env("TOP", "5")
        .fails()
        .says("the test has changed");

    let file = fs::read_dir(package.root.join("snapshots/project"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let whole = fs::read(&file).unwrap();
    kernel("x[i + 1]")
        .suite("stored --bless")
        .fails()
        .says("error[out-of-bounds]");
    kernel("fmax(y[i], x[i])")
        .suite("stored --bless")
        .fails()
        .says("error[unwritten]");
    kernel("x[i]; barrier(CLK_GLOBAL_MEM_FENCE); y[0] = i")
        .suite("stored --bless --device CPU,ptx")
        .fails()
        .says("error[race]")
        .says("stores nothing");
    kernel("x[i] / 1000")
        .suite("stored --bless")
        .fails()
        .says("error[vacuous]");
    kernel("x[i] + 2")
        .suite("stored --bless")
        .env("KNOWN_TO_FAIL", "cpu")
        .passes();
    assert_eq!(fs::read(&file).unwrap(), whole);
    fs::write(&file, &whole[..whole.len() - 9]).unwrap();
    kernel("x[i] + 1")
        .suite("stored")
        .fails()
        .says("truncated or corrupt");
}
