//! The known faults: what catches each, and that their mended twins pass everywhere.

use crate::support::*;

/// Each fault, its kind under Oclgrind, and its kind in a plain run on PoCL where that is certain.
/// The others are races and undefined behaviour, which PoCL shows or not as it happens.
const CATCHES: [(&str, &str, Option<&str>); 30] = [
    ("merge_fixed_to_one_shape", "mismatch", None),
    ("top_k_ties", "mismatch", Some("mismatch")),
    ("last_byte_of_full_block", "mismatch", Some("mismatch")),
    ("best_record_by_stale_id", "uninitialised", None),
    ("stray_semicolon", "out-of-bounds", None),
    ("integer_add_of_float_bits", "mismatch", Some("mismatch")),
    ("cast_without_saturation", "mismatch", Some("mismatch")),
    ("crop_on_wrong_side", "unwritten", Some("unwritten")),
    ("float_constant_in_double", "mismatch", Some("mismatch")),
    ("misaligned_vector_cast", "sanitizer", None),
    ("one_pass_variance", "mismatch", Some("mismatch")),
    ("argmax_seed", "mismatch", Some("mismatch")),
    ("beta_zero_nan", "unwritten", Some("unwritten")),
    ("carry_race", "race", None),
    ("fixed_point_overflow", "mismatch", Some("mismatch")),
    ("float3_stride", "out-of-bounds", Some("mismatch")),
    ("fmax_drops_nan", "mismatch", Some("mismatch")),
    ("input_clobbered", "input-modified", Some("input-modified")),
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
fn pocl_alone_catches_the_faults_that_change_a_result() {
    let results = suite(BUGS, "--device pocl is=bad --skip wait_on_group_order").results();
    for (fault, _, kind) in CATCHES {
        assert!(
            kind.is_none_or(|kind| verdict(&results, fault).0 == kind),
            "{fault}: {:?}",
            verdict(&results, fault)
        );
    }
    let warned = results.iter().filter(|test| {
        test["warnings"]
            .to_string()
            .contains("81920 bytes of local memory")
    });
    assert_eq!(warned.count(), 1);
}

#[test]
fn oclgrind_catches_thirty() {
    let results = suite(BUGS, "--device oclgrind is=bad").results();
    for (fault, kind, _) in CATCHES {
        assert_eq!(verdict(&results, fault).0, kind, "{fault}");
    }
    let race = verdict(&results, "non_atomic_counter").1;
    assert_eq!(race.matches("5 | count[0]++;").count(), 1, "{race}");
}

#[test]
fn slow_the_mended_twins_pass_on_every_device() {
    suite(BUGS, "is=good")
        .passes()
        .says("36       0        0")
        .omits("warning");
}
