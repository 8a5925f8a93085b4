//! The book's tutorial, followed from an empty folder. The outputs that it shows are these.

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
    shows("tail", &package.shell(failed.rerun_line()).fails());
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
    shows(
        "race",
        &package
            .shell("cargo test --test rebase -- --sanitize")
            .fails(),
    );
    let mended = read("book/tutorial/kernels/rebase.cl")
        .replace("y[i] =", "barrier(CLK_LOCAL_MEM_FENCE); y[i] =");
    package
        .write("kernels/rebase.cl", mended)
        .shell("cargo test --test rebase -- --sanitize")
        .passes();
}

#[test]
fn the_readme_shows_the_first_example() {
    let squeezed = |text: String| text.split_whitespace().collect::<String>();
    for file in [
        "book/tutorial/tests/blas.rs",
        "book/tutorial/kernels/saxpy.cl",
    ] {
        assert!(
            squeezed(read("README.md")).contains(&squeezed(read(file))),
            "{file}"
        );
    }
}
