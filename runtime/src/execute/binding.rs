//! Matching a test's parameters to a kernel's, by name or by position.

use crate::data::{Number, Span};
use crate::declare::{ArgSource, BufferParam, Inputs, Launch};
use crate::device::LanguageKind;
use crate::failure::{Failure, Kind, Label, Result, nearest};
use crate::geometry::Geometry;
use crate::session::{Argument, BuiltKernel, BuiltProgram, Session};
use crate::signature::{Param, Signature, find_name};
use std::ops::Range;
use std::rc::Rc;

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

    /// Where a result works in place, passes its buffer for the input that it overwrites as well.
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
        let is_passed = |buffer: &BufferParam| {
            let Some(strides) = buffer.strides.filter(|strides| strides.unbacked > 0) else {
                return true;
            };
            // A kernel may take the offset in elements or in bytes.
            let offset = (strides.unbacked + strides.offset) as i128;
            passed.contains(&offset)
                || passed.contains(&(offset * buffer.initial.layout.size as i128))
        };
        let mut buffers = inputs.buffers.iter().enumerate();
        buffers.all(|(position, buffer)| !self.takes(position) || is_passed(buffer))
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
    let is_wgsl = program.source.expanded.language == LanguageKind::Wgsl;
    let mut bound = Vec::with_capacity(launches.len());
    for launch in launches {
        if is_wgsl {
            refuse_local_memory(inputs)?;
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

fn refuse_local_memory(inputs: &Inputs) -> Result<(), Failure> {
    for value in &inputs.values {
        if let Some(Argument::Local(..)) = value.argument {
            let name = &value.name;
            let headline =
                format!("`{name}` is `#[local]`, and a shader declares its own workgroup memory");
            return Err(Failure::new(Kind::Signature, headline));
        }
    }
    Ok(())
}

/// The binding of each of the kernel's parameters, in order.
fn bind(signature: &Signature, launch: &Launch, inputs: &Inputs) -> Result<Vec<Binding>, Failure> {
    let params = &signature.params;
    let mut found: Vec<_> = match &launch.positional {
        Some(positional) => {
            let whole = params.iter().filter(|param| param.member_of.is_none());
            signature.require_count(positional.len(), whole.count())?;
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
    if let Some(name) = spare
        .iter()
        .find(|name| members_called(signature, name).len() > 1)
    {
        return signature
            .misfit(format!(
                "`{name}` is ambiguous, since several structs have such a member"
            ))
            .hint(format!(
                "bind each in `args(..)`: {}",
                members_called(signature, name).join(", ")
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

/// The members of structs that share this name. Each goes by its variable's name and its own.
fn members_called<'a>(signature: &'a Signature, name: &str) -> Vec<&'a str> {
    let params = &signature.params;
    let is_called_so = |param: &&Param| {
        param
            .member_of
            .is_some_and(|variable| param.name == format!("{}_{name}", params[variable].name))
    };
    params
        .iter()
        .filter(is_called_so)
        .map(Param::name)
        .collect()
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
