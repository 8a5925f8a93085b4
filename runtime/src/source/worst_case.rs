//! The pass that makes the fast built-ins as bad as the specification allows, for `--sanitize`.

use super::pass::Pass;

const UNARY: [&str; 11] = [
    "cos", "exp", "exp2", "exp10", "log", "log2", "log10", "rsqrt", "sin", "sqrt", "tan",
];

/// Replaces `mul24`, `mad24`, `native_*` and `half_*`.
pub struct WorstCaseBuiltins;

impl Pass for WorstCaseBuiltins {
    fn prelude(&self) -> String {
        let mut prelude = include_str!("worst_case.cl").to_owned();
        for name in UNARY {
            prelude += &coarse_versions(name, "a", &format!("{name}(a)"));
        }
        prelude += &coarse_versions("divide", "a, b", "(a) / (b)");
        prelude += &coarse_versions("recip", "a", "1.0f / (a)");
        prelude += &coarse_versions("powr", "a, b", "powr(a, b)");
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
