//! The gallery's tests of kernels in the manner of libraries catch a confused stride, and say so.

use crate::support::*;

/// Runs the gallery's test of this kernel with one piece of its text replaced. Each replacement is
/// right for dense tensors, so only a varied layout can show it.
fn confused(kernel: &str, right: &str, wrong: &str) -> Vec<serde_json::Value> {
    let path = format!("kernels/libraries/{kernel}.cl");
    let text = read(&path);
    assert_eq!(text.matches(right).count(), 1, "{right}");
    let reference = "kernels/libraries/blur.py";
    let package = Package::new();
    package
        .write(&path, text.replace(right, wrong))
        .write(reference, read(reference));
    let flags = format!("--device CPU libraries::{kernel}");
    suite(&test_binary("gallery"), &flags)
        .env("CARGO_MANIFEST_DIR", &package.root)
        .results()
}

/// The test fails, shows the layouts, and names one of these strides as what the failure needs.
#[track_caller]
fn assert_blames(results: &[serde_json::Value], test: &str, strides: [&str; 2]) {
    let (_, message) = verdict(results, test);
    assert!(message.contains("\n  layout  "), "{message}");
    let hint = |stride| format!("the failure depends on the layout: all is dense but {stride}\n");
    assert!(
        strides.iter().any(|stride| message.contains(&hint(stride))),
        "{message}"
    );
}

#[test]
fn a_gemm_that_takes_one_leading_dimension_for_another_fails_in_both_orders() {
    let test = "libraries::xgemm";
    // In dense row-major matrices `b` and `c` have the same one, and in column-major `a` and `c`.
    let results = confused(
        "xgemm",
        "b_offset, b_ld)",
        "b_offset, col_major ? b_ld : c_ld)",
    );
    let strides = ["stride 0 of `b`", "stride 0 of `c`"];
    assert_blames(&results, &format!("{test}::col_major=0"), strides);
    assert_eq!(
        verdict(&results, &format!("{test}::col_major=1")).0,
        "passed"
    );

    let results = confused(
        "xgemm",
        "a_offset, a_ld)",
        "a_offset, col_major ? c_ld : a_ld)",
    );
    let strides = ["stride 1 of `a`", "stride 1 of `c`"];
    assert_blames(&results, &format!("{test}::col_major=1"), strides);
    assert_eq!(
        verdict(&results, &format!("{test}::col_major=0")).0,
        "passed"
    );
}

#[test]
fn an_add_that_reads_with_a_stride_of_its_output_fails() {
    let results = confused("add", "i3 * nb03", "i3 * nb3");
    let strides = ["stride 0 of `src0`", "stride 0 of `dst`"];
    assert_blames(&results, "libraries::add", strides);
}

#[test]
fn a_blur_that_reads_with_the_step_of_its_output_fails() {
    let results = confused("blur", "* src_step", "* dst_step");
    let strides = ["stride 0 of `src`", "stride 0 of `dst`"];
    assert_blames(&results, "libraries::blur", strides);
}
