//! Each test of the `verdicts` suite gets the verdict that its name ends with.

use crate::support::*;

/// Checks every test that `flags` select, and that there are at least `fewest`.
#[track_caller]
fn check(flags: &str, fewest: usize) -> Vec<serde_json::Value> {
    check_run(&mut suite(VERDICTS, flags), fewest)
}

#[track_caller]
pub fn check_run(command: &mut std::process::Command, fewest: usize) -> Vec<serde_json::Value> {
    let results = command.results();
    assert!(results.len() >= fewest, "only {} tests ran", results.len());
    let mut wrong = String::new();
    for test in &results {
        let name = test["name"].as_str().unwrap();
        let is_function = |part: &&str| {
            part.contains("_is_") || part.ends_with("_passes") || part.ends_with("_fails")
        };
        let function = name.split("::").find(is_function).unwrap();
        let wanted = match function.rsplit_once("_is_") {
            Some((_, kind)) if !function.ends_with("_passes") => kind.replace('_', "-"),
            _ => "passed".to_owned(),
        };
        let got = test["kind"].as_str().or(test["status"].as_str()).unwrap();
        let is_for_intel = ["needs cl_khr_fp16", "needs __opencl_c_subgroups"]
            .iter()
            .any(|reason| test["reason"] == *reason);
        let is_right = if function.ends_with("_fails") {
            test["status"] == "failed"
        } else {
            got == wanted
        };
        if !is_right && !is_for_intel {
            let why = test["message"].as_str().or(test["reason"].as_str());
            wrong += &format!("{name} is {got}:\n{}\n", why.unwrap_or_default());
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
    results
}

#[test]
fn any_dependence_on_poison_shows() {
    let results = check("--device CPU poison::", 10);
    let (_, message) = verdict(&results, "poison::weak_assertion_is_unwritten");
    assert!(
        message.contains("`y` changes with what an output held"),
        "{message}"
    );
}

#[test]
fn any_dependence_on_poison_shows_on_oclgrind_and_rusticl() {
    check("--device oclgrind,rusticl poison::", 20);
}

#[test]
fn only_an_ordinary_body_or_partial_lets_an_element_stay_unwritten_with_rusticl() {
    let results = check("--device CPU,rusticl partial::", 26);
    for test in [
        "per_item_body",
        "reference_launch",
        "other_devices",
        "compaction",
    ] {
        let (_, message) = verdict(
            &results,
            &format!("partial::{test}_is_unwritten::on_{}", cpu()),
        );
        assert!(message.contains("add `partial`"), "{message}");
    }
}

#[test]
fn a_test_that_would_pass_an_idle_kernel_is_vacuous() {
    let results = check("--device CPU vacuous::", 34);
    let (_, message) = verdict(&results, "vacuous::range_that_needs_no_change_is_vacuous");
    assert!(message.contains("widen the `range`"), "{message}");
    // A row keeps its verdict when the rows that make it honest are not selected.
    check(
        "--device CPU idle_rows_beside_a_telling_one_passes::a=1e-9::n=9",
        1,
    );
}

#[test]
fn every_test_gets_the_corners_of_its_data() {
    check("--device CPU corners:: --skip overflow_at_the_largest", 16);
    // A driver's optimiser may keep the sum in a wider type.
    check("--device ptx overflow_at_the_largest wide_sum", 2);
}

#[test]
fn errors_that_the_data_forces_are_excused_and_no_others() {
    check("--device CPU conditioning::", 25);
}

#[test]
fn sizes_are_large_together_and_what_is_unreached_is_said() {
    check("--device CPU sizes::", 4);
    suite(VERDICTS, "--device CPU steep_growth")
        .passes()
        .says("the budget reached only a = ")
        .says("together; `--thorough`");
    suite(VERDICTS, "--device CPU within_the_budget")
        .passes()
        .omits("budget reached");
}

#[test]
fn a_mistake_in_a_test_is_a_failure() {
    let results = check("--device CPU mistakes::", 19);
    let (_, message) = verdict(&results, "mistakes::define_overridden_on_a_device_is_setup");
    assert!(
        message.contains("<source 1>:1 overrides the test's define of `TILE`"),
        "{message}"
    );
    let (_, message) = verdict(&results, "mistakes::floats_for_a_typedef_is_signature");
    assert!(
        message.contains("a struct of 8 bytes") && message.contains("#[unchecked]"),
        "{message}"
    );
    let (_, message) = verdict(&results, "mistakes::wrong_hash_is_mismatch");
    assert!(
        message.contains("(0xdeadbeef)") && message.contains("worst error 3430508663"),
        "{message}"
    );
}

#[test]
fn correct_kernels_pass_on_oclgrind_and_with_the_worst_built_ins() {
    check(
        "--device oclgrind --sanitize sanitized:: --skip unknown_instruction",
        34,
    );
    check("--device oclgrind unknown_instruction", 1);
}

#[test]
fn a_device_with_too_little_local_memory_ignores_the_test_as_rusticl_does() {
    suite(VERDICTS, "--device rusticl much_local_memory")
        .passes()
        .says("1 x needs 49152 bytes of local memory");
}

#[test]
fn nothing_passes_on_oclgrind_if_its_log_cannot_be_written() {
    // Under this limit every write to a file fails, as on a full disk.
    let script = format!("ulimit -f 0; exec '{FAULTS}' --device oclgrind right reads_past_end");
    let output = clean("sh").args(["-c", &script]).fails();
    output
        .says("0 passed; 2 failed")
        .says("Oclgrind cannot write its log");
}

#[test]
fn what_the_specification_leaves_open_is_accepted() {
    check("--device CPU optional::", 9);
}

#[test]
fn the_quirks_of_other_devices_fail_no_correct_kernel_on_pocl() {
    let mut command = suite(VERDICTS, "--device pocl quirks::");
    check_run(Spy::new().add_quirks(&mut command), 6);
    // As itself, PoCL 3.1 has OpenCL 3.0 without what 2.0 requires.
    suite(VERDICTS, "--device pocl implied_features")
        .passes()
        .says("1 ignored");
}

#[test]
fn known_failures_are_named_and_counted() {
    suite(VERDICTS, "--device CPU mistakes::")
        .fails()
        .says("known failure (mismatch): ")
        .says("known failures among those that passed");
    suite(FAULTS, "--device CPU right")
        .passes()
        .omits("known failure");
}

#[test]
fn the_order_of_work_items_and_narrow_products_matter_on_ptx() {
    let results = check("--device ptx order::", 10);
    let (_, message) = verdict(&results, "order::wide_operand_of_mul24_is_mismatch");
    assert!(message.contains("low 24 bits"), "{message}");
}

#[test]
fn constants_crowds_and_ties_are_drawn() {
    for seed in 2..5 {
        check(&format!("--device CPU --seed {seed} data::"), 10);
    }
    let results = check("--device CPU data::constant_of_the_kernel", 1);
    let (_, message) = verdict(&results, "data::constant_of_the_kernel_is_mismatch");
    assert!(
        message.contains("values at and beside the kernel's 1000000007\n"),
        "{message}"
    );
}

#[test]
fn a_need_beyond_what_opencl_guarantees_is_a_warning() {
    let warning = "is not portable: it needs 65540 bytes of constant memory";
    suite(VERDICTS, "--device CPU constant_buffer_passes::n=16385")
        .passes()
        .says(warning);
    suite(VERDICTS, "--device CPU constant_buffer_passes::n=16384")
        .passes()
        .omits("warning");
}

#[test]
fn a_cast_to_a_vector_is_a_finding_only_if_it_is_misaligned_on_ptx() {
    check("--device ptx misaligned_cast_beside", 1);
    check("--device CPU cast_beside_a_large", 1);
}

#[test]
fn undefined_uses_of_images_are_findings_on_ptx() {
    check("--device ptx portable::image", 6);
}

#[test]
fn a_tests_own_launches_are_checked() {
    check("--device CPU own:: --skip simulated", 8);
    // Under this name, the driver gets the guard zones of a GPU.
    let mut zoned = suite(VERDICTS, "--device unknown own:: --skip simulated");
    check_run(Spy::new().rename(&mut zoned), 8);
}

#[test]
fn a_tests_own_launches_are_checked_on_oclgrind() {
    // Oclgrind misses a write that leaves a sub-buffer, unless it leaves the parent too.
    check("--device oclgrind --test-threads 1 own::", 11);
}

#[test]
fn a_tensors_layout_is_varied_and_guarded() {
    let results = check("--device CPU tensors::", 12);
    let (_, message) = verdict(&results, "tensors::forgotten_offset_is_mismatch");
    for wanted in [
        "poison between the elements of `x`",
        "x: shape [1, 1], offset 1",
        "all is dense but the offset of `x`\n",
    ] {
        assert!(message.contains(wanted), "{message}");
    }
    let mut zoned = suite(VERDICTS, "--device unknown tensors::");
    check_run(Spy::new().rename(&mut zoned), 12);
}

#[test]
fn bounds_on_a_whole_result_excuse_only_what_they_say() {
    let results = check("--device CPU overall::", 20);
    for (test, wanted) in [
        ("one_large_error_is_mismatch", "the NMSE is "),
        (
            "one_outlier_too_many_is_mismatch",
            "`outliers` excuses 29 elements",
        ),
        ("nan_among_outliers_is_mismatch", "excuses no NaN"),
        ("asserted_nmse_is_mismatch", "the NMSE is 0.04"),
    ] {
        let (_, message) = verdict(&results, &format!("overall::{test}"));
        assert!(message.contains(wanted), "{message}");
    }
}

#[test]
fn complex_numbers_are_bounded_by_their_modulus() {
    let results = check("--device CPU complex::", 6);
    assert_eq!(
        verdict(&results, "complex::product_passes::second").0,
        "passed"
    );
}

#[test]
fn helpers_of_any_return_type_are_compared() {
    let results = check("--device CPU helpers:: --skip among_devices", 19);
    let (_, message) = verdict(&results, "helpers::lost_high_bits_is_mismatch");
    assert!(message.contains("`truncated` differs for "), "{message}");
    let (_, message) = verdict(&results, "helpers::narrower_body_is_mismatch");
    assert!(
        message.contains("returns `ulong`, and the test `u32`"),
        "{message}"
    );
}

#[test]
fn helpers_and_keys_that_ask_the_device_work_on_oclgrind() {
    check("--device CPU,oclgrind helpers::", 40);
}

#[test]
fn a_sample_covers_each_pair_under_any_flags() {
    let names = |flags: &str| -> Vec<String> {
        let results = check(&format!("sampled:: {flags}"), 1);
        results
            .iter()
            .map(|test| test["name"].as_str().unwrap().to_owned())
            .collect()
    };
    let all = names("");
    assert_eq!(all.len(), 20 + 8 + 1);
    assert_eq!(all, names("--seed 9 --thorough"));
    for (a, b) in (0..16).map(|pair| (pair / 4, pair % 4)) {
        let pair = format!("::a={a}::b={b}::");
        let is_listed = all
            .iter()
            .any(|name| name.contains("few_") && name.contains(&pair));
        assert_eq!(is_listed, a + b != 3, "{pair}");
    }
}

#[test]
fn a_flushed_launch_is_waited_for_on_rusticl() {
    check("--device rusticl own::flushed", 1);
}

#[test]
fn a_stripped_binary_gives_the_same_verdicts() {
    let folder = tempfile::TempDir::new().unwrap();
    let stripped = folder.path().join("verdicts");
    clean("strip")
        .arg("-o")
        .arg(&stripped)
        .arg(VERDICTS)
        .passes();
    check_run(
        &mut suite(stripped.to_str().unwrap(), "--device CPU lack_of_support"),
        2,
    );
}

#[test]
fn a_compilers_warning_is_shown_once_whether_or_not_the_program_is_cached() {
    let cache = tempfile::TempDir::new().unwrap();
    for _ in 0..2 {
        let output = suite(VERDICTS, "--device CPU stray_semicolon --cache")
            .arg(cache.path())
            .passes();
        assert_eq!(
            output.text.matches("warning: <source 1>:1:").count(),
            1,
            "{}",
            output.text
        );
        output.says("if statement has empty body");
    }
    suite(VERDICTS, "--device CPU no_warning_to_forbid")
        .passes()
        .omits("warning:");
}

#[test]
fn what_libraries_take_is_tried_on_ptx() {
    let results = check("--device ptx libraries::", 28);
    for (test, wanted) in [
        (
            "unguarded_bias_is_out_of_bounds",
            "only where `bias` is absent",
        ),
        (
            "read_after_write_is_mismatch",
            "y: in place, in the buffer of x",
        ),
        (
            "unsigned_index_is_out_of_bounds",
            "an index is probably kept in 32 bits",
        ),
        (
            "swapped_fields_is_signature",
            "`Pair.count` is at byte 0 in Rust, and `pair.count` is at byte 4",
        ),
        ("other_type_is_signature", "`pair.limit` is `f32`"),
        (
            "one_index_for_two_axes_is_panic",
            "is indexed by one number",
        ),
    ] {
        let (_, message) = verdict(&results, &format!("libraries::{test}"));
        assert!(message.contains(wanted), "{wanted:?} is not in:\n{message}");
    }
}

#[test]
fn a_driver_tries_options_and_work_in_place_too() {
    check(
        "--device CPU libraries:: --skip _is_out_of_bounds --skip _is_signature",
        22,
    );
}
