//! Calling a test's body, or the Python function in its place, with copies of the buffers that it
//! may write.

use super::expected::Computed;
use super::test::TestContext;
use crate::api::Platform;
use crate::compare::Rule;
use crate::data::Layout;
use crate::data::{Array, Extents, Flushing, Number};
use crate::declare::{Body, BufferParam, Inputs, Lent, Plan, PythonReference, Role, Scope};
use crate::diagnose::{Poison, Run};
use crate::failure::{Failure, Result, catch};
use crate::formats::{Foreign, wanted_fields};
use crate::generate::Rng;
use crate::progress::Stage;
use crate::python::{Function, PythonArgument};
use std::borrow::Cow;
use std::cell::Cell;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How the body is to be called.
pub struct Call<'a> {
    /// What its outputs start with.
    pub poison: Poison,
    /// The types whose subnormal inputs are set to zero.
    pub flushing: Flushing,
    /// How the contents of its buffers are moved, if they are.
    pub nudge: Option<Nudge>,
    /// What the device wrote, for results that the body asserts on.
    pub asserted: Option<&'a Run>,
    /// The global size and the offset that `GlobalId` runs over.
    pub ids: (Extents, [usize; 3]),
    /// The devices of a test that has host code of its own.
    pub platform: Option<Platform>,
}

impl Default for Call<'_> {
    fn default() -> Self {
        Self {
            poison: Poison::First,
            flushing: Flushing::NONE,
            nudge: None,
            asserted: None,
            ids: (Extents::line(0), [0; 3]),
            platform: None,
        }
    }
}

/// Returns what the body left in each buffer parameter that it had its own copy of.
pub fn call(body: &mut Body, inputs: &Inputs, call: Call) -> Result<Vec<Option<Array>>> {
    let mut originals = Vec::with_capacity(inputs.buffers.len());
    let mut copies = Vec::with_capacity(inputs.buffers.len());
    for (position, buffer) in inputs.buffers.iter().enumerate() {
        match call.asserted {
            Some(run) if buffer.spec.role == Role::Asserted => {
                let got = run.values(position);
                originals.push(got);
                copies.push(buffer.spec.wide.map(|wide| got.converted(wide)));
            }
            _ => {
                originals.push(&*buffer.initial);
                copies.push(own_copy(buffer, &call));
            }
        }
    }
    let mut lent = Vec::with_capacity(copies.len());
    for (copy, original) in copies.iter_mut().zip(originals) {
        lent.push(Cell::new(Some(match copy {
            Some(copy) => Lent::Exclusive(copy),
            None => Lent::Shared(original),
        })));
    }
    let scope = Scope {
        lent,
        ids: call.ids,
        platform: call.platform,
        flushing: call.flushing,
    };
    catch(|| body(&scope))?;
    drop(scope);
    for copy in copies.iter_mut().flatten() {
        copy.clear_padding();
    }
    Ok(copies)
}

/// The contents that the body starts with, unless it can borrow those that the device is given.
pub fn own_copy(buffer: &BufferParam, call: &Call) -> Option<Array> {
    let initial = &*buffer.initial;
    if buffer.poisoned {
        return Some(
            call.poison
                .array(buffer.spec.wide.unwrap_or(initial.layout), initial.shape),
        );
    }
    let altered = match call.nudge {
        Some(nudge) => Some(nudge.applied_to(buffer)),
        None => call.flushing.flushed(initial),
    };
    if let Some(wide) = buffer.spec.wide {
        return Some(altered.as_ref().unwrap_or(initial).converted(wide));
    }
    if buffer.spec.role == Role::Input {
        return altered;
    }
    Some(altered.unwrap_or_else(|| initial.clone()))
}

#[derive(Clone, Copy)]
pub struct Nudge {
    /// The source of each value's direction. With the seeds 0 and 1, all move towards zero.
    pub seed: u64,
    /// Whether each value moves the other way.
    pub is_mirrored: bool,
    /// Whether integers move by 1, as floats do by one ULP.
    pub moves_integers: bool,
}

impl Nudge {
    pub fn mirrored(self) -> Self {
        Self {
            is_mirrored: !self.is_mirrored,
            ..self
        }
    }

    /// The contents of `buffer` with its values moved. A float that is zero or not finite stays.
    pub fn applied_to(self, buffer: &BufferParam) -> Array {
        let array = &*buffer.initial;
        let mut copy = array.clone();
        // Each buffer has directions of its own, or the difference of two would never move.
        let mut rng = Rng::new(xxh3_64_with_seed(buffer.spec.name.as_bytes(), self.seed));
        for leaf in array
            .layout
            .leaves
            .iter()
            .filter(|leaf| leaf.scalar.is_float() || self.moves_integers)
        {
            let (least, greatest) = leaf.scalar.integer_range();
            for index in 0..array.len() {
                let is_down = (self.seed < 2 || rng.chance(0.5)) != self.is_mirrored;
                let step = if is_down { -1 } else { 1 };
                let bits = match array.number(index, leaf) {
                    Number::Int(value) => leaf.scalar.encode(Number::Int(
                        (value + i128::from(step)).clamp(least, greatest),
                    )),
                    Number::Float(value) if value.is_normal() => {
                        array.bits(index, leaf).wrapping_add_signed(step)
                    }
                    Number::Float(_) => continue,
                };
                copy.set_bits(index, leaf, bits);
            }
        }
        copy
    }
}

/// The function is given what a body would be under `call`.
pub fn call_python(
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
pub fn make_in_python(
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
