//! `--scaffold`.

use crate::pages;
use crate::support::*;
use expect_test::expect_file;
use std::fs;

const MAIN: &str = "kernel_test::main!();\n";
const TODO: &str = "todo!(\"compute the results from the inputs\")";
const REACHED_THE_BODY: &str = "error[panic]: not yet implemented";

const GEMV: &str = "--scaffold common.opencl gemv.opencl --options -DREAL=float";

/// The reference for each kernel of the fixtures, under the name of its test.
const BODIES: [(&str, &str); 8] = [
    (
        "gemv",
        "for i in 0..m { ygm[i] = (0..n).map(|j| agm[[i, j]] * xgm[j]).sum::<f32>() + beta * ygm[i]; }",
    ),
    (
        "reference_blas",
        "for at in c.indices() { c[at] = (0..k).map(|i| a[[at[0], i]] * b[[i, at[1]]]).sum(); }",
    ),
    ("vectors", "for i in 0..n { y[i] += x[i]; }"),
    (
        "ggml_rows",
        "for at in dst.indices() { dst[at] = src0[at] - f32::from(src1[at]); }",
    ),
    ("ggml_flat", "for i in 0..len { dst[i] = -src0[i]; }"),
    (
        "opencv_widen",
        "for at in dstptr.indices() { dstptr[at] = f32::from(srcptr[at]); }",
    ),
    ("plain", "out.copy_from_slice(r#in);"),
    ("one_stride", "out.copy_from_slice(r#in);"),
];

fn with_fixtures(package: Package) -> Package {
    for file in ["common.opencl", "gemv.opencl", "manners.cl", "awkward.cl"] {
        package.write(file, read(&format!("tests/fixtures/scaffold/{file}")));
    }
    package
}

/// A package that cargo can build, whose target `all` has no harness.
fn buildable(name: &str) -> Package {
    Package::with_manifest(&crate::cargo::manifest(name, "2024", "all"))
}

/// Scaffolds as the modules of one file, which compiles only without warnings.
fn as_modules(scaffolds: &[String]) -> String {
    let mut source = format!("#![deny(warnings)]\n{MAIN}");
    for (nth, scaffold) in scaffolds.iter().enumerate() {
        let tests = scaffold.strip_suffix(MAIN).unwrap();
        source += &format!("mod file{nth} {{\n{tests}}}\n");
    }
    source
}

#[track_caller]
fn assert_all_reach_their_bodies(output: &Output, source: &str) {
    let tests = source.matches("#[kernel_test").count();
    output.says(&format!("0 passed; {tests} failed"));
    let reached = output.text.matches(REACHED_THE_BODY).count();
    assert_eq!(reached, tests, "{}", output.text);
}

#[test]
fn tests_in_the_manner_of_libraries_pass_once_they_have_bodies() {
    let package = with_fixtures(buildable("filled"));
    let gemv = package.suite(GEMV).passes().stdout;
    pages::shows("scaffold-gemv", &gemv);
    let manners = package
        .suite("--scaffold manners.cl")
        .args(["--options", "-D srcT=ushort -DdstT=float -cl-std=CL1.2"])
        .passes()
        .stdout;
    expect_file![format!("{ROOT}/tests/fixtures/scaffold/manners.txt")].assert_eq(&manners);

    // Only a sum of floats needs a tolerance.
    let gemv = gemv.replace("#[result]", "#[result(abs = 1e-4)]");
    let mut source = as_modules(&[gemv, manners]);
    for (test, body) in BODIES {
        let (before, after) = source.split_at(source.find(&format!("fn {test}(")).unwrap());
        source = before.to_owned() + &after.replacen(TODO, body, 1);
    }
    package.write("tests/all.rs", source);
    package.shell("cargo test").passes().says("8 passed");

    // The tests read the user's own files, and messages name the lines of those.
    let broken = read("tests/fixtures/scaffold/gemv.opencl").replace("sum = 0", "sum = oops");
    package.write("gemv.opencl", broken);
    for mut command in [package.shell("cargo test gemv"), package.suite(GEMV)] {
        command.fails().says("gemv.opencl:16");
    }
}

#[test]
fn awkward_names_and_files_give_tidy_tests_that_reach_their_bodies() {
    let package = with_fixtures(buildable("awkward"));
    let host = "\u{feff}/* C++ */\r\nstatic const char *text =\r\nR\"(\r\n#include <real.h>\r\n\
                kernel void k(global real *y) {}\r\n)\";\r\n";
    package
        .write("host.h", host)
        .write("headers/real.h", "typedef REAL real;");
    let mut scaffolds = Vec::new();
    for files in ["awkward.cl host.h", "awkward.cl manners.cl"] {
        let scaffold = package
            .suite(&format!("--scaffold {files}"))
            .args([
                "--options",
                "-I headers -DREAL=int -DsrcT=uchar -DdstT=uchar4",
            ])
            .passes()
            .stdout;
        for wanted in [
            "    at: [f32; 3],\n",
            "    inner_count: [i32; 4],\n",
            "_ = Null",
        ] {
            assert!(
                scaffold.contains(wanted),
                "{wanted:?} is not in:\n{scaffold}"
            );
        }
        package.write("tidy.rs", &scaffold);
        let mut rustfmt = package.shell("rustfmt --edition 2024 --check tidy.rs");
        rustfmt.passes();
        scaffolds.push(scaffold);
    }
    let source = as_modules(&scaffolds);
    let output = package
        .write("tests/all.rs", &source)
        .shell("cargo test")
        .fails();
    assert_all_reach_their_bodies(&output, &source);
}

#[test]
fn every_way_to_name_several_files_gives_the_same_tests() {
    let package = Package::new();
    package
        .write("a.cl", "#define T float")
        .write("b.cl", "kernel void k(global T *y) {}");
    let expected = package.suite("--scaffold a.cl b.cl").passes();
    expected.says("source = [\"a.cl\", \"b.cl\"]");
    for flags in [
        "--scaffold a.cl --scaffold b.cl",
        "--scaffold a.cl,b.cl",
        "--scaffold a.cl --seed 2 b.cl",
        "filter --scaffold a.cl b.cl another_filter",
    ] {
        assert_eq!(package.suite(flags).passes().stdout, expected.stdout);
    }
    package
        .write("a.cl,b.cl", "kernel void comma(global int *y) {}")
        .suite("--scaffold a.cl,b.cl")
        .passes()
        .says("fn comma(");
    for (flags, complaint) in [
        ("--scaffold a.cl c.cl", "cannot read `c.cl`"),
        ("--scaffold a.cl", "`a.cl` has no kernels"),
        ("--scaffold b.cl", "list them in order"),
        ("--scaffold ,", "cannot read `,`"),
    ] {
        package.suite(flags).fails().says(complaint);
    }
}

#[test]
fn the_standard_harness_gets_tests_without_a_main() {
    let manifest = crate::cargo::manifest("asking", "2024", "");
    let manifest = manifest.split("[[test]]").next().unwrap();
    let package = with_fixtures(Package::with_manifest(manifest));
    let output = package
        .write("tests/ask.rs", "#[kernel_test::kernel_test]\nfn any() {}")
        .shell("cargo test")
        .env("KERNEL_TEST_SCAFFOLD", "common.opencl,gemv.opencl")
        .env("KERNEL_TEST_OPTIONS", "-DREAL=float")
        .passes();
    let with_main = pages::shown("guides/sources", "scaffold-gemv");
    let tests = with_main.strip_suffix(MAIN).unwrap().trim_end();
    output.says(&format!("\n{tests}")).omits(MAIN);
}

#[test]
fn slow_every_gallery_kernel_gets_a_scaffold_that_compiles_and_fails() {
    let folders = ["kernels", "kernels/language", "kernels/interface"];
    let files = folders
        .iter()
        .flat_map(|folder| fs::read_dir(format!("{ROOT}/{folder}")).unwrap())
        .map(|entry| entry.unwrap().path());
    // These have no kernel, need more than every CPU driver has, or need an include folder.
    let is_plain = |file: &std::path::PathBuf| {
        !["fast_exp", "collectives", "sub_groups", "includes"]
            .iter()
            .any(|name| file.file_stem().unwrap() == *name)
    };
    let mut scaffolds = Vec::new();
    for file in files
        .filter(|file| file.extension().is_some_and(|extension| extension == "cl"))
        .filter(is_plain)
    {
        let printed = suite(PROJECT, "--device CPU --scaffold")
            .arg(&file)
            .args(["--options", "-DTILE=8 -DREAL=float"])
            .passes()
            .stdout;
        scaffolds.push(printed);
    }
    let source = as_modules(&scaffolds);
    assert!(source.matches("#[kernel_test").count() > 30);
    let package = buildable("scaffolded");
    let output = package
        .write("tests/all.rs", &source)
        .shell("cargo test")
        .fails();
    assert_all_reach_their_bodies(&output, &source);
    suite(PROJECT, "--device CPU --scaffold ../kernels/gemm.cl")
        .fails()
        .says("--options");
}
