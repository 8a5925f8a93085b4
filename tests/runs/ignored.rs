//! Which tests of our own suites are ignored. A test that is ignored everywhere passes unseen.

use crate::support::*;
use expect_test::expect_file;
use tempfile::TempDir;

#[test]
fn slow_only_the_known_tests_are_ignored_on_pocl_oclgrind_and_rusticl() {
    let folder = TempDir::new().unwrap();
    clean("cargo")
        .args(["test", "--test", "gallery", "--test", "interface", "--"])
        .args(["--device", "pocl,oclgrind,rusticl", "--report"])
        .arg(folder.path())
        .current_dir(ROOT)
        .passes();
    let mut ignored = String::new();
    for test in report(folder.path())["tests"].as_array().unwrap() {
        if test["status"] == "ignored" {
            ignored += &format!("{}\n", test["name"].as_str().unwrap());
        }
    }
    expect_file![format!("{ROOT}/tests/runs/ignored.txt")].assert_eq(&ignored);
}
