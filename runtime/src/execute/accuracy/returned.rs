//! The type that a function returns, which decides whether it is measured or compared.

use super::caller::Subject;
use crate::signature::Type;

use crate::data::{Layout, vector::builtin_layouts};
use crate::declare::Accuracy;
use crate::failure::{Failure, Kind, Result};

pub fn is_scalar_float(layout: &Layout) -> bool {
    matches!(layout.builtin, Some((scalar, 1)) if scalar.is_float())
}

/// The type in which the function's results are stored and judged.
pub fn return_type(subject: Subject) -> Result<&'static Layout> {
    let accuracy = subject.accuracy;
    let mut operands = accuracy.operands.iter().map(|&(_, layout, _)| layout);
    let first_float = operands.find(|layout| is_scalar_float(layout));
    let returns = match (accuracy.returns, first_float) {
        (Some(stated), _) => stated,
        (None, Some(float)) if is_about_accuracy(subject) => float,
        (None, _) => match ask_compiler(subject)? {
            asked if is_scalar_float(asked) => first_float.unwrap_or(asked),
            asked => asked,
        },
    };
    let computes = accuracy.computes;
    if returns.leaves.len() != computes.leaves.len() {
        return Err(misfit(accuracy, &format!("`{}`", returns.opencl_name())).into());
    }
    // A `Complex` says more than the vector that it is stored as.
    Ok(if returns.builtin == computes.builtin {
        computes
    } else {
        returns
    })
}

/// Whether the test shows that a float is meant, which saves the build that would tell.
fn is_about_accuracy(
    Subject {
        accuracy, session, ..
    }: Subject,
) -> bool {
    let is_bounded_in_ulps = accuracy.tolerance.ulp.is_some()
        || accuracy.spec.is_some()
        || session
            .language()
            .builtins()
            .contains(&accuracy.function.as_str());
    is_bounded_in_ulps && is_scalar_float(accuracy.computes)
}

fn ask_compiler(subject: Subject) -> Result<&'static Layout> {
    let computes = subject.accuracy.computes;
    match subject
        .session
        .returned_type(subject.program_spec, &subject.call())?
    {
        Type::Builtin(scalar, width) => Ok(builtin_layouts()
            .into_iter()
            .find(|layout| layout.builtin == Some((scalar, width)))
            .expect("every built-in type has a layout")),
        Type::Struct(size) if computes.builtin.is_none() && computes.size == size => Ok(computes),
        Type::Struct(size) => {
            Err(misfit(subject.accuracy, &format!("a struct of {size} bytes")).into())
        }
        _ => Err(misfit(subject.accuracy, "an unknown type").into()),
    }
}

fn misfit(accuracy: &Accuracy, returned: &str) -> Failure {
    let Accuracy {
        function, computes, ..
    } = accuracy;
    let headline = format!(
        "`{function}` returns {returned}, and the test returns `{}` of {} bytes",
        computes.rust_name, computes.size
    );
    Failure::new(Kind::Signature, headline)
}
