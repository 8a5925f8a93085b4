//! Matching a test's parameters to a kernel's.

use crate::declare::{ArgSource, Inputs, Launch};
use crate::failure::{Error, Failure, Kind, Result};
use crate::geometry::Geometry;
use crate::opencl::{Argument, Context, Kernel, Program, Signature};
use std::ops::Range;
use std::rc::Rc;

pub enum Binding {
    Value(Argument),
    /// A buffer parameter, or these elements of it. The buffer is made anew for each attempt.
    Slot(usize, Option<Range<usize>>),
}

/// A launch with a binding for each of its kernel's parameters.
pub struct BoundLaunch<'a> {
    pub kernel: Rc<Kernel>,
    pub geometry: &'a Geometry,
    pub bindings: Vec<Binding>,
}

pub fn bind_all<'a>(
    context: &Context,
    program: &Rc<Program>,
    launches: &'a [Launch],
    inputs: &Inputs,
) -> Result<Vec<BoundLaunch<'a>>> {
    let (mut bound, mut is_bound) = (
        Vec::with_capacity(launches.len()),
        vec![false; inputs.slots.len()],
    );
    for launch in launches {
        let kernel = program.kernel(context, &launch.kernel)?;
        let bindings = bind(&kernel.signature, launch, inputs).map_err(|failure| {
            Error::from(failure.fact(crate::failure::Label::Kernel, kernel.describe(None)))
        })?;
        for binding in &bindings {
            if let Binding::Slot(slot, _) = binding {
                is_bound[*slot] = true;
            }
        }
        bound.push(BoundLaunch {
            kernel,
            geometry: &launch.geometry,
            bindings,
        });
    }
    let Some(last) = bound.last() else {
        return Ok(bound);
    };
    for (slot, is_bound) in inputs.slots.iter().zip(is_bound) {
        if slot.is_result() && !is_bound {
            let (name, signature) = (slot.spec.name, &last.kernel.signature);
            return Err(signature
                .misfit(format!(
                    "the result `{name}` is not passed to any kernel, so nothing would write it"
                ))
                .suggest(name, signature.names())
                .hint(format!(
                    "rename it, or bind it with `args(parameter = {name})`"
                ))
                .into());
        }
    }
    Ok(bound)
}

fn bind(signature: &Signature, launch: &Launch, inputs: &Inputs) -> Result<Vec<Binding>, Failure> {
    if let Some(positional) = &launch.positional {
        signature.require_count(positional.len(), signature.params.len())?;
        return positional
            .iter()
            .map(|bound| resolve(bound, inputs))
            .collect();
    }
    if launch.named.is_empty()
        && let Some(bindings) = by_exact_names(signature, inputs)
    {
        return Ok(bindings);
    }
    signature.require_names()?;
    let named = launch
        .named
        .iter()
        .map(|(name, bound)| Ok((signature.position(name)?, bound)))
        .collect::<Result<Vec<_>, Failure>>()?;
    let ours: Vec<&'static str> = inputs
        .values
        .iter()
        .map(|value| value.0)
        .chain(inputs.slots.iter().map(|slot| slot.spec.name))
        .collect();
    let binding = |(position, wanted): (usize, &str)| {
        if let Some((_, bound)) = named.iter().find(|named| named.0 == position) {
            return resolve(bound, inputs);
        }
        // In `(int N, int n)`, the test's `n` is not for `N`.
        let is_free =
            |name: &&str| *name == wanted || signature.position(name).ok() == Some(position);
        match Signature::find(wanted, ours.iter().copied())
            .map(|found| ours[found])
            .filter(is_free)
        {
            Some(name) => resolve(&ArgSource::Param(name), inputs),
            None => {
                let spare = || {
                    ours.iter()
                        .copied()
                        .filter(|name| signature.position(name).is_err())
                };
                let failure =
                    signature.misfit(format!("the kernel's parameter `{wanted}` has no argument"));
                let mut failure = failure;
                if let Some(nearest) = crate::failure::nearest(wanted, spare()) {
                    failure = failure.hint(format!(
                        "did you mean `{nearest}`? The test has that, and the kernel does not; the names must match"
                    ));
                } else if spare().next().is_some() {
                    failure = failure.detail(format!(
                        "the test's parameters that the kernel does not take: {}",
                        spare().collect::<Vec<_>>().join(", ")
                    ));
                }
                Err(failure.hint(format!(
                    "add a parameter `{wanted}` to the test, or bind it with `args({wanted} = ..)`"
                )))
            }
        }
    };
    signature.names().enumerate().map(binding).collect()
}

/// What most tests need, without the cost of the search for near names in every case.
fn by_exact_names(signature: &Signature, inputs: &Inputs) -> Option<Vec<Binding>> {
    let mut bindings = Vec::with_capacity(signature.params.len());
    for param in &signature.params {
        bindings.push(
            match inputs
                .slots
                .iter()
                .position(|slot| slot.spec.name == param.name)
            {
                Some(slot) => Binding::Slot(slot, None),
                None => Binding::Value(
                    inputs
                        .values
                        .iter()
                        .find(|value| value.0 == param.name)?
                        .1
                        .clone()?,
                ),
            },
        );
    }
    Some(bindings)
}

fn resolve(bound: &ArgSource, inputs: &Inputs) -> Result<Binding, Failure> {
    let (name, span) = match bound {
        ArgSource::Value(argument) => return Ok(Binding::Value(argument.clone())),
        ArgSource::Param(name) => (*name, None),
        ArgSource::View(name, span) => (*name, Some(span)),
    };
    if let Some(slot) = inputs.slots.iter().position(|slot| slot.spec.name == name) {
        let index =
            |number: crate::data::Number| usize::try_from(number.to_i128()).unwrap_or(usize::MAX);
        let elements = span.map(|span| {
            let end = span
                .end
                .map(|end| index(end).saturating_add(span.inclusive.into()));
            span.start.map_or(0, index)..end.unwrap_or(inputs.slots[slot].initial.len())
        });
        return Ok(Binding::Slot(slot, elements));
    }
    let argument = inputs
        .values
        .iter()
        .find(|value| value.0 == name)
        .and_then(|value| value.1.clone());
    argument.map(Binding::Value).ok_or_else(|| {
        Failure::new(
            Kind::Signature,
            format!("the type of `{name}` cannot be passed to a kernel"),
        )
        .hint("use a number, a vector, a `#[derive(Element)]` struct or a slice of those")
    })
}
