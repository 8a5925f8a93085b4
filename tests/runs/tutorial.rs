//! The README, the first tests and the tutorial, followed as they are written. The outputs that they show are these.

use crate::book::{failure, finding};
use crate::pages::{shows, typed};
use crate::support::*;
use std::process::Command;

/// The devices of a machine that has PoCL alone.
fn by_default(package: &Package, line: &str) -> Command {
    let mut command = package.shell(line);
    command.env("KERNEL_TEST_DEVICE", format!("{},ptx", cpu()));
    command
}

/// Makes a package with a page's own commands, and gives it these files of the tutorial.
fn set_up(page: &str, name: &str, files: &[&str]) -> Package {
    let text = read(page);
    let mut package = Package::new();
    let new = format!("cargo new --lib {name}");
    let add = "cargo add --dev kernel-test --path ../kernel-test/runtime";
    assert!(text.contains(&new) && text.contains(add), "{text}");
    package.shell(&new).passes();
    package.root.push(name);
    package
        .write("Cargo.lock", read("Cargo.lock"))
        .shell(&add.replace("../kernel-test", &format!("'{ROOT}'")))
        .passes();
    for file in files {
        package.write(file, read(&format!("book/examples/tutorial/{file}")));
    }
    package
}

#[test]
fn the_readmes_race_passes_on_the_cpu_and_fails_on_ptx() {
    let kernel = "kernels/rebase.cl";
    let package = set_up("README.md", "try-it", &[kernel, "tests/rebase.rs"]);
    // libtest refuses flags, so the advice and the bound are variables there.
    package
        .shell("cargo test")
        .passes()
        .says("`KERNEL_TEST_DEVICE` leaves out the simulator");
    let failed = by_default(&package, "cargo test").fails();
    shows("race", &failure(failed.omits("warning")));
    // The first case fails, and is counted.
    failed.says("ptx-sim0        0       1        0        1\n");
    package.shell(failed.rerun_line()).fails().says("n = 64");

    let barrier = "barrier(CLK_LOCAL_MEM_FENCE); y[i] =";
    edit(&package, kernel, "y[i] =", barrier);
    by_default(&package, "cargo test")
        .passes()
        .says("1 passed")
        .says("kernel lines run: ");

    let unused = "kernel void other(global int *y) {\n*y = 1;\n}\n__kernel";
    edit(&package, kernel, "__kernel", unused);
    package
        .shell("KERNEL_TEST_MIN_COVERAGE=100 cargo test")
        .fails()
        .says("1 passed")
        .says("`KERNEL_TEST_MIN_COVERAGE` asks for 100%");
}

#[test]
fn the_first_opencl_test_fails_until_its_kernel_is_mended() {
    let kernel = "kernels/scale.cl";
    let files = [kernel, "tests/scale.rs"];
    let package = set_up("book/src/start/opencl.md", "my-kernels", &files);
    let failed = package.shell("cargo test").fails();
    shows("tail", &failure(&failed));
    package
        .shell(failed.rerun_line())
        .fails()
        .says("`y` was never written in 1 of 5 elements");

    let tail = typed(
        "start/opencl",
        "else for (; i < n; i++) y[i] = 3.0f * x[i];",
    );
    edit(&package, kernel, "\n}", &format!("\n{tail}\n}}"));
    package
        .shell("cargo test --message-format json")
        .passes()
        .omits("\"fresh\":false");
}

/// A package of its own would compile kernel-test again with another feature, and wgpu with it. So
/// the test is built here, as the example `first-LANGUAGE`, and runs on a copy of its package.
fn fails_until_mended(name: &str, device: &str, kernel: &str, mend: &str, before: &str) {
    let language = name.strip_prefix("first-").unwrap();
    let built = clean("cargo")
        .args([
            "test",
            "--no-run",
            "--message-format=json",
            "--example",
            name,
        ])
        .current_dir(ROOT)
        .passes();
    let package = example(language);
    let mut run = clean(built.executable());
    run.env("CARGO_MANIFEST_DIR", &package.root)
        .env("KERNEL_TEST_DEVICE", device);
    let folder = format!("tests/../book/examples/{language}/");
    shows(name, &finding(&run.fails()).replace(&folder, ""));

    let mend = typed(&format!("start/{language}"), mend);
    edit(&package, kernel, before, &format!("{mend}\n{before}"));
    run.passes().says("1 passed");
}

mod cuda {
    #[test]
    fn the_first_test_races_on_ptx_until_it_is_mended() {
        let (mend, before) = ("__syncwarp();", "if (lane < gap)");
        super::fails_until_mended("first-cuda", "ptx", "kernels/sums.cu", mend, before);
    }
}

mod wgsl {
    #[test]
    fn the_first_test_strays_until_it_is_mended() {
        let (mend, before) = ("if id.x >= arrayLength(&y) { return; }", "y[id.x] =");
        let shader = "shaders/twice.wgsl";
        super::fails_until_mended("first-wgsl", "vulkan-cpu0", shader, mend, before);
    }
}

#[test]
fn the_tutorial_with_ptx() {
    let package = example("tutorial");
    edit(&package, "Cargo.toml", "my-kernels", "tutorial");
    let run = |page, line| by_default(&package, typed(page, line));
    let first = run("tutorial/devices", "cargo test --test blas").passes();
    shows("first", &first.masked());

    let weak = "cargo test --test blas -- --mutants a=0";
    let survivors = run("tutorial/coverage", weak).fails().masked();
    shows("mutants", &survivors[survivors.find("trying").unwrap()..]);
    by_default(&package, "cargo test --test blas -- --mutants")
        .passes()
        .says("7 killed, 0 survived");

    let sum = package.shell("cargo test --test sum").fails();
    shows("tolerance", &finding(sum.says("1 passed; 1 failed")));
}

#[test]
fn the_tutorial_with_ptx_oclgrind_and_rusticl_beside_pocl() {
    let package = example("tutorial");
    edit(&package, "Cargo.toml", "my-kernels", "four-devices");
    package
        .shell("cargo test --test blas -- --device pocl,ptx,oclgrind,rusticl")
        .passes()
        .says("8 passed");
}
