//! Our own simulator: what it finds, what it leaves alone, and how it is chosen.

use crate::support::*;
use crate::verdicts::check_run;

const SIMULATED: &str = env!("CARGO_BIN_EXE_simulated");

#[test]
fn each_fault_is_found_and_its_like_passes_on_ptx() {
    let results = check_run(&mut suite(SIMULATED, "--device ptx"), 55);
    for (test, wanted) in [
        ("missing_barrier_is_race", ":5: t[l ^ 1] = x[i ^ 1];"),
        ("missing_barrier_is_race", ":6: y[i] = t[l];"),
        (
            "missing_barrier_is_race",
            "written by work-item 127 (local 63 of group 1)",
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
fn sanitize_makes_arithmetic_inexact_on_ptx_beside_oclgrind() {
    let results = suite(
        SIMULATED,
        "exact_division either_rounding --device ptx,not:oclgrind --sanitize",
    )
    .results();
    assert!(
        results.len() == 3 && results.iter().all(|test| test["kind"] == "mismatch"),
        "{results:?}"
    );
}

#[test]
fn sanitize_catches_an_index_from_a_quotient_on_ptx_beside_oclgrind() {
    let results = suite(
        BUGS,
        "index_from_float --device ptx,not:oclgrind --sanitize",
    )
    .results();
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
fn only_a_selector_adds_ptx_and_it_needs_clang() {
    suite(SIMULATED, "--list-devices").passes().omits("ptx");
    suite(SIMULATED, "--list-devices --device simulator")
        .passes()
        .says("ptx-sim0");
    suite(SIMULATED, "--device ptx --clang /bin/true")
        .fails()
        .says("the simulator needs clang 15 or later");
    suite(SIMULATED, "declared_sub_group --device CPU")
        .passes()
        .says("ignored (needs sub-groups of 8)");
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
