//! Running the launches of a case on fresh buffers.

use super::binding::{Binding, BoundLaunch};
use super::nudge::Nudge;
use crate::declare::{BufferParam, Inputs, Role};
use crate::diagnose::{Conditions, Output, Poison, Run};
use crate::failure::Result;
use crate::geometry::Grid;
use crate::session::{Argument, Memory, MemorySpec, Permission, Session};
use std::rc::Rc;

/// The memory of each buffer parameter of a case, made when a launch first takes it.
pub struct Memories<'a> {
    session: &'a Session,
    inputs: &'a Inputs,
    conditions: Conditions,
    /// How the contents of the buffers are moved, if they are.
    nudge: Option<Nudge>,
    made: Vec<Option<Rc<Memory>>>,
}

impl<'a> Memories<'a> {
    pub fn new(session: &'a Session, inputs: &'a Inputs, conditions: Conditions) -> Self {
        Self {
            session,
            inputs,
            conditions,
            nudge: None,
            made: vec![None; inputs.buffers.len()],
        }
    }

    /// Runs the launches in order, and returns the grid of the last.
    pub fn launch_all(&mut self, launches: &[BoundLaunch]) -> Result<Option<Grid>> {
        let session = self.session;
        let mut grid = None;
        for launch in launches {
            let mut arguments = Vec::with_capacity(launch.bindings.len());
            for binding in &launch.bindings {
                arguments.push(self.argument(binding)?);
            }
            grid = Some(session.launch(
                session.device(),
                &launch.kernel,
                launch.geometry,
                &arguments,
                self.conditions,
            )?);
        }
        Ok(grid)
    }

    fn argument(&mut self, binding: &Binding) -> Result<Argument> {
        let (position, view) = match binding {
            Binding::Buffer(position, view) => (*position, view),
            Binding::Value(argument) => return Ok(argument.clone()),
        };
        let buffer = &self.inputs.buffers[position];
        let memory = match &mut self.made[position] {
            Some(memory) => memory,
            vacant => vacant.insert(allocate(
                self.session,
                buffer,
                position,
                self.conditions,
                self.nudge,
            )?),
        };
        Ok(Argument::Memory(memory.clone(), view.clone()).unchecked_if(buffer.spec.unchecked))
    }

    /// Gives each in-out buffer its initial contents again. No kernel that has passed reads the
    /// others.
    pub fn restore(&self) -> Result {
        for (memory, buffer) in self.made.iter().zip(&self.inputs.buffers) {
            if let Some(memory) = memory
                && buffer.spec.role != Role::Input
                && !buffer.poisoned
            {
                memory.restore(&buffer.initial)?;
            }
        }
        Ok(())
    }
}

/// Runs the launches once. The run has an output at the position of each result among the buffer
/// parameters.
pub fn run(
    session: &Session,
    launches: &[BoundLaunch],
    inputs: &Inputs,
    conditions: Conditions,
    nudge: Option<Nudge>,
) -> Result<Run> {
    let mut memories = Memories {
        nudge,
        ..Memories::new(session, inputs, conditions)
    };
    let grid = memories.launch_all(launches)?;
    let memories = memories.made;
    let mut may_read_poison = false;
    let mut gapped = Vec::new();
    for (position, (memory, buffer)) in memories.iter().zip(&inputs.buffers).enumerate() {
        if buffer.strides.is_some_and(|strides| strides.has_gaps()) {
            gapped.push((position, buffer.spec.name));
        }
        may_read_poison |= buffer.poisoned
            && memory
                .as_ref()
                .is_some_and(|memory| memory.may_be_read.get());
    }
    Ok(Run {
        conditions,
        may_read_poison,
        gapped,
        activity: session.activity.take(),
        outputs: read_results(session, memories, inputs)?,
        grid,
        ended: Ok(()),
    })
}

fn allocate(
    session: &Session,
    buffer: &BufferParam,
    position: usize,
    conditions: Conditions,
    nudge: Option<Nudge>,
) -> Result<Rc<Memory>> {
    let mut contents = buffer.initial.clone();
    if buffer.poisoned && conditions.poison != Poison::First {
        contents = Rc::new(conditions.poison.array(contents.layout, contents.shape));
    }
    if let Some(nudge) = nudge.filter(|_| !buffer.poisoned) {
        contents = Rc::new(nudge.applied_to(buffer));
    }
    let spec = MemorySpec {
        name: buffer.spec.name,
        permission: match buffer.spec.role {
            Role::Input => Permission::ReadOnly,
            _ => Permission::Writable,
        },
        image: buffer.spec.image.map(|(_, kind)| kind),
        placement: conditions.placement,
        strided: buffer
            .strides
            .map(|strides| (strides, conditions.gaps_of(position))),
        is_sliceable: false,
    };
    Memory::new(session.device(), &contents, spec)
}

fn read_results(
    session: &Session,
    mut memories: Vec<Option<Rc<Memory>>>,
    inputs: &Inputs,
) -> Result<Vec<Option<Output>>> {
    // The other buffers are freed first, which lowers the peak of memory in a large case.
    for (memory, buffer) in memories.iter_mut().zip(&inputs.buffers) {
        if !buffer.is_result() {
            *memory = None;
        }
    }
    let mut outputs = Vec::with_capacity(memories.len());
    for (memory, buffer) in memories.into_iter().zip(&inputs.buffers) {
        let Some(memory) = memory else {
            outputs.push(None);
            continue;
        };
        session.check_defined(&memory, 0..memory.shape.count())?;
        outputs.push(Some(Output {
            name: buffer.spec.name.into(),
            values: memory.read_result()?,
            starts_poisoned: buffer.poisoned,
            unordered: false,
        }));
    }
    Ok(outputs)
}
