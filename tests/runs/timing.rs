//! `--time` and `--baseline`. The times here differ a hundredfold, so no verdict depends on the
//! machine's speed; `./x bench noise` measures the finer ones.

use crate::support::*;
use serde_json::{Value, json};
use std::fs;
use tempfile::TempDir;

#[test]
fn tests_that_pass_are_timed_and_ranked() {
    let folder = TempDir::new().unwrap();
    let output = suite(VERDICTS, "--device CPU timed:: --time --report")
        .arg(folder.path())
        .fails();
    output
        .says("5 passed; 1 failed")
        .says(" (n = 100, uniform data)\n")
        .says("x as fast as `against`");
    let position = |variant: &str| output.stdout.find(&format!("\n  {variant} ")).unwrap();
    assert!(position("fast") < position("slow"), "{}", output.text);

    let results = report(folder.path());
    let timing = |name: &str| -> &Value {
        let mut tests = results["tests"].as_array().unwrap().iter();
        &tests
            .find(|test| test["test"] == format!("timed::{name}"))
            .unwrap()["timing"]
    };
    assert_eq!(timing("ranked_passes::slow")["kernel"]["bytes"], 800);
    assert_eq!(timing("own_launches_passes")["kernel"]["bytes"], 64);
    assert!(
        timing("restored_passes")["kernel"]["runs"]
            .as_u64()
            .unwrap()
            > 1
    );
    assert!(timing("wrong_is_mismatch").is_null());

    suite(VERDICTS, "--device CPU timed::ranked --time --case n=7")
        .passes()
        .says(" (n = 7, uniform data)\n");
    suite(
        VERDICTS,
        "--device CPU timed::ranked_passes::fast --time --case n=700",
    )
    .passes()
    .says(" (n = 700, uniform data)\n")
    .says("checked up to n = 100");
    suite(VERDICTS, "--device CPU timed::ranked --case n=700")
        .fails()
        .says("outside its range");
    suite(VERDICTS, "--device CPU timed::restored")
        .passes()
        .omits("median");
}

#[test]
fn a_body_that_cannot_be_repeated_still_passes() {
    suite(VERDICTS, "--device CPU body_that_runs_once --time")
        .passes()
        .says("is not timed: its body panics");
}

#[test]
fn times_that_rusticl_makes_up_are_not_shown() {
    let output = suite(VERDICTS, "--device rusticl timed::changes --time").passes();
    // Later releases of Mesa do measure.
    let is_refused = output
        .text
        .contains("the driver does not measure its launches");
    assert_ne!(
        is_refused,
        output.omits(" 0.00 us").text.contains("median"),
        "{}",
        output.text
    );
}

#[test]
fn oclgrind_is_not_timed() {
    suite(VERDICTS, "--device oclgrind timed::restored --time")
        .passes()
        .says("is a simulator, and is not timed")
        .omits("median");
}

#[test]
fn a_copy_of_the_results_serves_as_a_baseline() {
    let folder = TempDir::new().unwrap();
    let timed = |flag: &str| {
        suite(
            VERDICTS,
            &format!("--device CPU timed::changes --time {flag}"),
        )
    };
    timed("--report")
        .arg(folder.path())
        .env("STEPS", "1000")
        .passes();
    let copy = folder.path().join("before.json");
    std::fs::rename(folder.path().join("results.json"), &copy).unwrap();
    timed("--baseline")
        .arg(&copy)
        .env("STEPS", "100000")
        .fails()
        .says("error[slower]");
}

#[test]
fn only_a_fitting_baseline_is_compared() {
    let folder = TempDir::new().unwrap();
    let run = |steps: &str, flags: &str| {
        let mut command = suite(VERDICTS, &format!("--device CPU timed::changes {flags}"));
        command.arg(folder.path()).env("STEPS", steps).finish()
    };
    let is_not_compared = |flags: &str, why: &str| {
        let output = run("100000", flags);
        assert!(output.says(why).passed, "{}", output.text);
    };
    is_not_compared("--baseline", "its results.json cannot be opened");
    assert!(run("1000", "--time --report").passed);

    assert!(
        run("1", "--max-slowdown 500% --baseline")
            .omits("warning")
            .passed
    );
    let slower = run("100000", "--baseline");
    slower
        .says("error[slower]: it takes ")
        .says("slower than the baseline")
        .omits("regressions");
    assert!(
        !slower.passed
            && slower.rerun_line().contains(" --case n=64,")
            && slower.rerun_line().contains(" --baseline ")
    );
    assert!(run("100000", "--max-slowdown 1e9 --baseline").passed);

    is_not_compared("--case n=63 --baseline", "timed another case: n = 64");
    let file = folder.path().join("results.json");
    let mut results = report(folder.path());
    results["tests"][0]["timing"]["device"] = json!("Old Card");
    fs::write(&file, results.to_string()).unwrap();
    is_not_compared("--baseline", "timed it on another device, Old Card");
    fs::write(&file, read("tests/stored/results-1.json")).unwrap();
    is_not_compared("--baseline", "has no time for it");
    fs::write(&file, "{\"version\": 1, \"devi").unwrap();
    is_not_compared("--baseline", "is not a report");
}

#[test]
fn a_clock_that_does_not_count_nanoseconds_is_corrected() {
    let median = |command: &mut std::process::Command| {
        command.env("STEPS", "100000").results()[0]["timing"]["kernel"]["median"]
            .as_f64()
            .unwrap()
    };
    let timed = || suite(VERDICTS, "--device CPU timed::changes --time");
    let ratio = median(Spy::new().add_quirks(&mut timed())) / median(&mut timed());
    // The layer's ticks are a thousand times too long.
    assert!((0.03..30.0).contains(&ratio), "{ratio}");
}

#[test]
fn a_case_that_works_in_place_is_timed_with_one_buffer() {
    let failed = suite(VERDICTS, "--device CPU libraries::read_after_write").fails();
    let (_, word) = failed.rerun_line().split_once("--case ").unwrap();
    let flags = format!("--device CPU libraries::in_place_passes --time --case {word}");
    let results = suite(VERDICTS, &flags).results();
    assert_eq!(results[0]["timing"]["kernel"]["bytes"], 32);
}
