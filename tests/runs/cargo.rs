//! Real crates outside the checkout, under cargo and nextest.

use crate::support::*;

pub fn manifest(name: &str, edition: &str, target: &str) -> String {
    format!(
        "[package]\nname = \"{name}\"\nedition = \"{edition}\"\n\n[dev-dependencies]\nkernel-test = {{ path = \"../kernel-test/runtime\" }}\n\n\
         [[test]]\nname = \"{target}\"\nharness = false\n"
    )
}

const BLAS: &str = "book/examples/tutorial/tests/blas.rs";

fn blas_without_main() -> String {
    read(BLAS).replace("kernel_test::main!();", "")
}

fn first_example(manifest: &str) -> Package {
    let package = Package::with_manifest(manifest);
    package
        .write("tests/blas.rs", read(BLAS))
        .write("kernels/saxpy.cl", read("kernels/saxpy.cl"));
    package
}

#[test]
fn each_slip_in_the_set_up_works_or_names_its_fix() {
    let example = blas_without_main();
    let with_main = example.clone() + "kernel_test::main!();\n";
    let package =
        first_example(&manifest("forgetful", "2024", "blas").replace("harness = false", ""));
    package
        .write("tests/blas.rs", &with_main)
        .shell("cargo test")
        .passes()
        .says("test saxpy ... ok")
        .omits("warning");
    let package = first_example(&manifest("plain", "2024", "blas"));
    package.write(
        "tests/blas.rs",
        with_main + "mod inner { #[test] fn vanishes() {} }",
    );
    package
        .shell("cargo test")
        .fails()
        .says("write `#[kernel_test]` instead");
    package
        .write("tests/blas.rs", example)
        .shell("cargo test")
        .fails()
        .says("end the target's file with `kernel_test::main!();`");
}

#[test]
fn nvidia_keeps_its_channels_where_host_code_could_use_them() {
    let shows = r#"use kernel_test::prelude::*;
        #[kernel_test] fn shows() { println!("channels: {:?}", std::env::var("CUDA_DEVICE_MAX_CONNECTIONS").ok()); }
        kernel_test::main!();"#;
    let package = Package::with_manifest(&manifest("channels", "2024", "channels"));
    let mut run = package.shell("cargo test -- shows --nocapture");
    run.env_remove("CUDA_DEVICE_MAX_CONNECTIONS");
    package.write("tests/channels.rs", shows);
    run.passes().says("channels: Some(\"1\")");
    package.write(
        "tests/channels.rs",
        format!("{shows} #[kernel_test] fn drives(_device: &Device) {{}}"),
    );
    run.passes().says("channels: None");
}

#[test]
fn the_standard_harness_shows_the_cases_that_ptx_could_not_run() {
    let package = first_example(&manifest("noted", "2024", "blas").replace("harness = false", ""));
    package.write("tests/blas.rs", blas_without_main());
    let mut run = package.shell("KERNEL_TEST_DEVICE=ptx cargo test");
    run.passes().omits("could not run");

    let recursive = "int f(int k) { return k < 2 ? k : f(k - 1) + f(k - 2); }\n";
    let kernel = read("kernels/saxpy.cl").replace("i < n", "i < n && f(n % 4) >= 0");
    package.write("kernels/saxpy.cl", format!("{recursive}{kernel}"));
    run.passes()
        .says("some cases could not run: the simulator lacks recursion");
}

#[test]
fn slow_the_standard_harness_runs_tests_in_src_under_cargo_and_nextest() {
    let manifest = manifest("standard", "2024", "");
    let package = Package::with_manifest(manifest.split("[[test]]").next().unwrap());
    package.write("src/lib.rs", read("tests/fixtures/standard.rs"));
    let output = package
        .shell("KERNEL_TEST_REPORT=report cargo test --lib")
        .fails();
    output
        .says("3 passed; 4 failed; 2 ignored")
        .says("ignored, it is not ready")
        .says("ignored, it is not wanted")
        .omits("panicked")
        .omits("warning");
    for wanted in [
        "error[crash]",
        "error[timeout]",
        "the test ran nowhere",
        "one_row_fails::row=50::on_",
    ] {
        output.says(wanted);
    }
    assert_eq!(
        report(&package.root.join("report"))["tests"]
            .as_array()
            .unwrap()
            .len(),
        9
    );

    let failed = package.shell("cargo test --lib one_row").fails();
    let rerun = failed.rerun_line();
    assert!(rerun.contains("KERNEL_TEST_CASE=n=50,"), "{rerun}");
    package
        .shell(rerun)
        .fails()
        .says("0 passed; 1 failed")
        .omits("row=5:");
    package
        .shell(&format!("KERNEL_TEST_IN_PROCESS=1 {rerun}"))
        .fails()
        .says("error[mismatch]");
    package
        .shell("KERNEL_TEST_ALLOW_NO_DEVICE=1 cargo test --lib nowhere")
        .passes();
    package
        .shell("KERNEL_TEST_SEED=x cargo test --lib private")
        .fails()
        .says("variable is wrong");
    package
        .shell("KERNEL_TEST_LIST_DEVICES=1 cargo test --lib")
        .passes()
        .says("KiB local");
    package
        .shell("cargo nextest run --no-fail-fast")
        .fails()
        .says("3 passed, 4 failed, 2 skipped");
    let mut two_functions =
        package.shell("cargo test --lib -- --test-threads 1 private_items one_row || true");
    assert_eq!(
        Spy::new().count(
            "clCreateContext",
            two_functions.env("RUST_TEST_THREADS", "1")
        ),
        1
    );
}

#[test]
fn slow_a_renamed_dependency_works_in_a_member_of_a_2021_workspace() {
    let package = Package::with_manifest("[workspace]\nmembers = [\"member\"]\nresolver = \"2\"\n");
    let manifest = manifest("member", "2021", "two-words")
        .replace("kernel-test = {", "kt = { package = \"kernel-test\",")
        .replace("../kernel-test", ROOT);
    let library = "/// ```\n/// assert!(member::YES);\n/// ```\npub const YES: bool = true;\n#[test]\nfn unit() { kt::assert_results_eq!([1], [1]); }";
    let hostile = "#[kernel_test]\nfn names(#[values(\"it's $(x) <&>\")] text: &str) { assert!(text.is_empty()); }\n";
    package
        .write("member/Cargo.toml", manifest)
        .write("member/src/lib.rs", library)
        .write("member/kernels/saxpy.cl", read("kernels/saxpy.cl"));
    package.write(
        "member/tests/two-words.rs",
        format!(
            "#![deny(warnings)]\n#![forbid(unsafe_code)]\n{}{hostile}",
            read(BLAS).replace("kernel_test::", "kt::")
        ),
    );
    package
        .shell("cargo test -- --skip names")
        .passes()
        .says("test unit ... ok")
        .says("2 passed")
        .says("Doc-tests member");
    let failed = package.shell("cargo test names").fails();
    package
        .shell(failed.rerun_line())
        .fails()
        .says("0 passed; 1 failed");
    package
        .shell("cargo clippy --all-targets -- -D warnings -D clippy::pedantic")
        .passes();
}

#[test]
fn nextest_lists_skips_partitions_and_archives() {
    let package = first_example(&manifest("farmed", "2024", "blas"));
    let more = "#[kernel_test(requires(opencl = \"99\"))]\nfn skipped(device: &Device) {}\n\
        #[kernel_test]\nfn flaky() { assert!(std::fs::File::create_new(\"tried\").is_err()); }\n";
    package.write("tests/blas.rs", read(BLAS) + more);
    package
        .shell("KERNEL_TEST_REPORT=report cargo nextest run --retries 1")
        .passes()
        .says("3 passed (1 flaky), 1 skipped");
    assert_eq!(
        report(&package.root.join("report"))["tests"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_eq!(
        Spy::new().count(
            "clCreateContext",
            &mut package.shell("cargo nextest run saxpy")
        ),
        2
    );

    // The commands of the book's farm guide, with the second machine played by a moved folder.
    let (archive, run) = read("book/examples/tutorial/farm.sh")
        .split_once("# On each machine")
        .map(|(a, b)| (a.to_owned(), format!("#{b}")))
        .unwrap();
    package.shell(&archive).passes();
    let elsewhere = Package::new();
    std::fs::remove_dir_all(&elsewhere.root).unwrap();
    std::fs::rename(&package.root, &elsewhere.root).unwrap();
    let passed = |machine: &str| {
        elsewhere
            .shell(&run)
            .env("MACHINE", machine)
            .env("MACHINES", "2")
            .passes()
            .text
            .matches("PASS")
            .count()
    };
    assert_eq!([passed("1"), passed("2")], [2, 1]);
    suite(FAULTS, "--exact right::on_nvidia-gpu9 --nocapture")
        .env("NEXTEST", "1")
        .fails()
        .says("`nvidia-gpu9` has gone");
}

#[test]
fn slow_the_packages_and_a_git_url_run_the_first_example() {
    let place = Package::new();
    let target = place.root.join("target");
    clean("cargo")
        .args([
            "package",
            "--allow-dirty",
            "--no-verify",
            "-p",
            "kernel-test-macros",
            "-p",
            "kernel-test",
            "--target-dir",
        ])
        .arg(&target)
        .current_dir(ROOT)
        .passes();
    place.shell("for crate in target/package/*.crate; do tar xzf \"$crate\"; done; mv kernel-test-macros-* macros; mv kernel-test-* runtime").passes();
    let here = place.root.display();
    let patched = manifest("packaged", "2024", "blas").replace("../kernel-test", &here.to_string())
        + &format!("[patch.crates-io]\nkernel-test-macros = {{ path = \"{here}/macros\" }}\n");
    first_example(&patched)
        .shell("cargo test")
        .passes()
        .says("2 passed");

    let repository = tempfile::TempDir::new().unwrap();
    let copy =
        format!("cd '{ROOT}' && cp -r Cargo.toml macros runtime tests book \"$TO\" && cd \"$TO\"");
    let commit = "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test";
    place
        .shell(&format!("{copy} && {commit}"))
        .env("TO", repository.path())
        .passes();
    let url = format!("git = \"file://{}\"", repository.path().display());
    first_example(
        &manifest("cloned", "2024", "blas").replace("path = \"../kernel-test/runtime\"", &url),
    )
    .shell("cargo test")
    .passes()
    .says("2 passed");
}

/// A package without test targets of its own, whose `src/lib.rs` is `library`.
pub fn library_package(name: &str, library: &str) -> Package {
    let manifest = manifest(name, "2024", "");
    let package = Package::with_manifest(manifest.split("[[test]]").next().unwrap());
    package.write("src/lib.rs", library);
    package
}

#[test]
#[cfg(target_os = "linux")]
fn the_standard_harness_waits_for_its_workers_and_they_write_their_coverage() {
    let package = library_package(
        "covered",
        "#[cfg(test)] #[kernel_test::kernel_test] fn first() { std::fs::write(\"pid\", std::process::id().to_string()).unwrap(); }
         #[cfg(test)] #[kernel_test::kernel_test] fn second() {}",
    );
    let built = package
        .shell("cargo rustc --lib --profile test --message-format=json -- -Cinstrument-coverage")
        .passes();
    let binary = built.executable();
    // The shell becomes Python, which adopts orphans and waits for none, as a container's first process may.
    let script = format!(
        "import ctypes, os, subprocess; ctypes.CDLL(None).prctl(36, 1)\n\
         subprocess.run(['{binary}', 'first'], check=True, env=os.environ | {{'LLVM_PROFILE_FILE': '%p.profraw'}})\n\
         pid = open('pid').read(); assert not os.path.exists('/proc/' + pid) and os.path.getsize(pid + '.profraw')"
    );
    package
        .write("check.py", script)
        .shell("python3 check.py")
        .passes();

    let both = package
        .shell(&format!("KERNEL_TEST_IN_PROCESS=1 '{binary}'"))
        .fails();
    both.says("1 passed; 1 failed")
        .says("runs exactly one test");
}

#[test]
fn an_interrupted_run_under_the_standard_harness_keeps_its_failures() {
    let package = library_package(
        "interrupted",
        "#![cfg(test)] use kernel_test::kernel_test;
         #[kernel_test] fn aborts() { std::process::abort(); }
         #[kernel_test] fn waits() { std::fs::write(env(), [0]).unwrap(); loop { std::thread::park(); } }
         fn env() -> String { std::env::var(\"REACHED\").unwrap() }",
    );
    let built = package
        .shell("cargo test --lib --no-run --message-format=json")
        .passes();
    crate::survival::interrupt(
        clean(built.executable()).arg("--test-threads=1"),
        "-TERM",
        &package.root,
    );
}

#[test]
fn a_test_keeps_its_name_when_rustc_reads_its_arguments_from_a_file() {
    let package = library_package(
        "argfile",
        "#[cfg(test)] #[kernel_test::kernel_test] fn wrong() { assert_eq!(1, 2); }",
    );
    package.write("wrapper", "#!/bin/sh\nrustc=$1; shift; printf '%s\\n' \"$@\" >arguments; exec \"$rustc\" @arguments\n");
    let line = "chmod +x wrapper && RUSTC_WORKSPACE_WRAPPER=$PWD/wrapper cargo test --lib -- --exact wrong";
    package.shell(line).fails().says("0 passed; 1 failed");
}
