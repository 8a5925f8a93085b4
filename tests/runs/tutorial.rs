//! The book's tutorial, followed from an empty folder. The outputs that it shows are these.

use crate::book::failure;
use crate::pages;
use crate::support::*;
use std::process::Command;

fn tutorial(name: &str) -> Package {
    let package = example("tutorial");
    edit(&package, "Cargo.toml", "my-kernels", name);
    package
}

#[track_caller]
fn shows(name: &str, output: &Output) {
    pages::shows(name, &output.masked());
}

/// The devices of a machine that has PoCL alone.
fn by_default(package: &Package, line: &str) -> Command {
    let mut command = package.shell(line);
    command.env("KERNEL_TEST_DEVICE", format!("{},ptx", cpu()));
    command
}

/// Both devices fail alike, so a chapter shows only the first failure.
#[track_caller]
fn shows_failure(name: &str, output: &Output) {
    pages::shows(name, &failure(output));
}

/// Checks that the introduction's picture has the text of this failure.
#[track_caller]
fn is_pictured(failed: &Output) {
    let svg = read("book/src/pictures/failure.svg");
    let picture = roxmltree::Document::parse(&svg).unwrap();
    let texts = picture.descendants().filter(|node| node.is_text());
    let text: String = texts.filter_map(|node| node.text()).collect();
    assert!(
        text.contains(&failure(failed)),
        "the picture is stale; run `./x pictures`:\n{}",
        failed.text
    );
}

#[test]
fn the_first_chapters_with_ptx() {
    let package = tutorial("first");
    shows(
        "first",
        &by_default(&package, "cargo test --test blas").passes(),
    );
    shows(
        "mutants-weak",
        &by_default(&package, "cargo test --test blas -- --mutants a=0").fails(),
    );
    shows(
        "mutants",
        &by_default(&package, "cargo test --test blas -- --mutants").passes(),
    );
    shows(
        "scaffold",
        &package
            .shell("cargo test --test blas -- --scaffold kernels/scale.cl")
            .passes(),
    );

    let failed = package.shell("cargo test --test scale").fails();
    shows_failure("tail", &failed);
    is_pictured(&failed);
    package
        .shell(failed.rerun_line())
        .fails()
        .says("`y` was never written in 1 of 5 elements");
    let built = || {
        package
            .shell("cargo test --test scale --no-run --message-format json | grep -c '\"fresh\":false'")
            .finish()
            .stdout
    };
    package.write(
        "kernels/scale.cl",
        read("book/examples/tutorial/kernels/scale_fixed.cl"),
    );
    assert_eq!(built().trim(), "0");
    package.shell("cargo test --test scale").passes();

    shows_failure("tolerance", &package.shell("cargo test --test sum").fails());
}

#[test]
fn the_chapters_with_oclgrind_and_rusticl_beside_pocl() {
    let package = tutorial("later");
    shows(
        "matrix",
        &package
            .shell("cargo test --test blas -- --device pocl,ptx,oclgrind,rusticl")
            .passes(),
    );

    let race = by_default(&package, "cargo test --test rebase").fails();
    shows_failure("race", &race);
    let mended = read("book/examples/tutorial/kernels/rebase.cl")
        .replace("y[i] =", "barrier(CLK_LOCAL_MEM_FENCE); y[i] =");
    package
        .write("kernels/rebase.cl", mended)
        .shell("cargo test --test rebase -- --device pocl,ptx")
        .passes();
}

#[test]
fn the_readme_shows_what_its_example_prints_beside_ptx() {
    let readme = read("README.md");
    let block = |language: &str| {
        let (_, rest) = readme.split_once(&format!("```{language}\n")).unwrap();
        rest.split_once("```").unwrap().0
    };
    let package = Package::with_manifest(&format!(
        "[package]\nname = \"readme\"\nedition = \"2024\"\n{}",
        block("toml")
    ));
    package
        .write("kernels/scale.cl", block("c"))
        .write("src/lib.rs", block("rust"));

    let failed = package.shell("cargo test").fails();
    assert_eq!(failure(failed.omits("warning")), block("text").trim_end());
    package.shell(failed.rerun_line()).fails().says("n = 5");

    let mended = read("book/examples/tutorial/kernels/scale_fixed.cl");
    package.write("kernels/scale.cl", mended);
    by_default(&package, "cargo test")
        .passes()
        .says("1 passed")
        .says("kernel lines run: ");
    // libtest refuses flags, so the advice and the bound are variables there.
    package
        .shell("cargo test")
        .passes()
        .says("`KERNEL_TEST_DEVICE` leaves out the simulator");
    package.write(
        "kernels/scale.cl",
        read("book/examples/tutorial/kernels/scale_fixed.cl")
            + "kernel void other(global int *y) {\n*y = 1;\n}",
    );
    package
        .shell("KERNEL_TEST_MIN_COVERAGE=100 cargo test")
        .fails()
        .says("1 passed")
        .says("`KERNEL_TEST_MIN_COVERAGE` asks for 100%");
}
