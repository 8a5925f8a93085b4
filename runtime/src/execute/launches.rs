//! Matching a test's parameters to a kernel's, and running the launches of a case on fresh buffers.

use super::body::Nudge;
use crate::data::Number;
use crate::data::Span;
use crate::declare::{ArgSource, BufferParam, Inputs, Launch, Role};
use crate::device::LanguageKind;
use crate::diagnose::{Conditions, Output, Poison, Run};
use crate::failure::{Failure, Kind, Label, Result, nearest};
use crate::geometry::{Geometry, Grid};
use crate::session::{
    Argument, BuiltKernel, BuiltProgram, Memory, MemorySpec, Permission, Session,
};
use crate::signature::Param;
use crate::signature::{Signature, find_name};
use std::ops::Range;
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

    /// Returns the grid of the last launch.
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

/// The run has an output at the position of each result among the buffer parameters.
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

/// What one of a kernel's parameters is given.
pub enum Binding {
    Value(Argument),
    /// The buffer parameter at this position, or these elements of it. Its memory is made anew for
    /// each run.
    Buffer(usize, Option<Range<usize>>),
}

/// A launch with a binding for each of its kernel's parameters.
pub struct BoundLaunch<'a> {
    pub kernel: Rc<BuiltKernel>,
    pub geometry: &'a Geometry,
    pub bindings: Vec<Binding>,
}

impl BoundLaunch<'_> {
    /// Whether the two run one kernel over the same work-items with the same arguments.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_same = |(index, pair): (usize, (&Binding, &Binding))| match pair {
            (Binding::Buffer(ours, our_view), Binding::Buffer(theirs, their_view)) => {
                (ours, our_view) == (theirs, their_view)
            }
            (Binding::Value(ours), Binding::Value(theirs)) => {
                let [ours, theirs] = [ours, theirs].map(|argument| {
                    self.kernel
                        .checked(index, argument)
                        .ok()
                        .map(|arg| arg.map(|_| ()))
                });
                ours == theirs
            }
            _ => false,
        };
        self.kernel.signature.name == other.kernel.signature.name
            && self.geometry == other.geometry
            && self
                .bindings
                .iter()
                .zip(&other.bindings)
                .enumerate()
                .all(is_same)
    }

    /// Passes each result that works in place for the input that it overwrites too.
    pub fn share_buffers(&mut self, inputs: &Inputs) {
        for binding in &mut self.bindings {
            if let Binding::Buffer(position, _) = binding {
                *position = inputs
                    .buffers
                    .iter()
                    .position(|result| result.overwrites == Some(*position))
                    .unwrap_or(*position);
            }
        }
    }

    /// Whether each offset past 2^31 reaches the kernel whole. A parameter that is too narrow for
    /// it is no fault.
    pub fn holds_far_offsets(&self, inputs: &Inputs) -> bool {
        let mut passed = Vec::new();
        for (index, binding) in self.bindings.iter().enumerate() {
            match binding {
                Binding::Value(argument) if self.kernel.checked(index, argument).is_err() => {
                    return false;
                }
                Binding::Value(argument) => passed.extend(
                    argument
                        .numbers()
                        .into_iter()
                        .map(Number::to_i128)
                        .filter(|&number| number >= 1 << 31),
                ),
                Binding::Buffer(..) => {}
            }
        }
        inputs
            .buffers
            .iter()
            .enumerate()
            .filter(|&(position, _)| self.takes(position))
            .all(|(_, buffer)| {
                let far = buffer
                    .strides
                    .filter(|strides| strides.unbacked > 0)
                    .map(|strides| (strides.unbacked + strides.offset) as i128);
                far.is_none_or(|offset| {
                    passed.contains(&offset)
                        || passed.contains(&(offset * buffer.initial.layout.size as i128))
                })
            })
    }

    fn takes(&self, buffer: usize) -> bool {
        let mut bindings = self.bindings.iter();
        bindings
            .any(|binding| matches!(binding, Binding::Buffer(position, _) if *position == buffer))
    }
}

/// Binds a pipeline, which must pass every result to some kernel.
pub fn bind_all<'a>(
    session: &Session,
    program: &Rc<BuiltProgram>,
    launches: &'a [Launch],
    inputs: &Inputs,
) -> Result<Vec<BoundLaunch<'a>>> {
    let mut bound = Vec::with_capacity(launches.len());
    for launch in launches {
        let is_wgsl = program.source.expanded.language == LanguageKind::Wgsl;
        if is_wgsl
            && let Some(local) = inputs
                .values
                .iter()
                .find(|value| matches!(value.argument, Some(Argument::Local(..))))
        {
            return Err(Failure::new(
                Kind::Signature,
                format!(
                    "`{}` is `#[local]`, and a shader declares its own workgroup memory",
                    local.name
                ),
            )
            .into());
        }
        let name = match &program.signatures[..] {
            [only] if is_wgsl && !launch.names_kernel => &only.name,
            _ => &launch.kernel,
        };
        let kernel = session.kernel(program, name)?;
        let bindings = bind(&kernel.signature, launch, inputs)
            .map_err(|failure| failure.fact(Label::Kernel, kernel.describe(None)))?;
        bound.push(BoundLaunch {
            kernel,
            geometry: &launch.geometry,
            bindings,
        });
    }
    let Some(last) = bound.last() else {
        return Ok(bound);
    };
    for (position, buffer) in inputs.buffers.iter().enumerate() {
        if buffer.is_result() && !bound.iter().any(|launch| launch.takes(position)) {
            return Err(unbound_result(buffer.spec.name, &last.kernel.signature).into());
        }
    }
    Ok(bound)
}

fn bind(signature: &Signature, launch: &Launch, inputs: &Inputs) -> Result<Vec<Binding>, Failure> {
    let params = &signature.params;
    let mut found: Vec<_> = match &launch.positional {
        Some(positional) => {
            signature.require_count(
                positional.len(),
                params
                    .iter()
                    .filter(|param| param.member_of.is_none())
                    .count(),
            )?;
            positional
                .iter()
                .map(|source| Some(resolve(source, inputs)))
                .collect()
        }
        None => by_names(signature, launch, inputs)?,
    };
    found.resize_with(params.len(), || None);
    let has_argument: Vec<bool> = found.iter().map(Option::is_some).collect();
    let complete = |(position, found): (usize, Option<_>)| match found {
        // A member gives way to an argument for its whole variable.
        Some(binding)
            if params[position]
                .member_of
                .is_none_or(|variable| !has_argument[variable]) =>
        {
            binding
        }
        _ if signature.can_be_left_out(position, &has_argument) => {
            Ok(Binding::Value(Argument::Null))
        }
        _ => {
            let unused = Argument::unused(&params[position]).filter(|_| launch.nulls_the_rest);
            unused
                .map(Binding::Value)
                .ok_or_else(|| unbound_param(signature, position, inputs))
        }
    };
    found.into_iter().enumerate().map(complete).collect()
}

/// The binding of each parameter that `args(..)` or the test has a name for.
fn by_names(
    signature: &Signature,
    launch: &Launch,
    inputs: &Inputs,
) -> Result<Vec<Option<Result<Binding, Failure>>>, Failure> {
    signature.require_names()?;
    let mut found: Vec<_> = signature
        .params
        .iter()
        .enumerate()
        .map(|(position, param)| {
            by_name(&param.name, inputs).or_else(|| by_other_case(signature, position, inputs))
        })
        .collect();
    for (name, value) in &launch.spread {
        if let Some(position) = signature.find(name) {
            found[position] = Some(Ok(Binding::Value(Argument::Literal(Number::Int(*value)))));
        }
    }
    for (name, source) in &launch.named {
        found[signature.position(name)?] = Some(resolve(source, inputs));
    }
    Ok(found)
}

/// The binding for the test's parameter with exactly this name, if it has one.
fn by_name(name: &str, inputs: &Inputs) -> Option<Result<Binding, Failure>> {
    for (position, buffer) in inputs.buffers.iter().enumerate() {
        if buffer.spec.name == name {
            return Some(Ok(if buffer.is_absent {
                Binding::Value(Argument::Null)
            } else {
                Binding::Buffer(position, None)
            }));
        }
    }
    let value = inputs.values.iter().find(|value| value.name == name)?;
    Some(
        value
            .argument
            .clone()
            .map(Binding::Value)
            .ok_or_else(|| not_an_argument(name)),
    )
}

/// The binding for a kernel's parameter that the test spells with other capitals.
fn by_other_case(
    signature: &Signature,
    position: usize,
    inputs: &Inputs,
) -> Option<Result<Binding, Failure>> {
    let ours = inputs.names();
    // In a kernel with `(int N, int n)`, the test's `n` is not for `N`.
    let found = find_name(&signature.params[position].name, &ours)
        .filter(|&found| signature.find(ours[found]) == Some(position))?;
    by_name(ours[found], inputs)
}

fn unbound_param(signature: &Signature, position: usize, inputs: &Inputs) -> Failure {
    let wanted = &signature.params[position].name;
    let mut spare = inputs.names();
    spare.retain(|name| signature.find(name).is_none());
    // A member whose name is not unique goes by its variable's and its own.
    let namesakes = |name: &str| {
        Vec::from_iter(
            signature
                .params
                .iter()
                .filter(|param| {
                    param.member_of.is_some_and(|variable| {
                        param.name == format!("{}_{name}", signature.params[variable].name)
                    })
                })
                .map(Param::name),
        )
    };
    if let Some(name) = spare.iter().find(|name| namesakes(name).len() > 1) {
        return signature
            .misfit(format!(
                "`{name}` is ambiguous, since several structs have such a member"
            ))
            .hint(format!(
                "bind each in `args(..)`: {}",
                namesakes(name).join(", ")
            ));
    }
    let mut failure =
        signature.misfit(format!("the kernel's parameter `{wanted}` has no argument"));
    if let Some(nearest) = nearest(wanted, spare.iter().copied()) {
        failure = failure.hint(format!(
            "did you mean `{nearest}`? The test has that, and the kernel does not; the names must \
             match"
        ));
    } else if !spare.is_empty() {
        let spare = spare.join(", ");
        failure = failure.detail(format!(
            "the test's parameters that the kernel does not take: {spare}"
        ));
    }
    failure.hint(format!(
        "add a parameter `{wanted}` to the test, or bind it with `args({wanted} = ..)`"
    ))
}

fn resolve(source: &ArgSource, inputs: &Inputs) -> Result<Binding, Failure> {
    let (name, span) = match source {
        ArgSource::Value(argument) => return Ok(Binding::Value(argument.clone())),
        ArgSource::Param(name) => (name, None),
        ArgSource::View(name, span) => (name, Some(span)),
    };
    let mut binding = by_name(name, inputs).unwrap_or_else(|| Err(not_an_argument(name)))?;
    if let (Binding::Buffer(position, view), Some(span)) = (&mut binding, span) {
        *view = Some(elements(span, inputs.buffers[*position].initial.len()));
    }
    Ok(binding)
}

/// An end that is negative or too large becomes one that the launch refuses.
fn elements(span: &Span, len: usize) -> Range<usize> {
    let index = |number: Number| usize::try_from(number.to_i128()).unwrap_or(usize::MAX);
    let end = match span.end {
        Some(end) => index(end).saturating_add(span.inclusive.into()),
        None => len,
    };
    span.start.map_or(0, index)..end
}

fn not_an_argument(name: &str) -> Failure {
    Failure::new(
        Kind::Signature,
        format!("the type of `{name}` cannot be passed to a kernel"),
    )
    .hint("use a number, a vector, a `#[derive(Element)]` struct or a slice of those")
}

fn unbound_result(name: &str, signature: &Signature) -> Failure {
    signature
        .misfit(format!(
            "the result `{name}` is not passed to any kernel, so nothing would write it"
        ))
        .suggest(name, signature.names())
        .hint(format!(
            "rename it, or bind it with `args(parameter = {name})`"
        ))
}
