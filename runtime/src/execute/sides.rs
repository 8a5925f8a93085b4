//! The two sides of a case: the device and the reference, each run from the same inputs.

use super::bind::{Binding, BoundLaunch};
use crate::api::Platform;
use crate::data::{Array, Extents};
use crate::declare::{Body, BufferParam, Inputs, Lent, Role, Scope, flush_subnormals};
use crate::failure::Result;
use crate::failure::catch;
use crate::generate::Poison;
use crate::geometry::Grid;
use crate::opencl::{Argument, Conditions, Context, Memory, Purpose};
use crate::progress::{self, Stage};
use std::cell::Cell;
use std::rc::Rc;

/// What one side left in the buffers that it may write, by slot.
#[derive(Default)]
pub struct Outputs {
    pub arrays: Vec<Option<Array>>,
    /// Of the last launch.
    pub grid: Option<Grid>,
}

impl Outputs {
    pub fn of(&self, slot: usize) -> &Array {
        self.arrays[slot]
            .as_ref()
            .expect("every result is bound and computed")
    }
}

pub fn run_device(
    context: &'static Context,
    launches: &[BoundLaunch],
    inputs: &Inputs,
    conditions: Conditions,
) -> Result<Outputs> {
    context.conditions.set(conditions);
    let mut memories: Vec<Option<Rc<Memory>>> = vec![None; inputs.slots.len()];
    let mut grid = None;
    for launch in launches {
        let mut arguments = Vec::with_capacity(launch.bindings.len());
        for binding in &launch.bindings {
            arguments.push(match binding {
                Binding::Value(argument) => argument.clone(),
                Binding::Slot(position, view) => {
                    let slot = &inputs.slots[*position];
                    let memory = match &mut memories[*position] {
                        Some(memory) => memory,
                        vacant => vacant.insert(allocate(context, slot, conditions.poison)?),
                    };
                    let argument = Argument::Memory(memory.clone(), view.clone());
                    if slot.spec.unchecked {
                        Argument::Unchecked(Box::new(argument))
                    } else {
                        argument
                    }
                }
            });
        }
        grid = Some(
            launch
                .kernel
                .launch(context, 0, launch.geometry, &arguments)?,
        );
    }
    // Inputs go first, so that their memory is free before the results are copied.
    for (memory, slot) in memories.iter_mut().zip(&inputs.slots) {
        if !slot.is_result() {
            *memory = None;
        }
    }
    let mut arrays = Vec::with_capacity(memories.len());
    for memory in memories {
        arrays.push(match memory {
            Some(memory) => Some(memory.read_as_launched()?),
            None => None,
        });
    }
    Ok(Outputs { arrays, grid })
}

fn allocate(context: &'static Context, slot: &BufferParam, poison: Poison) -> Result<Rc<Memory>> {
    let contents = match slot.poisoned && poison != Poison::First {
        true => Rc::new(poison.array(slot.initial.layout, slot.initial.shape)),
        false => slot.initial.clone(),
    };
    let purpose = if slot.spec.role == Role::Input {
        Purpose::Input
    } else {
        Purpose::Writable
    };
    Memory::new(
        context,
        0,
        slot.spec.name,
        &contents,
        purpose,
        slot.spec.image.map(|image| image.1),
    )
}

/// How the body is to be called.
pub struct Call<'a> {
    pub poison: Poison,
    /// With subnormal inputs set to zero.
    pub flushed: bool,
    /// What the device wrote, for results that the body asserts on.
    pub asserted: Option<&'a Outputs>,
    pub grid: (Extents, [usize; 3]),
    pub platform: Option<Platform>,
}

impl Default for Call<'_> {
    fn default() -> Self {
        Self {
            poison: Poison::First,
            flushed: false,
            asserted: None,
            grid: (Extents::line(0), [0; 3]),
            platform: None,
        }
    }
}

pub fn run_body(body: &mut Body, inputs: &Inputs, call: Call) -> Result<Outputs> {
    progress::enter(Stage::Rust);
    let from_device = |position: usize| {
        call.asserted
            .filter(|_| inputs.slots[position].spec.role == Role::Asserted)
            .map(|got| got.of(position))
    };
    let own_copy = |(position, slot): (usize, &BufferParam)| {
        let layout = slot.body_layout();
        if let Some(got) = from_device(position) {
            return slot.spec.wide.map(|_| got.converted(layout));
        }
        if slot.poisoned {
            return Some(call.poison.array(layout, slot.initial.shape));
        }
        let flushed = call
            .flushed
            .then(|| flush_subnormals(&slot.initial))
            .flatten();
        match (slot.spec.wide, slot.spec.role) {
            (Some(_), _) => Some(flushed.as_ref().unwrap_or(&slot.initial).converted(layout)),
            (None, Role::Input) => flushed,
            (None, _) => Some(flushed.unwrap_or_else(|| (*slot.initial).clone())),
        }
    };
    let mut arrays: Vec<Option<Array>> = inputs.slots.iter().enumerate().map(own_copy).collect();
    let lent = arrays
        .iter_mut()
        .enumerate()
        .map(|(position, own)| match own {
            Some(own) => Lent::Exclusive(own),
            None => Lent::Shared(from_device(position).unwrap_or(&inputs.slots[position].initial)),
        });
    let scope = Scope {
        lent: lent.map(|lent| Cell::new(Some(lent))).collect(),
        grid: call.grid,
        platform: call.platform,
        flushed: call.flushed,
    };
    catch(|| body(&scope))?;
    drop(scope);
    arrays.iter_mut().flatten().for_each(Array::clear_padding);
    Ok(Outputs { arrays, grid: None })
}
