//! What each buffer holds, and which layouts the kernel seems to handle for it.

use super::claims::{Claim, Claims};
use super::kernel::DraftKernel;
use super::naming::{
    Convention, NameKind, Unit, has_word, sounds_like_destination, sounds_like_source,
};
use super::shapes::DraftShape;
use crate::data::Scalar;
use crate::signature::Type;

/// A slice, a tensor or an image.
pub struct DraftBuffer {
    pub direction: Direction,
    pub shape: DraftShape,
    /// The guessed type of its elements, if the kernel takes it as bytes.
    pub element: Option<Type>,
    /// The layout of a tensor, which is `None` for a slice or an image.
    pub tensor: Option<DraftLayout>,
    /// What its offset and its strides count, unless their names say.
    pub unit: Unit,
}

/// What goes into a tensor's `#[layout(..)]`.
#[derive(Clone, Copy, Default)]
pub struct DraftLayout {
    pub offset: bool,
    pub pitch: bool,
    pub stride: bool,
}

impl DraftBuffer {
    pub fn guess(
        kernel: &DraftKernel,
        claims: &Claims,
        buffer: usize,
        direction: Direction,
        shape: DraftShape,
    ) -> Self {
        let is_layout = |claim: &Claim| claim.reading.aspect.is_layout();
        let has_layout = claims.of_buffer(buffer).any(is_layout);
        // Beside a tensor, a body is easier to write if all that has axes takes coordinates.
        let is_tensor = kernel.param(buffer).is_pointer()
            && (claims.of_buffer(buffer).any(Claim::needs_tensor)
                || (shape.rank() > 1 && claims.all().iter().any(Claim::needs_tensor)));
        Self {
            direction,
            element: element(kernel, buffer, has_layout),
            tensor: is_tensor.then(|| layout(kernel, claims, buffer, shape.rank())),
            unit: unit(kernel, claims, buffer),
            shape,
        }
    }
}

/// The guessed type of a buffer's elements, if the kernel takes it as bytes.
fn element(kernel: &DraftKernel, buffer: usize, has_layout: bool) -> Option<Type> {
    if !kernel.points_to_bytes(buffer) {
        return None;
    }
    let param = kernel.param(buffer);
    if let Some(cast) = kernel.body.cast_of(&param.name) {
        return Some(cast);
    }
    // Bytes that are indexed as they are, or that nothing describes, are just bytes.
    let access = kernel.body.access(&param.name);
    let is_indexed = access.loads || access.stores || access.updates;
    if param.ty != Type::Void && (is_indexed || !has_layout) {
        return has_layout.then_some(param.ty);
    }
    let usual = match param.ty {
        Type::Builtin(Scalar::U8, _) => param.ty,
        _ => Type::Builtin(Scalar::F32, 1),
    };
    Some(kernel.body.first_cast().unwrap_or(usual))
}

/// The numbers of a tensor's layout that the kernel takes, and that a test can therefore vary.
fn layout(kernel: &DraftKernel, claims: &Claims, buffer: usize, rank: usize) -> DraftLayout {
    let mut has_offset = false;
    let mut has_stride = vec![false; rank];
    for claim in claims.of_buffer(buffer) {
        if claim.is_shared {
            continue;
        }
        has_offset |= claim.reading.aspect == NameKind::Offset;
        // ggml passes every stride, even to a kernel that takes the innermost for granted.
        if let Some(axis) = claim.reading.aspect.stride_axis(rank) {
            has_stride[axis] = axis > 0 || kernel.body.mentions(kernel.name(claim.integer));
        }
    }
    // The runner pads all outer axes or none, so the kernel has to know of each.
    let has_outer_strides = !has_stride[1..].contains(&false);
    DraftLayout {
        offset: has_offset,
        pitch: has_outer_strides && rank > 1 && !has_stride[0],
        stride: has_outer_strides && has_stride[0],
    }
}

fn unit(kernel: &DraftKernel, claims: &Claims, buffer: usize) -> Unit {
    if kernel.points_to_bytes(buffer) || kernel.body.casts_to_bytes(kernel.name(buffer)) {
        return Unit::Bytes;
    }
    // BLAS counts elements, and divides them only to count vectors.
    if claims.follows(Convention::Blas) {
        return Unit::Elements;
    }
    for claim in claims.of_buffer(buffer) {
        let is_divided =
            claim.reading.aspect.is_layout() && kernel.body.divides(kernel.name(claim.integer));
        if is_divided || claim.reading.convention == Convention::Ggml {
            return Unit::Bytes;
        }
    }
    Unit::Elements
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Input,
    Output,
    InOut,
}

/// The buffers that a kernel seems to write. It is empty only if the kernel can write none.
pub fn results(kernel: &DraftKernel) -> Vec<usize> {
    let mut writable = kernel.buffers();
    writable.retain(|&buffer| !kernel.param(buffer).read_only);
    let mut results = writable.clone();
    results.retain(|&buffer| {
        let name = kernel.name(buffer);
        let access = kernel.body.access(name);
        kernel.param(buffer).write_only
            || access.stores
            || access.updates
            || sounds_like_destination(name)
    });
    if results.is_empty() {
        // Results tend to come last.
        let is_no_source = |buffer: &&usize| !sounds_like_source(kernel.name(**buffer));
        results.extend(writable.iter().rfind(is_no_source).or(writable.last()));
    }
    results
}

pub fn direction(kernel: &DraftKernel, buffer: usize, results: &[usize]) -> Direction {
    if !results.contains(&buffer) {
        return Direction::Input;
    }
    let name = kernel.name(buffer);
    let access = kernel.body.access(name);
    if access.updates || (access.loads && access.stores) {
        return Direction::InOut;
    }
    if kernel.param(buffer).write_only || sounds_like_destination(name) {
        return Direction::Output;
    }
    // BLAS scales the old result by `beta`, and a kernel with one buffer has nothing else to read.
    let names = kernel.signature.names();
    let has_beta = names.iter().any(|name| has_word(name, &["beta"]));
    let works_in_place = kernel.buffers().len() == 1 && !access.stores;
    if access.loads || has_beta || works_in_place {
        Direction::InOut
    } else {
        Direction::Output
    }
}
