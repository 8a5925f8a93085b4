//! Finding clang, and having it compile OpenCL C to PTX.

use crate::backend::{Blame, Rejection, tool};
use crate::failure::Failure;
use crate::source::option_words;
use kernel_test_simulator::{Field, param_fields};
use kernel_test_simulator::{KernelInfo, prepare};
use std::collections::HashMap;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The edits of the IR need opaque pointers, which came with this release.
const OLDEST_RELEASE: u32 = 15;
const NEWEST_RELEASE_SOUGHT: u32 = 40;

/// The extensions and features that clang itself must be told of.
pub const COMPILER_FEATURES: &str = "cl_khr_fp16 cl_khr_fp64 cl_khr_byte_addressable_store \
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics \
    cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics \
    cl_khr_int64_extended_atomics cl_khr_3d_image_writes cl_khr_subgroups __opencl_c_fp64 \
    __opencl_c_images __opencl_c_read_write_images __opencl_c_3d_image_writes __opencl_c_subgroups \
    __opencl_c_generic_address_space __opencl_c_program_scope_global_variables \
    __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst";

/// The extensions and features that clang needs only as macros.
pub const HEADER_FEATURES: &str = "__opencl_c_int64 __opencl_c_atomic_scope_device \
    __opencl_c_atomic_scope_all_devices __opencl_c_work_group_collective_functions \
    cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_intel_required_subgroup_size";

/// Optimisation would erase faults, and with line tables it crashes clang 15.
const TARGET: &str = "-target nvptx64-nvidia-nvcl -march=sm_70 -O0 -gline-directives-only -S -o -";

/// Unoptimised, an `inline` function would get no body. A program must not take the simulator for
/// NVIDIA's compiler, and so use inline PTX.
const FRONT_END: &str = "-x cl -emit-llvm -cl-std=CL1.2 -cl-kernel-arg-info -fno-jump-tables \
    -fno-discard-value-names -ftrivial-auto-var-init=pattern -Dinline= -D__inline= -D__inline__= \
    -D__IMAGE_SUPPORT__=1 -D__OPENCL_VERSION__=300 -U__CUDA_ARCH__ -U__NVPTX__ -U__PTX__";

/// The compiler that `--clang` names, or else the first that will do on `PATH`, with its version.
pub fn find(named: Option<&Path>) -> Result<(PathBuf, String), Failure> {
    let folders = tool::path_folders();
    let numbered =
        (OLDEST_RELEASE..=NEWEST_RELEASE_SOUGHT).map(|release| format!("clang-{release}"));
    let names = numbered.chain(["clang".to_owned()]);
    let on_path = names.flat_map(|name| {
        folders
            .iter()
            .map(move |folder| folder.join(name.clone() + EXE_SUFFIX))
    });
    let with_version = |clang: PathBuf| version(&clang).map(|version| (clang, version));
    let found = match named {
        Some(clang) => with_version(clang.to_owned()),
        None => on_path
            .filter(|clang| clang.is_file())
            .find_map(with_version),
    };
    found.ok_or_else(|| {
        let problem = named.map_or("none is on `PATH`".to_owned(), |clang| format!("{} is not one", clang.display()));
        Failure::setup(format!("the simulator needs clang {OLDEST_RELEASE} or later with the NVPTX target, and {problem}"))
            .hint("install it with `apt install clang`, or give its path with `--clang`")
    })
}

/// The compiler's version, if it will do.
fn version(clang: &Path) -> Option<String> {
    let ask = |flag| tool::ask(clang, &[flag]);
    let version = ask("-dumpversion")?.trim().to_owned();
    let release: u32 = version.split('.').next()?.parse().ok()?;
    (release >= OLDEST_RELEASE && ask("-print-targets")?.contains("nvptx64")).then_some(version)
}

/// The PTX of a program, its kernels, and what the compiler has said of it.
pub fn compile(
    clang: &Path,
    text: &str,
    options: &str,
) -> Result<(String, Vec<KernelInfo>, String), Rejection> {
    let (ir, log) = run(&mut front_end(clang, options), text)?;
    let (ir, kernels) = prepare(&ir);
    let (ptx, _) = run(Command::new(clang).args(["-x", "ir"]), &ir)?;
    Ok((ptx, kernels, log))
}

/// The fields of the structs that each kernel takes. They come of a run of their own, because full
/// debugging information would get in the way of the edits of the IR.
pub fn struct_fields(
    clang: &Path,
    text: &str,
    options: &str,
) -> Result<HashMap<String, Vec<Vec<Field>>>, Rejection> {
    let (ir, _) = run(
        front_end(clang, options).args(["-Xclang", "-debug-info-kind=limited"]),
        text,
    )?;
    Ok(param_fields(&ir))
}

fn front_end(clang: &Path, options: &str) -> Command {
    let features: String = COMPILER_FEATURES
        .split(' ')
        .map(|feature| format!(",+{feature}"))
        .collect();
    let mut command = Command::new(clang);
    command
        .args(FRONT_END.split(' '))
        .args(["-Xclang", &format!("-cl-ext=-all{features}")])
        .args(
            HEADER_FEATURES
                .split(' ')
                .map(|feature| format!("-D{feature}=1")),
        )
        .args(meaningful_options(options));
    command
}

/// The options that change what a program means. The others only permit optimisations, or are
/// another driver's, and none must reach clang as an option of its own.
fn meaningful_options(options: &str) -> Vec<String> {
    let mut words = option_words(options);
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        match word {
            "-I" => kept.push(format!(
                "-I{}",
                words.next().unwrap_or(".").trim_matches('"')
            )),
            "-D" => kept.extend(words.next().map(|define| format!("-D{define}"))),
            "-cl-fast-relaxed-math" => kept.push("-D__FAST_RELAXED_MATH__=1".to_owned()),
            "-w" | "-cl-single-precision-constant" => kept.push(word.to_owned()),
            _ if word.starts_with("-I") => kept.push(word.replace('"', "")),
            _ if word.starts_with("-D") || word.starts_with("-cl-std=") => {
                kept.push(word.to_owned())
            }
            _ => {}
        }
    }
    kept
}

/// Returns what clang writes to stdout and to stderr.
fn run(clang: &mut Command, input: &str) -> Result<(String, String), Rejection> {
    clang
        .args(TARGET.split(' '))
        .args(["-fno-crash-diagnostics", "-"]);
    let output = tool::run("clang", clang, input, Blame::Simulator)?;
    let [written, log] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    if !output.status.success() {
        return Err(tool::failed("clang", log, Blame::Simulator));
    }
    Ok((written, log))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_option_reaches_clang_unless_it_is_known() {
        let options =
            r#"-D A=1 -Xclang -load @file -I "my headers" -o out -cl-std=CL3.0 -cl-mad-enable"#;
        assert_eq!(
            meaningful_options(options),
            ["-DA=1", "-Imy headers", "-cl-std=CL3.0"]
        );
    }
}
