//! Each failure names its one likely cause, and no other.

use crate::support::*;
use crate::verdicts::check_run;

#[test]
fn a_failure_names_its_cause_beside_ptx() {
    let results = check_run(
        &mut suite(
            VERDICTS,
            "--device CPU,ptx worded:: --skip no_kernel --skip sleeps --skip last_place_is_mismatch::on_ptx",
        ),
        20,
    );
    let message = |test: &str| verdict(&results, &format!("worded::{test}::on_{}", cpu())).1;
    for (test, wanted) in [
        (
            "no_guard_is_out_of_bounds",
            "`global` was rounded up from 1 to 64",
        ),
        (
            "odd_lengths_is_unwritten",
            "it fails at n = 1, 3, 5, 7, and passes at n = 2, 4, 6, 8",
        ),
        (
            "dropped_barrier_fails",
            "the `race` that this test shows on ptx-sim0",
        ),
        ("tie_is_mismatch", "how the kernel breaks a tie"),
        ("last_place_is_mismatch", "ulp = 1` would pass"),
        ("threshold_is_mismatch", "`f64::from(0.1f32)`"),
        ("body_is_panic", "which is the reference"),
    ] {
        let message = message(test);
        assert!(
            message.contains(wanted) && message.matches("hint:").count() == 1,
            "{test}:\n{message}"
        );
    }
    assert!(!message("shifted_read_is_out_of_bounds").contains("rounded up"));
    assert!(
        !message("always_wrong_is_mismatch").contains("passes at")
            && !message("always_wrong_is_mismatch").contains("tie")
    );
    suite(VERDICTS, "--device CPU worded::no_kernel")
        .fails()
        .says("`function = ")
        .omits("`kernel = ");
}

#[test]
fn a_log_gets_a_line_for_long_work() {
    let output = suite(VERDICTS, "worded::sleeps").passes();
    output
        .says("worded::sleeps_passes has run for ")
        .says(" s: n = 7");
    assert!(!output.stdout.contains("has run for"));
}
