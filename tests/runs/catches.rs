//! The twenty known faults: what catches each, and that their mended twins pass everywhere.

use crate::support::*;

/// Each fault, its kind under Oclgrind, and its kind in a plain run on PoCL where that is certain.
/// The others are races and undefined behaviour, which PoCL shows or not as it happens.
const CATCHES: [(&str, &str, Option<&str>); 20] = [
    ("argmax_seed", "mismatch", Some("mismatch")),
    ("beta_zero_nan", "unwritten", Some("unwritten")),
    ("carry_race", "race", None),
    ("fixed_point_overflow", "mismatch", Some("mismatch")),
    ("float3_stride", "out-of-bounds", Some("mismatch")),
    ("fmax_drops_nan", "mismatch", Some("mismatch")),
    ("input_clobbered", "input-modified", Some("input-modified")),
    ("mul24_range", "mismatch", None),
    ("non_atomic_counter", "race", None),
    ("odd_group_size", "mismatch", Some("mismatch")),
    ("offset_ignored", "mismatch", Some("mismatch")),
    ("padded_grid_read", "out-of-bounds", Some("out-of-bounds")),
    ("padded_grid_write", "out-of-bounds", Some("out-of-bounds")),
    ("private_array_limit", "out-of-bounds", None),
    ("return_before_barrier", "divergence", None),
    ("softmax_overflow", "mismatch", Some("mismatch")),
    ("tail_not_written", "unwritten", Some("unwritten")),
    ("transpose_stride", "out-of-bounds", Some("out-of-bounds")),
    ("uninit_local", "uninitialised", None),
    ("warp_synchronous", "race", None),
];

#[test]
fn a_plain_run_on_pocl_catches_fifteen() {
    let results = suite(BUGS, "--device pocl is=bad").results();
    for (fault, _, kind) in CATCHES {
        assert!(
            kind.is_none_or(|kind| verdict(&results, fault).0 == kind),
            "{fault}: {:?}",
            verdict(&results, fault)
        );
    }
    assert!(
        results
            .iter()
            .filter(|test| test["status"] == "failed")
            .count()
            >= 15
    );
}

#[test]
fn oclgrind_catches_all_twenty() {
    let results = suite(BUGS, "--device oclgrind --sanitize is=bad").results();
    for (fault, kind, _) in CATCHES {
        assert_eq!(verdict(&results, fault).0, kind, "{fault}");
    }
    let race = verdict(&results, "non_atomic_counter").1;
    assert_eq!(
        race.matches("kernels/bugs/non-atomic-counter/bad.cl:5: count[0]++;")
            .count(),
        1,
        "{race}"
    );
}

#[test]
fn the_mended_twins_pass_on_every_device() {
    suite(BUGS, "is=good")
        .passes()
        .says(" 0 ignored")
        .omits("running 0");
}
