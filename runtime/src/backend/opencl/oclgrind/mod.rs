//! Oclgrind, a simulator that is loaded as an OpenCL driver. Its findings change no return code, so
//! its log is read after every launch.

mod finding;
mod foreign_log;
mod log;

use crate::source::Pass;

pub use log::{LOG_VARIABLE, Log};

/// The variables that Oclgrind runs under, unless the user has set them.
pub const OCLGRIND_DEFAULTS: [(&str, &str); 7] = [
    ("OCLGRIND_DATA_RACES", "1"),
    ("OCLGRIND_UNINITIALIZED", "1"),
    // The count is per process, and past it every kernel looks clean.
    ("OCLGRIND_MAX_ERRORS", "2000000000"),
    // Its own sizes are the least that OpenCL allows, and would refuse kernels that hardware runs.
    ("OCLGRIND_LOCAL_MEM_SIZE", "16777216"),
    ("OCLGRIND_CONSTANT_MEM_SIZE", "2147483647"),
    ("OCLGRIND_GLOBAL_MEM_SIZE", "2147483647"),
    // Without these, the header of version 21.10 does not compile under `-cl-std=CL3.0`.
    (
        "OCLGRIND_BUILD_OPTIONS",
        "-cl-ext=+__opencl_c_fp64,+__opencl_c_int64,+__opencl_c_3d_image_writes,\
         +__opencl_c_images,+__opencl_c_read_write_images",
    ),
];

const INTEGERS: [&str; 8] = [
    "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
];

/// The edits that work round Oclgrind's mistakes.
pub struct ForOclgrind;

impl Pass for ForOclgrind {
    fn prelude(&self, program: &str) -> String {
        let mut prelude = String::new();
        // Oclgrind cannot load a kernel that holds this hint to the optimiser.
        if program.contains("__builtin_assume") {
            prelude += "#define __builtin_assume(condition) ((void)0)\n";
        }
        if program.contains("_sat") {
            prelude += &saturating_conversions();
        }
        prelude
    }
}

/// Oclgrind saturates NaN to the lowest value, and OpenCL says zero.
fn saturating_conversions() -> String {
    let mut text = include_str!("no_nan.cl").to_owned();
    for integer in INTEGERS {
        for width in ["", "2", "3", "4", "8", "16"] {
            for rounding in ["", "_rte", "_rtz", "_rtp", "_rtn"] {
                let name = format!("convert_{integer}{width}_sat{rounding}");
                text += &format!("#define {name}(x) {name}(kt_no_nan(x))\n");
            }
        }
    }
    text
}
