//! Our own simulator: what it finds, what it leaves alone, and how it is chosen.

use crate::support::*;
use crate::verdicts::check_run;

const SIMULATED: &str = env!("CARGO_BIN_EXE_simulated");

#[test]
fn each_fault_is_found_and_its_like_passes_on_ptx() {
    let results = check_run(&mut suite(SIMULATED, "--device ptx"), 55);
    for (test, wanted) in [
        ("missing_barrier_is_race", "5 | t[l ^ 1] = x[i ^ 1];"),
        ("missing_barrier_is_race", "6 | y[i] = t[l];"),
        (
            "missing_barrier_is_race",
            "read by work-item 127 (local 63 of group 1)",
        ),
        ("wrong_fence_is_race", "it needs `CLK_GLOBAL_MEM_FENCE`"),
        (
            "early_use_of_a_copy_is_race",
            "call `wait_group_events` first",
        ),
        ("early_return_is_divergence", "only 61 of the 64 work-items"),
        (
            "past_a_private_array_is_out_of_bounds",
            "private `a` at byte 16 of 16",
        ),
        ("wide_mul24_is_mismatch", "24"),
        (
            "assumed_sub_group_is_mismatch",
            "it fails with sub-groups of 4",
        ),
    ] {
        let (_, message) = verdict(&results, test);
        assert!(message.contains(wanted), "{wanted:?} is not in:\n{message}");
    }
}

#[test]
fn printf_prints_as_c_does_on_ptx() {
    suite(SIMULATED, "printing --device ptx --show-output")
        .passes()
        .says("item -007 1.50 1,2 1e-07");
}

#[test]
fn sanitize_makes_arithmetic_inexact_on_ptx() {
    let results = suite(
        SIMULATED,
        "exact_division either_rounding --device ptx --sanitize",
    )
    .results();
    assert!(
        results.len() == 3 && results.iter().all(|test| test["kind"] == "mismatch"),
        "{results:?}"
    );
}

#[test]
fn sanitize_catches_an_index_from_a_quotient_on_ptx() {
    let results = suite(BUGS, "index_from_float --device ptx --sanitize").results();
    assert_eq!(
        verdict(&results, "index_from_float_division::is=good").0,
        "passed"
    );
    assert_ne!(
        verdict(&results, "index_from_float_division::is=bad").0,
        "passed"
    );
}

#[test]
fn ptx_is_a_default_device_if_there_is_clang() {
    suite(SIMULATED, "--list-devices").passes().says("ptx-sim0");
    suite(SIMULATED, "--list-devices --device CPU")
        .passes()
        .omits("ptx");
    suite(SIMULATED, "--list-devices")
        .env("PATH", "")
        .passes()
        .omits("ptx");
    suite(SIMULATED, "--device ptx --clang /bin/true")
        .fails()
        .says("the simulator needs clang 15 or later");
    suite(SIMULATED, "declared_sub_group --device CPU")
        .passes()
        .says("ignored (needs sub-groups of 8)");
}

#[test]
fn ptx_stands_for_a_missing_driver_only_if_it_is_named() {
    let run = |flags| {
        let mut command = suite(FAULTS, flags);
        command
            .env("OCL_ICD_VENDORS", "/nonexistent")
            .env_remove("OPENCL_DYLIB_PATH");
        command
    };
    run("right")
        .fails()
        .says("right::on_ptx-sim0")
        .says("pass `--device simulator`");
    run("right --device simulator").passes().omits("no-device");
}

#[test]
fn oclgrind_runs_only_what_ptx_cannot_under_sanitize() {
    let results = suite(
        VERDICTS,
        "--device CPU --sanitize own::simulated_lost_update order::narrow_operands",
    )
    .results();
    assert_eq!(
        verdict(&results, "own::simulated_lost_update_is_race::on_ptx-sim0").0,
        "ignored"
    );
    assert_eq!(
        verdict(
            &results,
            "own::simulated_lost_update_is_race::on_oclgrind-sim0"
        )
        .0,
        "race"
    );
    assert_eq!(
        results
            .iter()
            .filter(|test| test["device"] == "oclgrind-sim0")
            .count(),
        1
    );
    suite(
        VERDICTS,
        "--device CPU --sanitize --exact own::simulated_lost_update_is_race::on_oclgrind-sim0",
    )
    .fails()
    .says("error[race]");
}

#[test]
fn under_nextest_a_real_device_runs_what_ptx_cannot() {
    let run = |devices| {
        let mut command = suite(
            VERDICTS,
            "--exact own::simulated_next_test_passes::on_ptx-sim0 --device",
        );
        command.arg(devices).env("NEXTEST", "1");
        command
    };
    run(format!("ptx,{}", cpu()))
        .passes()
        .says("1 passed; 0 failed; 1 ignored");
    run("ptx".to_owned())
        .fails()
        .says("the test cannot run here");
}

#[test]
fn the_known_faults_are_caught_and_their_twins_pass_on_ptx() {
    for test in suite(BUGS, "--device ptx").results() {
        let name = test["name"].as_str().unwrap();
        // These need less local memory than the simulator has, inexact division, and a larger filter.
        let missed = [
            "local_memory_too_large",
            "index_from_float_division",
            "tap_counter",
        ];
        let is_right =
            name.contains("is=good") || missed.iter().any(|fault| name.starts_with(fault));
        assert_eq!(
            test["status"],
            if is_right { "passed" } else { "failed" },
            "{test}"
        );
    }
}

#[test]
fn slow_our_own_suites_pass_on_ptx() {
    // The one test that the gallery cannot run there asks for a context.
    for (name, counts) in [
        ("gallery", "0 failed; 1 ignored"),
        ("builtins", "0 failed; 0 ignored"),
        ("interface", "0 failed; 10 ignored"),
    ] {
        suite(&test_binary(name), "--device ptx")
            .env("CARGO_MANIFEST_DIR", ROOT)
            .passes()
            .says(counts);
    }
}
