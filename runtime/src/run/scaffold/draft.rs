//! All that is guessed about one kernel's test, before any of it is Rust.

use super::body::KernelBody;
use super::buffers::{DraftBuffer, direction, results};
use super::claims::{Claim, Claims};
use super::naming::sounds_optional;
use super::shapes::{DraftExtent, DraftShape, Shapes, Size};
use crate::data::Scalar;
use crate::signature::{AddressSpace, Param, Signature, Type};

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
    DraftBuffer(DraftBuffer),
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
                DraftRole::DraftBuffer(DraftBuffer::guess(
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
            DraftRole::DraftBuffer(buffer) => buffer,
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

pub struct DraftKernel<'s, 't> {
    pub signature: &'s Signature,
    pub body: KernelBody<'t>,
    /// Whether the kernel never names each of its parameters.
    pub is_unused: Vec<bool>,
}

impl DraftKernel<'_, '_> {
    pub fn param(&self, position: usize) -> &Param {
        &self.signature.params[position]
    }

    pub fn name(&self, position: usize) -> &str {
        &self.param(position).name
    }

    /// The pointers to global or constant memory, and the images.
    pub fn buffers(&self) -> Vec<usize> {
        let mut buffers = self.positions(|param| {
            matches!(
                param.address_space(),
                AddressSpace::Global | AddressSpace::Constant
            ) || matches!(param.ty, Type::Image(_))
        });
        buffers.retain(|&at| !self.is_unused[at] || self.image_rank(at).is_some());
        buffers
    }

    /// The integers that are wide enough for a size, an offset or a stride.
    pub fn integers(&self) -> Vec<usize> {
        self.positions(|param| match param.ty {
            Type::Builtin(scalar, 1) => {
                !param.is_pointer() && !scalar.is_float() && scalar.size() > 1
            }
            _ => false,
        })
    }

    /// The number of axes of a parameter that is an image.
    pub fn image_rank(&self, position: usize) -> Option<usize> {
        match self.param(position).ty {
            Type::Image(rank) => Some(rank),
            _ => None,
        }
    }

    /// Whether a pointer has one of the types that kernels use for bytes of any type.
    pub fn points_to_bytes(&self, position: usize) -> bool {
        let ty = self.param(position).ty;
        matches!(ty, Type::Void | Type::Builtin(Scalar::I8 | Scalar::U8, 1))
    }

    fn positions(&self, is_wanted: impl Fn(&Param) -> bool) -> Vec<usize> {
        let all = 0..self.signature.params.len();
        all.filter(|&at| is_wanted(self.param(at))).collect()
    }
}

/// A work-group that any device takes, for one, two and three dimensions.
const USUAL_GROUPS: [[usize; 3]; 3] = [[64, 1, 1], [8, 8, 1], [4, 4, 4]];

pub struct DraftLaunch {
    pub global: Vec<DraftExtent>,

    /// The size of a work-group, which is also the length of local buffers.
    pub group: [usize; 3],
    /// Whether the test gives that size. Otherwise the kernel does, or the driver.
    pub has_local: bool,
}

/// How the work is shared out.
#[derive(Clone, Copy, PartialEq)]
enum Split {
    ItemPerElement,
    ItemPerRow,
    GroupPerRow,
}

impl DraftLaunch {
    /// `shape` is that of the result.
    pub fn guess(kernel: &DraftKernel, shape: &DraftShape) -> Self {
        let body = &kernel.body;
        let required = kernel.signature.required_group;
        let mut dimensions = body.dimensions();
        if let Some(last) = required.and_then(|group| group.iter().rposition(|&size| size > 1)) {
            dimensions = dimensions.max(last + 1);
        }
        let goes_by_groups = body.mentions("get_group_id") && !body.mentions("get_global_id");
        let split = match (shape.rank(), dimensions) {
            (rank, _) if goes_by_groups && dimensions < rank => Split::GroupPerRow,
            (4, 3) => Split::ItemPerRow,
            _ => Split::ItemPerElement,
        };
        let mut global = match split {
            Split::ItemPerElement => fold(&shape.axes, dimensions),
            _ => fold(&shape.axes[1..], dimensions),
        };
        let mut group = required.unwrap_or(USUAL_GROUPS[dimensions - 1]);
        if split == Split::GroupPerRow {
            group = required.unwrap_or(USUAL_GROUPS[0]);
            for (extent, size) in global.iter_mut().zip(group) {
                extent.factor *= size;
            }
        }

        // `local` rounds the launch up, which only a kernel that knows its sizes can survive.
        let mut sizes = global.iter().flat_map(|extent| &extent.sizes);
        let knows_sizes = sizes.all(|size| matches!(size, Size::Param(_)));
        let mut params = kernel.signature.params.iter();
        let needs_groups = body.mentions("get_local_id")
            || goes_by_groups
            || params.any(|param| param.address_space() == AddressSpace::Local);
        Self {
            global,
            group,
            has_local: required.is_none() && (knows_sizes || needs_groups),
        }
    }
}

/// One extent for each dimension. The last takes all the axes that remain.
fn fold(axes: &[DraftExtent], dimensions: usize) -> Vec<DraftExtent> {
    let mut global = axes.to_vec();
    if axes.len() > dimensions {
        global.truncate(dimensions - 1);
        global.push(DraftExtent::product(&axes[dimensions - 1..]));
    }
    global.resize(dimensions, DraftExtent::constant(1));
    global
}
