//! The type that a function returns, which decides whether it is measured or compared.

use super::caller::{Caller, Subject};
use super::spec;
use crate::data::{Array, Layout, Scalar, Shape, layout_of, vector::builtin_layouts};
use crate::declare::Accuracy;
use crate::failure::{Failure, Kind, Result};
use std::rc::Rc;

/// A `bool` is stored as this, since a buffer cannot hold one.
type StoredBool = u8;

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
        (None, Some(float)) if is_about_accuracy(accuracy) => float,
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
fn is_about_accuracy(accuracy: &Accuracy) -> bool {
    let is_bounded_in_ulps = accuracy.tolerance.ulp.is_some()
        || accuracy.spec.is_some()
        || spec::names().any(|name| name == accuracy.function);
    is_bounded_in_ulps && is_scalar_float(accuracy.computes)
}

/// Has the device's compiler compare the function's type with each built-in one.
fn ask_compiler(subject: Subject) -> Result<&'static Layout> {
    let Subject {
        session, accuracy, ..
    } = subject;
    let device = &session.device().info;
    let mut known = builtin_layouts();
    known.retain(|layout| {
        (device.fp64 || !layout.holds(Scalar::F64))
            && (device.has_extension("cl_khr_fp16") || !layout.holds(Scalar::F16))
    });
    let mut names: Vec<String> = known.iter().map(|layout| layout.opencl_name()).collect();
    names.push("bool".to_owned());
    known.push(layout_of::<StoredBool>());

    let mut body = String::new();
    for extension in ["cl_khr_fp16", "cl_khr_fp64"] {
        if device.has_extension(extension) {
            body += &format!("#pragma OPENCL EXTENSION {extension} : enable\n");
        }
    }
    body += &format!("    typedef __typeof__({}) kt_returned;\n", subject.call());
    // The answer is the position among the names, or else minus the size of some other type.
    body += "    *kt_out =";
    for (position, name) in names.iter().enumerate() {
        body += &format!(" __builtin_types_compatible_p(kt_returned, {name}) ? {position} :");
    }
    body += " -(int)sizeof(kt_returned);\n";

    let mut one_row = Vec::new();
    for (_, layout, _) in &accuracy.operands {
        one_row.push(Rc::new(Array::zeroed(layout, Shape::line(1))));
    }
    let answer = Caller::new(subject, layout_of::<i32>(), &body)?.launch(&one_row)?;
    let answer = answer.as_slice::<i32>()[0];
    if let Ok(position) = usize::try_from(answer) {
        return Ok(known[position]);
    }
    let size = answer.unsigned_abs() as usize;
    if accuracy.computes.builtin.is_some() || accuracy.computes.size != size {
        return Err(misfit(accuracy, &format!("a struct of {size} bytes")).into());
    }
    Ok(accuracy.computes)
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
