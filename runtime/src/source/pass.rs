//! Edits that are made to a program's text while it is expanded.

/// The macros that a prelude writes its stand-ins for built-ins with.
pub const STAND_INS: &str = include_str!("stand_ins.cl");

/// One way in which the text that is built departs from the user's.
///
/// A build takes any list of passes and applies them in order. No pass may change the numbers of
/// the user's lines, because build logs and findings refer to them.
pub trait Pass {
    /// Text that goes before all else. `program` is the rest of the text, and the options.
    fn prelude(&self, _program: &str) -> String {
        String::new()
    }

    /// Whether the driver itself must know the user's files and lines.
    fn needs_line_directives(&self) -> bool {
        false
    }

    /// The text of one file with this pass's edits, if it has any for that file.
    fn edit(&self, _text: &str) -> Option<String> {
        None
    }

    /// A directive to put at the start of a file, and after each of its conditional directives.
    /// `file` is a position in the expanded source's files, and `line` is the line that follows.
    fn branch_marker(&self, _file: usize, _line: usize) -> Option<String> {
        None
    }
}

/// Keeps the user's files and lines in a program that a debugger or another program will read.
pub struct KeepPlaces;

impl Pass for KeepPlaces {
    fn needs_line_directives(&self) -> bool {
        true
    }
}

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
