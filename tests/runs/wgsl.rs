//! WGSL on lavapipe: the verdicts, and what a user does around them.

use crate::support::{Finish, library, report, suite, verdict};
use crate::verdicts::check_run;

const WGSL: &str = env!("CARGO_BIN_EXE_wgsl");

#[test]
fn each_fault_is_found_and_its_like_passes() {
    let results = check_run(&mut suite(WGSL, "--device vulkan-cpu0"), 38);
    for (test, wanted) in [
        ("no_guard_is_out_of_bounds", "`x` was read at index 1"),
        ("helper_is_out_of_bounds", "5 | fn fetch("),
        ("reduce_in_lock_step_is_race", "add `workgroupBarrier()`"),
        ("wrong_barrier_is_race", "add `storageBarrier()`"),
        ("two_groups_is_race", "nothing orders two workgroups"),
        ("options_is_build", "`-O2` are refused: WGSL has no options"),
        ("two_members_is_signature", "params_n, more_n"),
        (
            "misspelt_name_is_build",
            "<source 1>:7: no definition in scope",
        ),
    ] {
        let (_, message) = verdict(&results, test);
        assert!(message.contains(wanted), "{wanted:?} is not in:\n{message}");
    }
}

#[test]
fn coverage_times_and_mutants_need_no_opencl() {
    let mut command = suite(WGSL, "copy_passes --device vulkan-cpu0 --coverage --time");
    command.env("OCL_ICD_VENDORS", "/nonexistent");
    command
        .passes()
        .says("branches taken: 2 of 2")
        .says("median")
        .omits("OpenCL")
        .omits("clang");
    suite(WGSL, "pack_passes --device vulkan-cpu0 --mutants")
        .finish()
        .says(" killed")
        .omits("\n0 killed");
}

#[test]
fn what_does_not_apply_says_so() {
    let folder = tempfile::TempDir::new().unwrap();
    suite(WGSL, "wrong_value --device vulkan-cpu0 --export")
        .arg(folder.path())
        .fails()
        .says("a test of WGSL cannot be exported");
    suite(WGSL, "--scaffold ../kernels/wgsl/reduce.wgsl")
        .fails()
        .says("not for WGSL");
    suite(WGSL, "copy_passes")
        .env("VK_ICD_FILENAMES", "/nonexistent")
        .fails()
        .says("mesa-vulkan-drivers")
        .omits("OpenCL");
}

#[test]
fn what_a_mutant_drops_is_missed_for_its_effect() {
    let folder = tempfile::TempDir::new().unwrap();
    let output = suite(
        WGSL,
        "mirrored_twice --device vulkan-cpu0 --mutants --report",
    )
    .arg(folder.path())
    .finish();
    output.says("(0 did not build");
    let results = report(folder.path());
    for (edit, kind) in [
        ("dropped `workgroupBarrier()`", "race"),
        ("dropped the check `if i < n`", "out-of-bounds"),
        ("dropped the check `if (i >= n)`", "out-of-bounds"),
        ("dropped the store `t[63 - l] = x[i]`", "mismatch"),
        ("dropped the store `y[i] =", "unwritten"),
    ] {
        let mut mutants = results["mutants"].as_array().unwrap().iter();
        let mutant = mutants.find(|mutant| mutant["edit"].as_str().unwrap().starts_with(edit));
        assert_eq!(mutant.expect(edit)["kind"], kind, "{edit}");
    }
}

#[test]
fn a_broken_adapter_is_not_named_after_opencl() {
    let folder = tempfile::TempDir::new().unwrap();
    let manifest = folder.path().join("broken.json");
    let driver = serde_json::json!({
        "file_format_version": "1.0.0",
        "ICD": {"library_path": library("broken_driver", folder.path()), "api_version": "1.3.0"},
    });
    std::fs::write(&manifest, driver.to_string()).unwrap();
    let results = suite(WGSL, "driver")
        .env("VK_ICD_FILENAMES", manifest)
        .results();
    assert_eq!(verdict(&results, "driver::wgpu").0, "crash");
}
