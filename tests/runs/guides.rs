//! The projects in `book/examples`, run as their guides say. The outputs that the guides show are these.

use crate::book::without_repeats;
use crate::pages::shows;
use crate::support::*;
use serde_json::Value;
use std::fs;

/// The entries of `results.json` after a command line that fails.
#[track_caller]
fn failing(package: &Package, command: &mut std::process::Command) -> Vec<Value> {
    let output = command.env("KERNEL_TEST_REPORT", "report").fails();
    let folder = package.root.join("report");
    assert!(folder.exists(), "{}", output.text);
    report(&folder)["tests"].as_array().unwrap().clone()
}

#[test]
fn clblast_multiplies_and_wrong_leading_dimensions_are_caught() {
    let package = example("clblast");
    // Each further worker would compile CLBlast's kernels again.
    let results = failing(
        &package,
        &mut package.shell("cargo test -- --include-ignored --test-threads=1"),
    );
    let right: Vec<_> = results
        .iter()
        .filter(|test| test["name"].as_str().unwrap().starts_with("multiplies::"))
        .map(|test| &test["status"])
        .collect();
    assert_eq!(right, ["passed"; 3], "{results:#?}");
    assert_eq!(verdict(&results, "forgets_the_padding").0, "mismatch");
    let (kind, message) = verdict(&results, "steps_backwards");
    assert_eq!(kind, "out-of-bounds");
    shows("backwards", without_repeats(message).trim());
    let (kind, message) = verdict(&results, "steps_too_far");
    assert_eq!(kind, "panic");
    assert!(message.contains("-1009"), "{message}");
}

#[test]
fn ocl_host_code_passes_and_its_overrun_is_caught() {
    let package = example("ocl");
    package
        .shell("cargo test --lib")
        .passes()
        .says("2 passed")
        .omits("warning");
    edit(&package, "kernels/count.cl", "[x[i]]", "[x[i] + 1]");
    let results = failing(&package, &mut package.shell("cargo test --lib"));
    let whole = "tests::counts_each_byte::n=300";
    assert_eq!(verdict(&results, whole).0, "out-of-bounds");
    let slice = "tests::counts_into_the_second_half";
    assert_eq!(verdict(&results, slice).0, "out-of-bounds");
}

#[test]
fn ocl_host_code_races_on_an_oclgrind_that_the_loader_does_not_list() {
    let package = example("ocl");
    // Packages of one name would overwrite each other's binaries.
    edit(&package, "Cargo.toml", "histogram", "racy-histogram");
    let vendors = copy_of_drivers(&["copy"]);
    for file in fs::read_dir(vendors.path()).unwrap() {
        let path = file.unwrap().path();
        if fs::read_to_string(&path).unwrap().contains("oclgrind") {
            fs::remove_file(path).unwrap();
        }
    }
    let mut sanitize = package.shell("KERNEL_TEST_SANITIZE=1 cargo test --lib second_half");
    sanitize.env("OCL_ICD_VENDORS", vendors.path());
    sanitize.passes().says("1 passed");

    let atomic = "atomic_inc(&counts[x[i]])";
    edit(&package, "kernels/count.cl", atomic, "counts[x[i]]++");
    let results = failing(&package, &mut sanitize);
    let simulated = "tests::counts_into_the_second_half::on_oclgrind-sim0";
    assert_eq!(verdict(&results, simulated).0, "race");
}

#[test]
fn ctest_passes_until_the_kernel_is_broken() {
    let package = example("cmake");
    package
        .shell("cmake -S . -B build && cmake --build build")
        .passes()
        .says("Built target brighten");
    let mut ctest = package.shell("ctest --test-dir build --output-on-failure");
    ctest.passes().says("0 tests failed out of 1");
    let saturating = "add_sat(pixels[i], amount)";
    edit(
        &package,
        "src/brighten.cl",
        saturating,
        "pixels[i] + amount",
    );
    ctest
        .fails()
        .says("error[mismatch]: `pixels` differs")
        .says("1 tests failed out of 1");
}

#[test]
fn pytest_has_a_case_for_each_test_and_shows_its_failure() {
    let package = example("pytest");
    let main = "kernel_test::main!();";
    let skipped = "#[kernel_test(requires(opencl = \"99\"))]\nfn future(device: &Device) {}\n";
    edit(
        &package,
        "tests/kernels.rs",
        main,
        &format!("{skipped}{main}"),
    );
    package
        .shell("python3 -m pytest -v -rs")
        .passes()
        .says(&format!("[threshold::level=128::on_{}] PASSED", cpu()))
        .says("OpenCL 99")
        .says("2 passed, 1 skipped");
    edit(&package, "kernels/threshold.cl", ">=", ">");
    package
        .shell("python3 -m pytest -k 128")
        .fails()
        .says("error[mismatch]: `marks` differs")
        .says("1 failed, 2 deselected");
    package
        .shell("KERNEL_TEST_DEVICE=absent python3 -m pytest")
        .fails()
        .says("no device matches `absent`");
}

#[test]
fn a_kernel_in_a_raw_string_passes_and_its_errors_keep_their_line() {
    let package = example("raw-string");
    package.shell("cargo test").passes().says("1 passed");
    edit(&package, "src/offset.opencl", "STEP", "STRIDE");
    package
        .shell("cargo test")
        .fails()
        .says("error[build]: src/offset.opencl:2:");
}
