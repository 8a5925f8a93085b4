//! CUDA without a GPU: the verdicts, and what a user does around them.

use crate::support::{Finish, Package, ROOT, clean, read, suite, verdict};
use crate::verdicts::check_run;

const CUDA: &str = env!("CARGO_BIN_EXE_cuda");

#[test]
fn each_fault_is_found_and_its_like_passes() {
    let results = check_run(&mut suite(CUDA, "--device ptx"), 63);
    for (test, wanted) in [
        ("faults::no_barrier_is_race", "add `__syncthreads()`"),
        ("faults::no_warp_barrier_is_race", "`__syncwarp()`"),
        ("features::all_warnings_as_errors_is_build", "\"unused\""),
        (
            "features::no_parameters_is_signature",
            "__global__ void k()",
        ),
        (
            "features::lane_outside_the_mask_is_uninitialised",
            "a lane that is outside the mask",
        ),
        ("faults::past_private_fails", "local `a` at byte 32 of 32"),
        ("faults::past_buffer_is_out_of_bounds", "faults.cu:28"),
        (
            "features::padded_vector_is_signature",
            "declare it as `[f32; 3]`",
        ),
        (
            "features::undefined_name_is_build",
            ":3:12: error: identifier \"missing\" is undefined",
        ),
    ] {
        let (_, message) = verdict(&results, test);
        assert!(message.contains(wanted), "{wanted:?} is not in:\n{message}");
    }
}

#[test]
fn the_summary_says_what_did_not_run() {
    let mut command = suite(
        CUDA,
        "template_passes unknown_register --device ptx --coverage",
    );
    command
        .passes()
        .says("no GPU ran the CUDA tests")
        .says("the simulator lacks the register `%smid`")
        .says("never ran: ")
        .omits("OpenCL");
}

#[test]
fn without_nvcc_the_message_says_how_to_get_it() {
    for flag in ["", "--sanitize", "--coverage"] {
        suite(CUDA, &format!("template_passes {flag}"))
            .env("PATH", "")
            .env_remove("CUDA_HOME")
            .env_remove("CUDA_PATH")
            .fails()
            .says("pip install nvidia-cuda-nvcc")
            .omits("clang");
    }
    suite(CUDA, "template_passes --nvcc /bin/true")
        .fails()
        .says("which is not nvcc");
}

#[test]
fn slow_mutants_are_killed_and_a_scaffold_is_printed() {
    suite(CUDA, "faults::atomic_add_passes --device ptx --mutants")
        .finish()
        .says(" killed")
        .omits("survived: fixtures/cuda/faults.cu:23: `atomicAdd");
    suite(CUDA, "--scaffold fixtures/cuda/faults.cu")
        .passes()
        .says("fn race_shared(");
}

#[test]
fn a_snapshot_is_taken_on_the_simulator() {
    let (package, file) = (Package::new(), "fixtures/cuda/features.cu");
    let text = read(&format!("tests/{file}"));
    let run = |flags| {
        let mut command = suite(CUDA, flags);
        command
            .args(["--ignored", "snapshot", "--device", "ptx"])
            .env("CARGO_MANIFEST_DIR", &package.root);
        command
    };
    package.write(file, &text);
    run("").fails().says("--bless");
    run("--bless").passes();
    run("").passes().says("1 passed");
    package.write(file, text.replace("FACTOR * x[i]", "FACTOR + x[i]"));
    run("").fails().says("error[mismatch]");
}

#[test]
fn an_export_builds_with_nvcc() {
    let package = Package::new();
    suite(CUDA, "wrong_factor --device ptx --export")
        .arg(package.root.join("out"))
        .fails();
    let folder = package
        .root
        .join("out")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    // pip's compiler is not on `PATH`, and does not know where its libraries are.
    let script = format!(
        "for bin in {ROOT}/target/tools/python/lib/*/site-packages/nvidia/*/bin; do PATH=$PATH:$bin; done; \
         nvcc -L \"$(dirname \"$(command -v nvcc)\")/../lib\" --options-file options.txt main.c launched.cu"
    );
    clean("sh")
        .args(["-c", &script])
        .current_dir(&folder)
        .passes()
        .omits("warning");
    // Without a GPU, it gets as far as looking for one.
    clean(folder.join("a.out"))
        .current_dir(&folder)
        .fails()
        .says("failed with: error[mismatch]");
}
