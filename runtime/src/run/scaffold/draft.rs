//! All that is guessed about one kernel's test, before any of it is Rust.

use super::buffers::{DraftBuffer, direction, results};
use super::claims::{Claim, Claims};
use super::kernel::DraftKernel;
use super::launch::DraftLaunch;
use super::naming::sounds_optional;
use super::shapes::{Shapes, Size};
use crate::signature::{AddressSpace, Signature, Type};

pub struct Draft<'a> {
    pub signature: &'a Signature,
    /// The declarative test, which is `None` for a kernel that can write no buffer, and so has no
    /// result to declare.
    pub test: Option<Declared>,
}

/// A test whose signature describes the kernel's.
pub struct Declared {
    /// Each size, and its greatest value.
    pub sizes: Vec<(Size, usize)>,
    /// The role of each of the kernel's parameters.
    pub roles: Vec<DraftRole>,
    pub launch: DraftLaunch,
}

pub enum DraftRole {
    /// One of the test's sizes.
    Size,
    Buffer(DraftBuffer),
    /// A number that a tensor gives.
    Describes(Claim),
    /// One that the kernel never names, or an integer that seems to turn something on.
    Unused,
    /// Anything else that is passed by value.
    Value,
    Local,
    Sampler,
}

impl<'a> Draft<'a> {
    pub fn guess(kernel: &DraftKernel<'a, '_>) -> Self {
        Self {
            signature: kernel.signature,
            test: Declared::guess(kernel),
        }
    }
}

impl Declared {
    fn guess(kernel: &DraftKernel) -> Option<Self> {
        let results = results(kernel);
        let &first_result = results.first()?;
        let claims = Claims::guess(kernel);
        let shapes = Shapes::new(kernel, &claims, &results);
        let sizes = sizes(kernel, &shapes);
        let mut roles = Vec::new();
        for at in 0..kernel.signature.params.len() {
            roles.push(if kernel.buffers().contains(&at) {
                let direction = direction(kernel, at, &results);
                DraftRole::Buffer(DraftBuffer::guess(
                    kernel,
                    &claims,
                    at,
                    direction,
                    shapes.of(at),
                ))
            } else if sizes.iter().any(|&(size, _)| size == Size::Param(at)) {
                DraftRole::Size
            } else {
                other_role(kernel, &claims, at)
            });
        }
        Some(Self {
            sizes,
            roles,
            launch: DraftLaunch::guess(kernel, &shapes.of(first_result)),
        })
    }

    /// The buffer at this position among the kernel's parameters.
    pub fn buffer(&self, position: usize) -> &DraftBuffer {
        match &self.roles[position] {
            DraftRole::Buffer(buffer) => buffer,
            _ => unreachable!("only buffers are described"),
        }
    }
}

/// The sizes in all shapes: the kernel's in its own order, and then the test's.
fn sizes(kernel: &DraftKernel, shapes: &Shapes) -> Vec<(Size, usize)> {
    let mut sizes: Vec<(Size, usize)> = Vec::new();
    for buffer in kernel.buffers() {
        let shape = shapes.of(buffer);
        for (axis, extent) in shape.axes.iter().enumerate() {
            // A buffer stays small however many axes it has, and its rows outgrow a work-group.
            let greatest = match (shape.rank().max(extent.sizes.len()), axis) {
                (1, _) => 4096,
                (2, _) | (4, 0) => 100,
                (3, _) => 20,
                _ => 5,
            };
            for &size in &extent.sizes {
                match sizes.iter_mut().find(|(known, _)| *known == size) {
                    Some((_, known)) => *known = greatest.min(*known),
                    None => sizes.push((size, greatest)),
                }
            }
        }
    }
    sizes.sort_by_key(|&(size, _)| match size {
        Size::Param(position) => position,
        Size::Own(_) => usize::MAX,
    });
    sizes
}

fn other_role(kernel: &DraftKernel, claims: &Claims, position: usize) -> DraftRole {
    let param = kernel.param(position);
    if kernel.is_unused[position]
        && claims
            .of_integer(position)
            .is_none_or(|claim| !claim.needs_tensor())
    {
        return DraftRole::Unused;
    }
    if param.ty == Type::Sampler {
        return DraftRole::Sampler;
    }
    if param.address_space() == AddressSpace::Local {
        return DraftRole::Local;
    }
    if let Some(claim) = claims.of_integer(position)
        && claim.needs_tensor()
    {
        return DraftRole::Describes(claim.clone());
    }
    if kernel.integers().contains(&position) && sounds_optional(&param.name) {
        return DraftRole::Unused;
    }
    DraftRole::Value
}
