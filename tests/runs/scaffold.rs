//! `--scaffold`.

use crate::support::*;
use std::fs;

#[test]
fn every_gallery_kernel_gets_a_scaffold_that_compiles_and_fails() {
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
    let mut source = String::from("#![deny(warnings)]\nkernel_test::main!();\n");
    for (nth, file) in files
        .filter(|file| file.extension().is_some_and(|extension| extension == "cl"))
        .filter(is_plain)
        .enumerate()
    {
        let printed = suite(PROJECT, "--device CPU --scaffold")
            .arg(&file)
            .args(["--options", "-DTILE=8 -DREAL=float"])
            .passes()
            .stdout;
        source += &format!(
            "mod file{nth} {{\n{}}}\n",
            printed.strip_suffix("kernel_test::main!();\n").unwrap()
        );
    }
    let package = Package::with_manifest(&crate::cargo::manifest("scaffolded", "2024", "all"));
    let output = package
        .write("tests/all.rs", &source)
        .shell("cargo test")
        .fails();
    let tests = source.matches("#[kernel_test").count();
    output.says(&format!("0 passed; {tests} failed"));
    assert!(
        tests > 30
            && output
                .text
                .matches("error[panic]: not yet implemented")
                .count()
                == tests,
        "{}",
        output.text
    );
    suite(PROJECT, "--device CPU --scaffold ../kernels/gemm.cl")
        .fails()
        .says("--options");
}
