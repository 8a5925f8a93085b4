//! Data files and Python references, with a real interpreter and NumPy.

use crate::support::*;
use crate::verdicts::check_run;
use serde_json::Value;
use std::process::Command;

/// The `verdicts` suite, with this package as its root.
fn verdicts_in(package: &Package, flags: &str) -> Command {
    let mut command = suite(VERDICTS, flags);
    command.env("CARGO_MANIFEST_DIR", &package.root);
    command
}

#[track_caller]
fn says(results: &[Value], test: &str, wanted: &str) {
    let (_, message) = verdict(results, test);
    assert!(message.contains(wanted), "{message}");
}

#[test]
fn files_are_read_as_they_are_saved_or_refused_with_the_cause() {
    let package = Package::new();
    package.write("write_data.py", read("tests/fixtures/python/write_data.py"));
    package.shell("python3 write_data.py").passes();
    let results = check_run(&mut verdicts_in(&package, "--device CPU files::"), 38);
    for (file, cause) in [
        ("x-1.npy", "did you mean `x-"),
        (
            "cut.npy",
            "cut short: the shape [2, 3, 4] of `float32` needs 96 bytes, and 95 are left",
        ),
        ("empty.npy", "it is empty"),
        ("text.npy", "neither a `.npy` file nor a PNG"),
        ("absurd.npy", "claims the shape [1000000000, 1000000000]"),
        ("archive.npz", "it is an archive"),
        (
            "x-doubles.npy",
            "holds `float64` (f64) in the shape [2, 3, 4], and `x` holds `f32`",
        ),
        ("bools.npy", "it holds `bool`"),
        ("objects.npy", "it holds Python objects"),
        (
            "x-transposed.npy",
            "has the shape [4, 3, 2], and `x` has [2, 3, 4]",
        ),
        ("rgb.png", "8-bit RGB"),
        ("cut.png", "it is cut short"),
        ("absurd.png", "claims 30000 x 30000 pixels"),
    ] {
        let test = format!("files::bad_file_is_setup::name={file}");
        says(&results, &test, &format!("`{file}`"));
        says(&results, &test, cause);
    }
    says(&results, "files::other_result_is_mismatch", "the file x-plus-one.npy");
    says(&results, "files::other_result_is_mismatch", "[1, 1, 1]");
}
