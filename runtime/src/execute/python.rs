//! A Python function in the place of a test's body.

use super::body::{Call, own_copy};
use super::expected::Computed;
use super::test::TestContext;
use crate::compare::Rule;
use crate::data::Array;
use crate::declare::{BufferParam, Inputs, Plan, PythonReference};
use crate::failure::{Failure, Result};
use crate::formats::Foreign;
use crate::formats::wanted_fields;
use crate::python::{Function, PythonArgument};
use std::borrow::Cow;

/// The function is given what a body would be under `call`.
pub fn call(
    test: &TestContext,
    reference: &PythonReference,
    inputs: &Inputs,
    plan: &Plan,
    call: &Call,
) -> Result<Computed> {
    let mut offered = Vec::new();
    for (name, shown) in &reference.values {
        if shown.is_some() || inputs.scalars().any(|scalar| scalar.0 == *name) {
            offered.push(*name);
        }
    }
    offered.extend(inputs.buffers.iter().map(|buffer| buffer.spec.name));
    let results: Vec<&str> = plan
        .rules
        .iter()
        .map(|(buffer, _)| inputs.buffers[*buffer].spec.name)
        .collect();

    let python = &mut *test.environment.python.borrow_mut();
    python.start(test.settings.python.as_ref(), &test.progress)?;
    let argument = |name: &str| argument(name, reference, inputs, call);
    let returned = reference
        .function
        .call(python, &offered, &argument, &results)?;
    let mut computed = vec![None; inputs.buffers.len()];
    for ((buffer, rule), returned) in plan.rules.iter().zip(returned) {
        computed[*buffer] = Some(as_result(
            &reference.function,
            &returned,
            &inputs.buffers[*buffer],
            rule,
        )?);
    }
    Ok(computed)
}

fn argument<'a>(
    name: &str,
    reference: &'a PythonReference,
    inputs: &'a Inputs,
    call: &Call,
) -> PythonArgument<'a> {
    if let Some(buffer) = inputs
        .buffers
        .iter()
        .find(|buffer| buffer.spec.name == name)
    {
        return PythonArgument::Buffer(
            own_copy(buffer, call).map_or(Cow::Borrowed(&*buffer.initial), Cow::Owned),
        );
    }
    if let Some((_, value)) = inputs.scalars().find(|scalar| scalar.0 == name) {
        return PythonArgument::Value(
            call.flushing
                .flushed(value)
                .map_or(Cow::Borrowed(value), Cow::Owned),
        );
    }
    let shown = reference.values.iter().find(|value| value.0 == name);
    PythonArgument::Text(
        shown
            .and_then(|value| value.1.as_deref())
            .expect("only what is offered is asked for"),
    )
}

fn as_result(
    function: &Function,
    returned: &Foreign,
    buffer: &BufferParam,
    rule: &Rule,
) -> Result<Array, Failure> {
    let name = buffer.spec.name;
    let shape = buffer.initial.shape;
    let declared = buffer.spec.wide.unwrap_or(buffer.initial.layout);
    // A `with` function takes the declared type, so there the wider values are rounded.
    let has_judge = rule.judge.is_some() || declared.leaves.iter().any(|leaf| leaf.judge.is_some());
    let layout = if returned.is_wider_than(declared) && !has_judge {
        declared.with_doubles()
    } else {
        declared
    };
    let mut array = returned.converted(layout).map_err(|instead| {
        let failure = Failure::setup(format!(
            "{function} returned {instead} for `{name}`, which holds `{}`",
            declared.rust_name
        ));
        if returned.is_structured() && declared.builtin.is_none() {
            failure.hint(wanted_fields(declared))
        } else {
            failure
        }
    })?;
    if !array.shape.can_become(shape) {
        return Err(Failure::setup(format!(
            "{function} returned the shape {:?} for `{name}`, which has the shape {:?}",
            array.shape.as_slice(),
            shape.as_slice()
        )));
    }
    array.shape = shape;
    Ok(array)
}
