//! Each check fires, with its kind and its explanation, and each hint stays quiet without evidence.

use crate::support::*;
use serde_json::Value;
use std::process::Command;
use std::sync::LazyLock;

static ON_CPU: LazyLock<Vec<Value>> = LazyLock::new(|| suite(FAULTS, "--device CPU").results());

/// A test, its verdict, and what its report says.
type Row = (&'static str, &'static str, &'static str);

#[track_caller]
fn check(results: &[Value], rows: &[Row]) {
    for (test, kind, text) in rows {
        let (verdict, message) = verdict(results, test);
        assert!(
            verdict == *kind && message.contains(text),
            "{test} should be {kind} with {text:?}:\n{message}"
        );
    }
}

/// What every driver's guards must see.
const GUARDS: [Row; 12] = [
    ("right", "passed", ""),
    (
        "last_unwritten",
        "unwritten",
        "`y` was never written in 1 of 9 elements",
    ),
    ("reads_output", "unwritten", "read before it was written"),
    (
        "writes_past_end",
        "out-of-bounds",
        "past its end, at index 1",
    ),
    (
        "writes_before_start",
        "out-of-bounds",
        "`y` has 1 element and was written before its start, at index -2",
    ),
    (
        "copies_between_guards",
        "out-of-bounds",
        "past its end, at index 1",
    ),
    (
        "changes_input",
        "input-modified",
        "the input `x` was changed in 1 of 1",
    ),
    ("does_not_build", "build", "<source 1>:3:22: error"),
    ("prints", "mismatch", "kernel says <3> & \"more\"\\u{1}"),
    (
        "on_a_device::statement=if_(i)_y[i]_=_1",
        "unwritten",
        "`y` was never written",
    ),
    (
        "on_a_device::statement=y[i_+_1]_=_y[0]_=_1",
        "out-of-bounds",
        "`y` has 1 element and was written past its end",
    ),
    (
        "on_a_device::statement=y[i]_=_1;_x[i]_=_5",
        "input-modified",
        "the input `x`",
    ),
];

const READS: [Row; 2] = [
    (
        "reads_past_end",
        "out-of-bounds",
        "`x` has 1 element and was read past its end, at index 1",
    ),
    (
        "reads_before_start",
        "out-of-bounds",
        "`x` has 1 element and was read before its start, at index -1",
    ),
];

const ZONES: [Row; 8] = [
    ("seven_buffers::n=100::stray=0", "passed", ""),
    ("seven_buffers::n=30000::stray=0", "passed", ""),
    ("seven_buffers::n=100000::stray=0", "passed", ""),
    ("seven_buffers::n=600000::stray=0", "passed", ""),
    (
        "seven_buffers::n=100::stray=1",
        "out-of-bounds",
        "written past its end, at index 100\n",
    ),
    (
        "seven_buffers::n=30000::stray=1",
        "out-of-bounds",
        "written past its end, at index 30000\n",
    ),
    (
        "seven_buffers::n=100000::stray=1",
        "out-of-bounds",
        "written past its end, at index 100000\n",
    ),
    (
        "seven_buffers::n=600000::stray=1",
        "out-of-bounds",
        "written past its end, at index 600000\n",
    ),
];

fn guards_on(device: &str) -> Command {
    suite(
        FAULTS,
        &format!(
            "--device {device} right unwritten reads_ writes_ copies_ changes_ does_not_build prints on_a_device"
        ),
    )
}

#[test]
fn guards_fire_on_the_cpu() {
    check(&ON_CPU, &GUARDS);
    check(&ON_CPU, &READS);
    check(
        &ON_CPU,
        &[(
            "on_a_device::statement=y[i]_+=_1",
            "unwritten",
            "read before it was written",
        )],
    );
}

#[test]
fn guards_fire_on_oclgrind_and_rusticl() {
    for device in ["oclgrind", "rusticl"] {
        let results = guards_on(device).results();
        check(&results, &GUARDS);
        check(&results, &READS);
    }
}

#[test]
fn guard_zones_fire_on_an_unknown_driver() {
    let spy = Spy::new();
    let results = spy
        .rename(guards_on("unknown").arg("seven_buffers"))
        .results();
    check(&results, &GUARDS);
    check(&results, &ZONES);
    // Only guard pages see a read, so this shows that zones were used.
    check(&results, &[("reads_past_end", "passed", "")]);
}

#[test]
fn a_driver_that_hides_stray_writes_is_warned_of() {
    let spy = Spy::new();
    let warning = "hides writes outside a buffer";
    let right = || suite(FAULTS, "--device unknown right");
    spy.rename(&mut right()).passes().omits(warning);
    spy.add_quirks(spy.rename(&mut right()))
        .passes()
        .says(warning);
}

#[test]
#[ignore = "it needs a GPU"]
fn guards_fire_on_a_gpu() {
    let results = guards_on("gpu").arg("seven_buffers").results();
    check(&results, &GUARDS);
    check(&results, &ZONES);
}

#[test]
fn comparisons_reject() {
    check(
        &ON_CPU,
        &[
            (
                "left_alone",
                "mismatch",
                "written in 1 of 8 elements that the reference leaves alone",
            ),
            ("rejected_by_with", "mismatch", "8 of 8"),
            ("sign_of_zero", "mismatch", "-0.0 (0x80000000)"),
            ("other_multiset", "mismatch", "missing   unexpected"),
            ("wrong_field", "mismatch", "out[0].bins[2]"),
            ("asserted_but_unwritten", "unwritten", "1 of 4"),
            ("inaccurate", "mismatch", "ULP at x = "),
            (
                "on_a_device::statement=y[i]_=_2",
                "mismatch",
                "`y` differs in 1 of 1",
            ),
        ],
    );
}

#[test]
fn a_test_that_checks_nothing_is_vacuous() {
    check(
        &ON_CPU,
        &[
            ("writes_nothing", "vacuous", "writes nothing to `y`"),
            ("depends_on_poison", "vacuous", "depends on the poison"),
            ("too_tolerant", "vacuous", "all zeros would pass"),
            ("all_discarded", "vacuous", "discarded every case"),
            ("none_listed", "vacuous", "no test is left"),
            ("asserts_nothing", "vacuous", "the body never uses `y`"),
            ("odd_one_out", "vacuous", "only one device"),
        ],
    );
}

#[test]
fn signatures_are_checked() {
    check(
        &ON_CPU,
        &[
            ("unknown_kernel", "signature", "did you mean `k`?"),
            ("unknown_argument", "signature", "did you mean `n`?"),
            ("missing_argument", "signature", "did you mean `xs`?"),
            (
                "unbound_result",
                "signature",
                "`out` is not passed to any kernel",
            ),
            (
                "wrong_scalar",
                "signature",
                "takes `int n`, and the test gives `u32`",
            ),
            ("does_not_fit", "signature", "does not fit"),
            ("too_few_arguments", "signature", "needs 3 arguments"),
            ("wrong_typedef", "signature", "(that is, `float`)"),
            (
                "wrong_struct_size",
                "signature",
                "16 bytes in Rust, and `struct Stats` is 20 bytes",
            ),
        ],
    );
}

#[test]
fn bad_input_names_its_cause() {
    check(
        &ON_CPU,
        &[
            ("missing_file", "setup", "did you mean `saxpy.cl`?"),
            ("negative_bound", "setup", "`abs = -1`"),
            ("ragged_launch", "setup", "same number of dimensions"),
            (
                "refused_launch",
                "launch",
                "requires the local size [8, 1, 1]",
            ),
            ("bad_options", "build", "-no-such-option"),
            (
                "too_large::len=1099511627776",
                "setup",
                "larger than the limit",
            ),
            ("too_large::len=18446744073709551615", "setup", "overflows"),
            ("not_a_define", "setup", "one line of text"),
            ("endless_values", "setup", "limit of 100000 tests"),
            ("body_panics", "panic", "index out of bounds"),
            ("does_not_panic", "panic", "did not panic"),
            (
                "passes_unexpectedly",
                "vacuous",
                "expected to fail (once wrong)",
            ),
            ("fails_another_way", "mismatch", "not the known failure"),
        ],
    );
}

#[test]
fn failures_are_shrunk() {
    check(
        &ON_CPU,
        &[(
            "only_when_large",
            "mismatch",
            "n = 142 (the smallest failing size found; n = 141 passes); all zeros",
        )],
    );
}

#[test]
fn one_wrong_element_is_a_tail_only_in_a_long_result() {
    let message = |test| verdict(&ON_CPU, test).1;
    assert!(message("last_cell::side=8").contains("the last 1 element"));
    assert!(!message("last_cell::side=3").contains("the tail"));
}

#[test]
fn a_result_of_one_cell_gets_no_map() {
    let has_map = |test| verdict(&ON_CPU, test).1.contains("#\n");
    assert!(has_map("last_cell::side=3"));
    assert!(!has_map("last_cell::side=1"));
}

#[test]
fn data_is_named_for_its_sign_only_if_it_could_have_either() {
    for (word, name) in [
        ("negative.0,v1.9f3a12c4e0b7d5a1.8886", "; negative data\n"),
        ("positive.0,v1.9f3a12c4e0b7d5a1.d493", "; positive data\n"),
    ] {
        let run = |least| {
            let flags = format!("names_its_signs::least={least} --case {word}");
            suite(PROJECT, &flags).fails()
        };
        run(-9).says(name);
        run(0).says("; uniform data\n");
    }
}

#[test]
fn each_hint_fires_on_its_fault_and_on_no_other() {
    let hints = [
        ("partial_group", "the last partial work-group"),
        ("shifted", "shifted by 2: got[i] is expected[i - 2]"),
        ("transposed", "is transposed"),
        ("border", "only the border"),
        ("scaled", "got is 3 times expected"),
        ("negatives", "only where `x` is negative"),
        ("zeros", "only where `x` is zero"),
        ("nans", "only where `x` is NaN"),
        ("just_outside", "`abs = 5e-6` would pass"),
        ("last_unwritten", "the last 1 element"),
        ("too_few_work_items", "16 work-items for 17 elements"),
    ];
    for (test, _) in hints {
        let message = verdict(&ON_CPU, test).1;
        for (owner, hint) in hints {
            assert_eq!(
                message.contains(hint),
                owner == test,
                "{hint:?} in {test}:\n{message}"
            );
        }
    }
    for patternless in ["scattered", "one_cell", "only_when_large"] {
        assert!(
            !verdict(&ON_CPU, patternless).1.contains("hint:"),
            "{patternless}"
        );
    }
    check(
        &ON_CPU,
        &[
            ("one_cell", "mismatch", "\n    .....#......\n"),
            ("scattered", "mismatch", "work-item 1 (group 0, local id 1)"),
        ],
    );
}

#[test]
fn a_result_that_changes_is_called_a_race() {
    check(
        &ON_CPU,
        &[("changes_every_launch", "mismatch", "likely a race")],
    );
    assert!(!verdict(&ON_CPU, "scaled").1.contains("race"));
}

#[test]
fn oclgrind_is_the_odd_one_out_beside_rusticl() {
    let results = suite(
        FAULTS,
        "--device CPU,oclgrind,rusticl odd_one_out only_old_devices scaled",
    )
    .results();
    check(
        &results,
        &[
            (
                "odd_one_out::n=134::on_oclgrind-sim0",
                "mismatch",
                "oclgrind-sim0 is the odd one out",
            ),
            ("odd_one_out::n=134::on_rusticl-cpu0", "passed", ""),
            (
                "only_old_devices::on_oclgrind-sim0",
                "mismatch",
                "this device alone disagrees",
            ),
        ],
    );
    assert!(
        !verdict(&results, "scaled::on_rusticl-cpu0")
            .1
            .contains("alone")
    );
}

#[test]
fn sanitize_adds_the_simulator_and_takes_away_generosity() {
    check(&ON_CPU, &[("relies_on_half_sqrt", "passed", "")]);
    suite(FAULTS, "--device CPU --sanitize relies_on_half_sqrt")
        .fails()
        .says("1 passed; 1 failed")
        .omits("on_oclgrind");
}
