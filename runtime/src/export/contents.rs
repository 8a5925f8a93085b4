//! The files that an export consists of.

use super::reproducer::Reproducer;
use super::tables;
use crate::device::LanguageKind;
use crate::source::Code;
use std::borrow::Cow;

const PROGRAM: &str = include_str!("main.c");

/// The name and the contents of each file.
pub type Files<'a> = Vec<(String, Cow<'a, [u8]>)>;

pub fn files(reproducer: &Reproducer) -> Files<'_> {
    let (form, file, code) = match reproducer.program.code() {
        Code::Text(kernel) => (
            "SOURCE",
            reproducer.program.language.file_name(),
            kernel.as_bytes(),
        ),
        Code::Binary(binary) => ("BINARY", "kernel.bin", binary),
        Code::Spirv(module) => ("SPIRV", "kernel.spv", module),
    };
    let mut files: Files = vec![(file.to_owned(), code.into())];
    files.extend(
        device_files(reproducer)
            .into_iter()
            .map(|(name, text)| (name.to_owned(), text.into_bytes().into())),
    );
    let tables = tables::definitions(reproducer, form, file, &mut files);
    let program = PROGRAM.replace("static const Case the_case = {0};", tables.trim_end());
    files.push(("main.c".to_owned(), program.into_bytes().into()));
    files
}

/// The files with which `main.c` reaches a device, and builds the program for it.
fn device_files(reproducer: &Reproducer) -> Vec<(&'static str, String)> {
    let Reproducer {
        prelude, program, ..
    } = reproducer;
    match program.language {
        LanguageKind::OpenCl => {
            let version = if matches!(program.code(), Code::Spirv(_)) {
                "VERSION 210"
            } else {
                "VERSION 120"
            };
            vec![
                (
                    "with_opencl.h",
                    include_str!("with_opencl.h").replace("VERSION 120", version),
                ),
                ("prelude.cl", prelude.clone()),
            ]
        }
        LanguageKind::Wgsl => unreachable!("a test of WGSL is not exported"),
        LanguageKind::Cuda => {
            let kernels: String = reproducer
                .launches
                .iter()
                .map(|launch| format!("    (const void *)({}),\n", launch.kernel))
                .collect();
            let launched = format!(
                "#define main unused_main\n{prelude}#include \"kernel.cu\"\n\nextern \"C\" const void *const launched_kernels[] = {{\n{kernels}}};\n"
            );
            // The linker drops the file's host code, so the libraries that it calls are not needed.
            // Diagnostic 940 is about the renamed `main`, which may lack a `return`.
            let linking = if cfg!(windows) {
                ""
            } else {
                " -Xcompiler -Wno-return-type,-ffunction-sections,-fdata-sections -Xlinker --gc-sections"
            };
            let options = format!(
                "-arch={} -diag-suppress 940{linking} {}\n",
                reproducer.architecture, program.options
            );
            vec![
                ("with_cuda.h", include_str!("with_cuda.h").to_owned()),
                ("launched.cu", launched),
                ("options.txt", options),
            ]
        }
    }
}
