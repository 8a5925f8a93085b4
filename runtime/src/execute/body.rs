//! Calling a test's body, with copies of the buffers that it may write.

use super::nudge::Nudge;
use crate::api::Platform;
use crate::data::{Array, Extents, Flushing};
use crate::declare::{Body, BufferParam, Inputs, Lent, Role, Scope};
use crate::diagnose::{Poison, Run};
use crate::failure::{Result, catch};
use std::cell::Cell;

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

/// Calls the body, and returns what it left in each buffer parameter that it had its own copy of.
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
