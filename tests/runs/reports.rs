//! `--report`.

use crate::support::*;
use std::fs;

use std::process::Stdio;
use tempfile::TempDir;

#[test]
fn hostile_text_stays_text() {
    let folder = TempDir::new().unwrap();
    suite(FAULTS, "--device CPU hostile prints right --report")
        .arg(folder.path())
        .fails();
    let xml = fs::read_to_string(folder.path().join("junit.xml")).unwrap();
    let xml = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(
        (
            xml.root_element().attribute("tests"),
            xml.root_element().attribute("failures")
        ),
        (Some("4"), Some("3"))
    );
    assert!(
        xml.descendants().any(|node| node.attribute("name")
            == Some("hostile_names::text=<b>&'\"$(echo)\\u{1}</script>"))
    );
    let html = fs::read_to_string(folder.path().join("index.html")).unwrap();
    assert!(html.contains("hostile_names") && !html.contains("<b>") && !html.contains("http"));
    assert_eq!(html.matches("</script>").count(), 2);
}

#[test]
fn a_failure_brings_its_buffers_and_a_pass_its_margin() {
    let folder = TempDir::new().unwrap();
    suite(FAULTS, "--device CPU one_cell relies_on --report")
        .arg(folder.path())
        .fails();
    let results = report(folder.path());
    let failed = &results["tests"][0];
    assert_eq!(failed["heat_map"]["rows"][3], "000009000000");
    let cell = |picture: &str, row: usize, column: usize| {
        failed["pictures"][picture][row].as_str().unwrap()[2 * column..][..2].to_owned()
    };
    assert_ne!(cell("expected", 3, 5), cell("actual", 3, 5));
    assert_eq!(cell("expected", 3, 4), cell("actual", 3, 4));
    assert!(failed["message"].as_str().unwrap().contains("x[3, 5] = "));
    let files: Vec<_> = failed["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| folder.path().join(file.as_str().unwrap()))
        .collect();
    assert_eq!(
        files
            .iter()
            .map(|file| file.file_name().unwrap())
            .collect::<Vec<_>>(),
        ["x.input.npy", "y.expected.npy", "y.actual.npy"]
    );
    let actual = fs::read(&files[2]).unwrap();
    assert!(
        String::from_utf8_lossy(&actual[..128])
            .contains("'descr': '<f4', 'fortran_order': False, 'shape': (10, 12, )")
    );
    assert_eq!(actual[128 + 41 * 4..][..4], 1f32.to_le_bytes());
    assert_eq!(actual.len(), 128 + 120 * 4);

    let results = suite(BUGS, "--device CPU warp_synchronous::is=good").results();
    let worst = |field: &str| results[0]["worst"][field].as_f64().unwrap();
    assert!(0.0 < worst("error") && worst("error") < 1e-4 && worst("allowed") == 1e-4);
}

#[test]
fn processes_that_share_a_folder_lose_nothing() {
    let folder = TempDir::new().unwrap();
    let runs = [
        (HAZARDS, "is_isolated::nth=1"),
        (HAZARDS, "is_isolated::nth=2"),
        (HAZARDS, "is_isolated"),
        (PROJECT, "shows_data"),
        (FAULTS, "hostile"),
    ];
    let started = runs.map(|(binary, test)| {
        suite(binary, test)
            .env("KERNEL_TEST_REPORT", folder.path())
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    });
    assert_eq!(
        started.map(|mut run| run.wait().unwrap().success()),
        [true, true, true, true, false]
    );
    assert_eq!(report(folder.path())["tests"].as_array().unwrap().len(), 6);
}

#[test]
fn a_folder_that_cannot_take_the_report_is_an_error_after_the_tests() {
    let folder = TempDir::new().unwrap();
    let run = |path: &str| {
        suite(PROJECT, "shows_data --report")
            .arg(folder.path().join(path))
            .fails()
    };
    fs::write(folder.path().join("results.json"), "{\"version\": 99}").unwrap();
    run("").says("1 passed").says("format version 99");
    run("results.json/below")
        .says("1 passed")
        .says("cannot write the report");
    assert_eq!(report(folder.path())["version"], 99);
}

#[test]
fn a_report_is_replaced_whole_and_clears_away_what_a_kill_left() {
    let folder = TempDir::new().unwrap();
    let add = |test: &str| {
        suite(HAZARDS, &format!("is_isolated::{test} --report"))
            .arg(folder.path())
            .passes()
    };
    add("nth=1");
    let (results, link) = (
        folder.path().join("results.json"),
        folder.path().join("baseline.json"),
    );
    fs::hard_link(&results, &link).unwrap();
    let before = fs::read(&link).unwrap();
    let [abandoned, in_use] =
        [0, 1].map(|number| folder.path().join(format!(".{number:016x}.partial")));
    fs::write(&abandoned, "{").unwrap();
    let writer = fs::File::create(&in_use).unwrap();
    writer.lock().unwrap();

    add("nth=2");
    assert_eq!(fs::read(&link).unwrap(), before);
    assert_eq!(report(folder.path())["tests"].as_array().unwrap().len(), 2);
    assert!(!abandoned.exists() && in_use.exists());
}

#[test]
fn stored_times_outlive_a_plain_run() {
    let folder = TempDir::new().unwrap();
    let times_after = |flags: &str| {
        suite(
            FAULTS,
            &format!("--device CPU --exact right {flags} --report"),
        )
        .arg(folder.path())
        .passes();
        report(folder.path())["tests"][0]["timing"].clone()
    };
    let stored = times_after("--time");
    assert!(stored.is_object());
    assert_eq!(times_after(""), stored);
    assert_ne!(times_after("--time"), stored);
}

#[test]
fn a_file_system_without_locks_takes_a_report() {
    let folder = TempDir::new().unwrap();
    let no_locks = library("no_locks", folder.path());
    let started = [1, 2, 3].map(|nth| {
        let mut run = suite(HAZARDS, &format!("is_isolated::nth={nth} --report"));
        run.arg(folder.path())
            .env("LD_PRELOAD", &no_locks)
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    });
    assert!(
        started
            .into_iter()
            .all(|mut run| run.wait().unwrap().success())
    );
    assert_eq!(report(folder.path())["tests"].as_array().unwrap().len(), 3);
    assert!(!folder.path().join(".locked").exists());
}
