//! The book's tutorial, followed from an empty folder. The outputs that it shows are these.

use crate::book::failure;
use crate::support::*;
use expect_test::expect_file;
use std::fs;

fn tutorial(name: &str) -> Package {
    let package =
        Package::with_manifest(&read("book/tutorial/manifest.toml").replace("my-kernels", name));
    for folder in ["kernels", "tests"] {
        for file in fs::read_dir(format!("{ROOT}/book/tutorial/{folder}"))
            .unwrap()
            .flatten()
        {
            package.write(
                &format!("{folder}/{}", file.file_name().display()),
                fs::read(file.path()).unwrap(),
            );
        }
    }
    package
}

#[track_caller]
fn shows(name: &str, output: &Output) {
    expect_file![format!("{ROOT}/book/src/output/{name}.txt")].assert_eq(&output.masked());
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
fn the_first_chapters() {
    let package = tutorial("first");
    shows("first", &package.shell("cargo test --test blas").passes());
    shows(
        "mutants-weak",
        &package
            .shell("cargo test --test blas -- --mutants a=0")
            .fails(),
    );
    shows(
        "mutants",
        &package
            .shell("cargo test --test blas -- --mutants")
            .passes(),
    );
    shows(
        "scaffold",
        &package
            .shell("cargo test --test blas -- --scaffold kernels/scale.cl")
            .passes(),
    );

    let failed = package.shell("cargo test --test scale").fails();
    shows("tail", &failed);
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
        read("book/tutorial/kernels/scale_fixed.cl"),
    );
    assert_eq!(built().trim(), "0");
    package.shell("cargo test --test scale").passes();

    shows("tolerance", &package.shell("cargo test --test sum").fails());
}

#[test]
fn the_chapters_with_oclgrind_and_rusticl_beside_pocl() {
    let package = tutorial("later");
    shows(
        "matrix",
        &package
            .shell("cargo test --test blas -- --device pocl,oclgrind,rusticl")
            .passes(),
    );

    let race = package
        .shell("cargo test --test rebase")
        .env("KERNEL_TEST_DEVICE", "pocl,ptx")
        .fails();
    expect_file![format!("{ROOT}/book/src/output/race.txt")].assert_eq(&(failure(&race) + "\n"));
    let mended = read("book/tutorial/kernels/rebase.cl")
        .replace("y[i] =", "barrier(CLK_LOCAL_MEM_FENCE); y[i] =");
    package
        .write("kernels/rebase.cl", mended)
        .shell("cargo test --test rebase -- --device pocl,ptx")
        .passes();
}

#[test]
fn the_readme_shows_what_its_example_prints() {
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

    let mended = read("book/tutorial/kernels/scale_fixed.cl");
    package.write("kernels/scale.cl", mended);
    package.shell("cargo test").passes().says("1 passed");
}
