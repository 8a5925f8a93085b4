//! The further builds of a program, in which a CPU behaves more as a GPU may.

use super::lex::lex;
use crate::data::Scalar;
use serde::{Deserialize, Serialize};

/// Which build of its program a kernel is taken from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BuildVariant {
    #[default]
    AsWritten,
    /// `mul24` and `mad24` are as narrow as a GPU's.
    Narrowed,
    /// As `Narrowed`, and the work-items run in another order.
    Reversed,
    /// It is not optimised, so a vector is loaded by an instruction that needs it to be aligned.
    Unoptimised,
}

/// Whether a program casts something to a pointer to a vector, as in `(global float4 *)p`.
pub fn casts_to_vectors(program: &str) -> bool {
    let is_vector = |word: &str| {
        let scalar = word.trim_end_matches(|c: char| c.is_ascii_digit());
        scalar != word
            && Scalar::ALL
                .iter()
                .any(|known| known.opencl_name() == scalar)
    };
    (program.contains("*)") || program.contains("* )"))
        && lex(program)
            .windows(3)
            .any(|three| three[1].text == "*" && three[2].text == ")" && is_vector(three[0].text))
}
