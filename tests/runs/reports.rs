//! `--report`.

use crate::support::*;
use std::fs;
use std::os::unix::fs::MetadataExt;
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
fn adding_tests_one_by_one_gives_the_same_files_as_writing_them_all() {
    let folder = TempDir::new().unwrap();
    let add = |binary: &str, flags: &str| {
        suite(binary, &format!("--device CPU {flags} --report"))
            .arg(folder.path())
            .env("SOAK_TESTS", "9")
            .finish();
    };
    let paths = ["results.json", "junit.xml", "index.html"].map(|file| folder.path().join(file));
    let inodes = || {
        paths
            .each_ref()
            .map(|path| fs::metadata(path).unwrap().ino())
    };
    let texts = || {
        paths
            .each_ref()
            .map(|path| fs::read_to_string(path).unwrap())
    };
    add(PROJECT, "shows_data");
    add(FAULTS, "hostile");
    add(HAZARDS, "soak::nth=4");
    add(FAULTS, "hostile prints");

    // A link keeps a file's inode from being used again, were the file replaced.
    for path in &paths {
        fs::hard_link(path, path.with_extension("link")).unwrap();
    }
    let before = inodes();
    for test in [
        "nth=8",
        "nth=1",
        "nth=6",
        "nth=4 --ignored",
        "nth=8 --ignored",
        "nth=4",
    ] {
        add(HAZARDS, &format!("soak::{test}"));
    }
    add(FAULTS, "hostile_names --skip echo");
    assert_eq!(inodes(), before, "each of those is put in place");
    let added = texts();
    assert!(
        added[1].contains(r#"<testsuites tests="8" failures="3" "#),
        "{}",
        added[1]
    );

    // An edited file is parsed whole, and keeps every entry.
    fs::write(&paths[0], format!("{:#}", report(folder.path()))).unwrap();
    add(PROJECT, "no_such_test");
    assert_eq!(texts(), added);
}
