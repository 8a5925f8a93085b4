//! The passes that make the fast built-ins as bad as the specification allows.

use super::pass::{Pass, STAND_INS};

const UNARY: [&str; 11] = [
    "cos", "exp", "exp2", "exp10", "log", "log2", "log10", "rsqrt", "sin", "sqrt", "tan",
];

/// Whether a program names a `native_*` or `half_*` function. Those need not keep subnormals.
pub fn calls_fast_math(program: &str) -> bool {
    for family in ["native_", "half_"] {
        for (at, _) in program.match_indices(family) {
            let rest = &program[at + family.len()..];
            if UNARY
                .iter()
                .chain(&["divide", "recip", "powr"])
                .any(|name| rest.starts_with(name))
            {
                return true;
            }
        }
    }
    false
}

/// Makes `native_*` and `half_*` coarse.
pub struct CoarseMath;

impl Pass for CoarseMath {
    fn prelude(&self, program: &str) -> String {
        if !program.contains("native_") && !program.contains("half_") {
            return String::new();
        }
        let mut prelude = STAND_INS.to_owned() + include_str!("worst_case.cl");
        for name in UNARY {
            prelude += &coarse_versions(name, "a", &format!("{name}(kt_float(a))"));
        }
        prelude += &coarse_versions("divide", "a, b", "kt_divide(a, b)");
        prelude += &coarse_versions("recip", "a", "1.0f / kt_float(a)");
        prelude += &coarse_versions("powr", "a, b", "kt_powr(a, b)");
        prelude
    }
}

/// Defines `native_NAME` and `half_NAME` as `exact` with its low bits dropped.
fn coarse_versions(name: &str, params: &str, exact: &str) -> String {
    let mut text = String::new();
    for family in ["native", "half"] {
        text += &format!("#undef {family}_{name}\n");
        text += &format!("#define {family}_{name}({params}) kt_coarse({exact})\n");
    }
    text
}

/// Makes `mul24` and `mad24` drop the high bits of their operands.
pub struct NarrowProducts;

impl NarrowProducts {
    pub fn applies_to(program: &str) -> bool {
        program.contains("mul24") || program.contains("mad24")
    }
}

impl Pass for NarrowProducts {
    fn prelude(&self, program: &str) -> String {
        if !Self::applies_to(program) {
            return String::new();
        }
        STAND_INS.to_owned() + include_str!("narrow.cl")
    }
}
