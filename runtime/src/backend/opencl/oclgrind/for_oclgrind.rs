//! The pass that works round what Oclgrind gets wrong in a correct program.

use crate::source::{Pass, STAND_INS};

const INTEGERS: [&str; 8] = [
    "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
];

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
    let mut text = STAND_INS.to_owned() + include_str!("no_nan.cl");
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
