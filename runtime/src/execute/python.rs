//! Calling the Python functions of a test: one that stands in for its body, and those that make its
//! inputs.

use super::body::{Call, own_copy};
use super::expected::Computed;
use super::test::TestContext;
use crate::compare::Rule;
use crate::data::{Array, Layout};
use crate::declare::{BufferParam, Inputs, Plan, PythonReference};
use crate::failure::{Failure, Result};
use crate::formats::{Foreign, wanted_fields};
use crate::progress::Stage;
use crate::python::{Function, PythonArgument};
use std::borrow::Cow;

/// The results that the Python reference computes. It is given what a body would be under `call`.
pub fn call_reference(
    test: &TestContext,
    reference: &PythonReference,
    inputs: &Inputs,
    plan: &Plan,
    call: &Call,
) -> Result<Computed> {
    let offered = offered(reference, inputs);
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

/// The names of the parameters that Python can be given.
fn offered(reference: &PythonReference, inputs: &Inputs) -> Vec<&'static str> {
    let can_be_given = |(name, shown): &&(&str, Option<String>)| {
        shown.is_some() || inputs.scalars().any(|scalar| scalar.0 == *name)
    };
    let values = reference
        .values
        .iter()
        .filter(can_be_given)
        .map(|(name, _)| *name);
    values
        .chain(inputs.buffers.iter().map(|buffer| buffer.spec.name))
        .collect()
}

/// The contents of `#[init(python(..))]`.
pub fn make_input(
    test: &TestContext,
    maker: &PythonReference,
    earlier: &Inputs,
    seed: u64,
    name: &str,
    layout: &'static Layout,
) -> Result<Array> {
    let mut offered = offered(maker, earlier);
    let has_generator = !offered.contains(&"rng");
    offered.extend(has_generator.then_some("rng"));
    let python = &mut *test.environment.python.borrow_mut();
    python.start(test.settings.python.as_ref(), &test.progress)?;
    let argument = |wanted: &str| match wanted {
        "rng" if has_generator => PythonArgument::Generator(seed),
        _ => argument(wanted, maker, earlier, &Call::default()),
    };
    let returned = maker.function.call(python, &offered, &argument, &[name])?;
    test.progress.enter(Stage::Rust);
    Ok(converted(
        &maker.function,
        &returned[0],
        name,
        layout,
        layout,
    )?)
}

/// What a function has returned, in `layout`. `declared` is the type that the test gives the
/// buffer.
fn converted(
    function: &Function,
    returned: &Foreign,
    name: &str,
    declared: &Layout,
    layout: &'static Layout,
) -> Result<Array, Failure> {
    returned.converted(layout).map_err(|instead| {
        let failure = Failure::setup(format!(
            "{function} returned {instead} for `{name}`, which holds `{}`",
            declared.rust_name
        ));
        if returned.is_structured() && declared.builtin.is_none() {
            failure.hint(wanted_fields(declared))
        } else {
            failure
        }
    })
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
        if buffer.is_absent {
            return PythonArgument::Text("None");
        }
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

/// What a function has returned, as the expected contents of `buffer`.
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
    let mut array = converted(function, returned, name, declared, layout)?;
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
