//! The known faults: what catches each, and that their mended twins pass everywhere.

use crate::support::*;

/// Each fault, its kind under Oclgrind, and its kind in a plain run on PoCL where that is certain.
/// The others are races and undefined behaviour, which PoCL shows or not as it happens.
const CATCHES: [(&str, &str, Option<&str>); 32] = [
    ("merge_fixed_to_one_shape", "mismatch", None),
    ("top_k_ties", "mismatch", Some("mismatch")),
    ("last_byte_of_full_block", "mismatch", Some("mismatch")),
    ("best_record_by_stale_id", "uninitialised", None),
    ("stray_semicolon", "out-of-bounds", None),
    ("integer_add_of_float_bits", "mismatch", Some("mismatch")),
    ("cast_without_saturation", "mismatch", Some("mismatch")),
    ("crop_on_wrong_side", "unwritten", Some("unwritten")),
    ("float_constant_in_double", "mismatch", Some("mismatch")),
    ("integer_image_linear", "sanitizer", None),
    ("misaligned_vector_cast", "sanitizer", Some("crash")),
    ("one_pass_variance", "mismatch", Some("mismatch")),
    ("argmax_seed", "mismatch", Some("mismatch")),
    ("beta_zero_nan", "unwritten", Some("unwritten")),
    ("carry_race", "race", Some("race")),
    ("fixed_point_overflow", "mismatch", Some("mismatch")),
    ("float3_stride", "out-of-bounds", Some("mismatch")),
    ("fmax_drops_nan", "mismatch", Some("mismatch")),
    ("input_clobbered", "input-modified", Some("input-modified")),
    ("mul24_range", "mismatch", Some("mismatch")),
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
fn a_plain_run_on_pocl_catches_twenty_seven() {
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
            >= 27
    );
    // Oclgrind runs groups in order, and has any amount of local memory, so it shows neither of these.
    let (kind, message) = verdict(&results, "wait_on_group_order");
    assert!(
        kind == "timeout" && message.contains("depends on the order"),
        "{message}"
    );
    let warned = results.iter().filter(|test| {
        test["warnings"]
            .to_string()
            .contains("81920 bytes of local memory")
    });
    assert_eq!(warned.count(), 1);
}

#[test]
fn oclgrind_catches_thirty_two() {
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
fn slow_the_mended_twins_pass_on_every_device() {
    suite(BUGS, "is=good")
        .passes()
        .says("36       0        0")
        .omits("warning");
}
