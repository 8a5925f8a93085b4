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
    let results = check_run(&mut verdicts_in(&package, "--device CPU files::"), 43);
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
        ("bools.npy", "holds `bool` (u8)"),
        ("objects.npy", "it holds Python objects"),
        (
            "x-transposed.npy",
            "has the shape [4, 3, 2], and `x` has [2, 3, 4]",
        ),
        ("rgb.png", "8-bit RGB"),
        ("cut.png", "it is cut short"),
        ("absurd.png", "claims 30000 x 30000 pixels"),
        ("vast-grey.png", "it is cut short"),
        ("vast-deep.png", "larger than the limit of 16 GiB"),
    ] {
        let test = format!("files::bad_file_is_setup::name={file}");
        says(&results, &test, &format!("`{file}`"));
        says(&results, &test, cause);
    }
    says(
        &results,
        "files::other_result_is_mismatch",
        "the file x-plus-one.npy",
    );
    says(&results, "files::other_result_is_mismatch", "[1, 1, 1]");
    says(
        &results,
        "files::fields_with_other_names_is_setup",
        "`Body` has {pos.x: f32, pos.y: f32, vel[0]",
    );
}

/// A package with the references that the `python` tests name.
fn with_references() -> Package {
    let package = Package::new();
    package
        .write("refs/cases.py", read("tests/fixtures/python/cases.py"))
        .write("refs/unfinished.py", "def f(x:\n")
        .write("refs/lacking.py", "import no_such_module\n")
        .write(
            "refs/beside.py",
            "\u{feff}from cases import doubled as f\r\n",
        )
        .write("json.py", "raise SystemExit\n");
    package
}

#[test]
fn a_python_reference_judges_or_says_why_it_cannot() {
    let package = with_references();
    let results = check_run(
        verdicts_in(&package, "--device CPU python::").env("PYTHONIOENCODING", "cp1252"),
        32,
    );
    for (test, wanted) in [
        ("wrong_kernel_is_mismatch", "`doubled` in refs/cases.py"),
        ("exception_is_panic", "raised ZeroDivisionError"),
        ("exception_is_panic", "File \"refs/cases.py\", line"),
        ("exception_is_panic", "about to divide"),
        ("exit_is_panic", "raised SystemExit: 0"),
        (
            "abrupt_exit_is_crash",
            "Python exited with code 0 while running `vanishes`",
        ),
        ("hang_is_timeout", "while running the Python reference"),
        ("missing_file_is_setup", "cannot read `refs/case.py`"),
        ("missing_function_is_setup", "did you mean `doubled`"),
        (
            "missing_module_is_setup",
            "No module named 'no_such_module'",
        ),
        ("syntax_error_is_setup", "SyntaxError"),
        (
            "unknown_parameter_is_setup",
            "takes `xs`, which is not a parameter",
        ),
        ("wrong_shape_is_setup", "returned the shape ["),
        ("no_return_is_setup", "returned nothing for `y`"),
        ("text_is_setup", "not numbers"),
        (
            "rounded_integers_is_setup",
            "too large to be an exact integer",
        ),
        ("unknown_result_is_setup", "returned `z`"),
        (
            "too_large_an_integer_is_setup",
            "the value 300 at 0 for `y`, which holds `u8`",
        ),
    ] {
        says(&results, &format!("python::{test}"), wanted);
    }
    assert!(!package.root.join("refs/__pycache__").exists());
}

#[test]
fn one_interpreter_serves_a_worker_and_ends_with_it() {
    let package = with_references();
    package.write(
        "wrapper",
        "#!/bin/sh\necho activated\necho $$ >>started\nexec python3 \"$@\"\n",
    );
    package.shell("chmod +x wrapper").passes();
    let flags = "--device CPU --test-threads 1 --python ./wrapper python::any_form python::hang";
    verdicts_in(&package, flags)
        .current_dir(&package.root)
        .fails()
        .says("1 failed")
        .says("--python ./wrapper");
    let started = std::fs::read_to_string(package.root.join("started")).unwrap();
    assert_eq!(started.lines().count(), 1);
    // Where nothing adopts orphans, it remains as a zombie.
    let is_gone = format!("! grep -s 'State:.[^Z]' /proc/{}/status", started.trim());
    package
        .shell(&format!(
            "for try in $(seq 50); do {is_gone} && exit; sleep 0.1; done; false"
        ))
        .passes();
}

#[test]
fn an_unfit_interpreter_is_named() {
    let package = with_references();
    package
        .write("bare", "#!/bin/sh\nexec python3 -S -E \"$@\"\n")
        .shell("chmod +x bare")
        .passes();
    for (program, wanted) in [
        (
            "no-such-python",
            "cannot start the Python interpreter `no-such-python`",
        ),
        ("true", "`true` exited with code 0 without answering"),
        ("./bare", "cannot import NumPy"),
    ] {
        let mut command = verdicts_in(&package, "--device CPU python::wrong_kernel");
        command
            .current_dir(&package.root)
            .env("KERNEL_TEST_PYTHON", program);
        command.fails().says("error[setup]").says(wanted);
    }
}
