//! A tensor that is not dense works with everything that a slice works with.

use crate::cases::{compiled, only_folder, word_of};
use crate::support::*;
use std::fs;

/// A kernel that runs `statement` with the places of its elements in `from` and `to`.
fn kernel(output: &str, statement: &str) -> String {
    format!(
        "kernel void k(global const float *x, int x_at, int x_row, int x_col, global {output} *y, int y_at, int y_row, int y_col)
        {{
            int i = get_global_id(0), j = get_global_id(1); // mutants: skip
            int from = x_at + j * x_row + i * x_col;
            int to = y_at + j * y_row + i * y_col;
            {statement};
        }}"
    )
}

fn sum() -> String {
    kernel("float", "y[to] += x[from]")
}

/// The same kernel, but right only where the rows of `x` have no gaps.
fn ignoring_a_stride(kernel: &str) -> String {
    kernel.replace("i * x_col", "i")
}

#[test]
fn an_export_fails_as_the_test_did_and_passes_once_mended() {
    let stray_write = kernel("float", "y[to] += x[from]; if (y_at && !i && !j) *y = 1");
    for (wrong, says) in [
        (ignoring_a_stride(&sum()), ": expected "),
        (stray_write, "y[0]: expected nan, got 1"),
    ] {
        let package = Package::new();
        package.write("main.cl", wrong);
        package.suite("strided_sum --export out").fails();
        let folder = only_folder(&package.root.join("out"), "strided_sum");
        let mut program = compiled(&folder);
        program.fails().says(says);
        fs::write(folder.join("kernel.cl"), sum()).unwrap();
        program.passes().says("passed");
    }
}

#[test]
fn a_snapshot_holds_under_another_seed_and_catches_an_ignored_stride() {
    let package = Package::new();
    let right = kernel("float", "y[to] = 2 * x[from]");
    package.write("main.cl", &right);
    package.suite("strided_snapshot --bless").passes();
    package.suite("strided_snapshot --seed 99").passes();

    package.write("main.cl", ignoring_a_stride(&right));
    package
        .suite("strided_snapshot --seed 99")
        .fails()
        .says("error[mismatch]")
        .says("  layout  x: shape ");
    // What the kernel read between the elements must not become the expected result.
    package.suite("strided_snapshot --bless").fails();
    package.write("main.cl", &right);
    package.suite("strided_snapshot --seed 5").passes();
}

#[test]
fn a_result_that_is_stored_as_halves_has_its_layout_in_halves_and_exports() {
    let package = Package::new();
    let right = kernel("half", "vstore_half(x[from] / 3, to, y)");
    package.write("main.cl", &right);
    package.suite("strided_halves").passes();

    package.write("main.cl", right.replace("y_at + j", "j"));
    package
        .suite("strided_halves --export out")
        .fails()
        .says("all is dense but the offset of `y`\n");
    let folder = only_folder(&package.root.join("out"), "strided_halves");
    let mut program = compiled(&folder);
    program.fails().says("wrong places in y: 2");
    fs::write(folder.join("kernel.cl"), &right).unwrap();
    program.passes().says("passed");
}

#[test]
fn every_mutant_of_the_index_arithmetic_is_killed() {
    let package = Package::new();
    package.write("main.cl", sum());
    let output = package
        .suite("strided_sum --mutants --report report")
        .passes();
    output.says(" 0 survived");
    let results = report(&package.root.join("report"));
    let mutants = results["mutants"].as_array().unwrap();
    for line in [4, 5] {
        assert!(mutants.iter().any(|mutant| mutant["line"] == line));
    }

    // The mutants of a term that is always zero show that the others died for a reason.
    package.write("main.cl", sum().replace("= x_at", "= (x_at < -7) + x_at"));
    package
        .suite("strided_sum --mutants")
        .fails()
        .says("survived: main.cl:4: `<` to `<=`");
}

#[test]
fn a_word_gives_the_shrunk_layouts_under_any_seed() {
    let package = Package::new();
    package.write("main.cl", ignoring_a_stride(&sum()));
    let found = package.suite("strided_sum").fails();
    let word = word_of(&found);
    assert!(word.contains(",l010000,"), "{word}");

    let again = || package.suite(&format!("strided_sum --seed 5 --case {word}"));
    let layouts_and_values = |output: &Output| {
        let (_, rest) = output.text.split_once("  layout  ").unwrap();
        let (shown, _) = rest.split_once("if each work-item").unwrap();
        shown.replace(" (the smallest failing sizes found)", "")
    };
    assert_eq!(
        layouts_and_values(&again().fails()),
        layouts_and_values(&found)
    );
    package.write("main.cl", sum());
    again().passes().says("1 passed");
}
