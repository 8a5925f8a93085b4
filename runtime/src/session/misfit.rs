//! The ways in which an argument can fail to fit its parameter, and the failure for each.

use super::argument::{Argument, is_cuda_vector};
use super::fields::FieldMisfit;
use crate::data::Layout;
use crate::failure::Failure;
use crate::signature::{KernelField, Param, Signature, Type};

/// Why an argument cannot be passed for a parameter.
pub enum Misfit {
    /// The argument is another kind of thing, or has another type.
    Type,
    /// Its struct and the kernel's have different sizes.
    StructSize {
        ours: &'static Layout,
        theirs: usize,
    },
    /// One of their fields differs.
    Field(&'static Layout, FieldMisfit),
    /// This integer is outside the range of the parameter's type.
    Range(i128),
}

impl Misfit {
    /// The failure for this argument, which was given for `param` of `signature`.
    pub fn explain(self, signature: &Signature, argument: &Argument, param: &Param) -> Failure {
        match self {
            Self::Range(value) => {
                signature.misfit(format!("{value} does not fit in the kernel's `{param}`"))
            }
            Self::StructSize { ours, theirs } => signature
                .misfit(format!(
                    "`{}` is {} bytes in Rust, and `{}` is {theirs} bytes on the device \
                     (parameter `{}`)",
                    ours.rust_name,
                    ours.size,
                    param.type_name.trim_end_matches('*'),
                    param.name
                ))
                .hint("check the fields' order and padding; a 3-vector takes the room of four"),
            Self::Field(layout, misfit) => {
                let (FieldMisfit::Type(leaf, field) | FieldMisfit::Place(leaf, field)) = &misfit;
                let (ours, theirs) = (
                    format!("`{}{}`", layout.rust_name, leaf.path),
                    format!("`{}{}`", param.type_name.trim_end_matches('*'), field.path),
                );
                let problem = match misfit {
                    FieldMisfit::Place(..) => format!(
                        "{ours} is at byte {} in Rust, and {theirs} is at byte {} on the device",
                        leaf.offset, field.offset
                    ),
                    FieldMisfit::Type(..) => format!(
                        "{ours} is `{}` at byte {} in Rust, and {theirs} is `{}` at byte {} on the device",
                        leaf.scalar.rust_name(),
                        leaf.offset,
                        field.scalar.rust_name(),
                        field.offset
                    ),
                };
                signature.misfit(format!("{problem} (parameter `{}`)", param.name)).hint("declare the fields in the kernel's order, with its types; `--scaffold` prints them")
            }
            Self::Type => {
                let mut taken = format!("`{param}`");
                match param.ty {
                    Type::Builtin(..)
                        if Type::named(param.type_name.trim_end_matches('*')) == param.ty => {}
                    Type::Builtin(scalar, width) => {
                        taken += &format!(" (that is, `{}`)", Type::builtin_name(scalar, width))
                    }
                    Type::Struct(size) => taken += &format!(" (that is, a struct of {size} bytes)"),
                    _ => {}
                }
                let given = argument.describe();
                let mut failure = signature.misfit(format!(
                    "the kernel takes {taken}, and the test gives {given}"
                ));
                if let [KernelField { scalar, .. }, _, _] = param.fields[..]
                    && is_cuda_vector(param, scalar)
                {
                    let (bytes, name) = (3 * scalar.size(), scalar.rust_name());
                    failure = failure.hint(format!("CUDA's vector of three takes {bytes} bytes, and OpenCL's the room of four; declare it as `[{name}; 3]`"));
                }
                if let Some(ty) = param.rust_type() {
                    failure = failure.hint(format!("declare it as `{ty}`"));
                }
                if param.is_pointer()
                    && matches!(argument, Argument::Memory(memory, _) if !memory.is_image())
                {
                    failure = failure.hint(
                        "to pass its bytes as they are, mark it `#[unchecked]`, or wrap it in \
                         `Unchecked(..)`",
                    );
                }
                failure
            }
        }
    }
}
