//! Compiles the simulator's engine with optimisation. Cargo builds a dependency as the user's
//! profile says, and under plain `cargo test` that would make the engine ten times slower.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=simulator");
    if env::var_os("CARGO_FEATURE_SIMULATOR").is_none() {
        return;
    }
    let variable = |name| env::var(name).expect("cargo sets it for a build script");
    let folder = variable("OUT_DIR");
    let has_cuda = env::var_os("CARGO_FEATURE_CUDA").is_some();
    let status = Command::new(variable("RUSTC"))
        .args([
            "simulator/lib.rs",
            "--crate-name=kernel_test_simulator",
            "--crate-type=rlib",
        ])
        .args(["--edition=2024", "-Copt-level=2", "--cap-lints=allow"])
        .args((!has_cuda).then_some("--cfg=without_cuda"))
        .args(["--target", &variable("TARGET"), "--out-dir", &folder])
        .status()
        .expect("rustc can be started");
    assert!(status.success(), "the simulator's engine does not compile");
    println!("cargo::rustc-link-search={folder}");
}
