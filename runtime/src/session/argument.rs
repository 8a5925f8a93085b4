//! What can be passed to a kernel, and whether it fits the parameter.

use super::fields::{find_misfit, find_packed_misfit};
use super::memory::Memory;
use super::misfit::Misfit;
use crate::data::Addressing;
use crate::data::{Array, Layout, Number, Sampler, Scalar};
use crate::data::{Shape, layout_of};
use crate::device::LanguageKind;
use crate::signature::{AddressSpace, Param, Type};
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone)]
pub enum Argument {
    /// One element.
    Value(Rc<Array>),
    /// A number without a suffix in `args(..)`, which takes the parameter's type.
    Literal(Number),
    /// A buffer or an image, or these elements of a buffer.
    Memory(Rc<Memory>, Option<Range<usize>>),
    /// An element type and a count.
    Local(&'static Layout, usize),
    Sampler(Sampler),
    Null,
    /// This argument is passed without a check of its type.
    Unchecked(Box<Argument>),
}

impl Argument {
    /// A null pointer or a zero for a parameter that the test does not use. There is none for an
    /// image.
    pub fn unused(param: &Param) -> Option<Self> {
        let zeros = |bytes| {
            Self::Value(Rc::new(Array::zeroed(
                layout_of::<u8>(),
                Shape::line(bytes),
            )))
            .unchecked_if(true)
        };
        Some(match param.ty {
            Type::Image(_) => return None,
            Type::Sampler => Self::Sampler(Sampler::nearest(Addressing::ClampToEdge)),
            _ if param.space == Some(AddressSpace::Local) => {
                Self::Local(layout_of::<u8>(), 1).unchecked_if(true)
            }
            _ if param.is_pointer() => Self::Null,
            Type::Builtin(scalar, lanes) => zeros(scalar.size() * lanes.next_power_of_two()),
            Type::Struct(size) => zeros(size),
            _ => Self::Literal(Number::Int(0)),
        })
    }

    /// The type and the number of its elements, unless it has none or they are converted.
    pub fn elements(&self) -> Option<(&'static Layout, usize)> {
        match self.inner() {
            Self::Value(value) if !value.layout.pointer_sized => Some((value.layout, value.len())),
            Self::Memory(memory, view) => Some((
                memory.layout,
                view.as_ref().map_or(memory.shape.count(), Range::len),
            )),
            _ => None,
        }
    }

    /// The numbers in an argument that is passed by value.
    pub fn numbers(&self) -> Vec<Number> {
        match self.inner() {
            Self::Literal(number) => vec![*number],
            Self::Value(value) => value
                .layout
                .leaves
                .iter()
                .map(|leaf| value.number(0, leaf))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The argument without [`Self::Unchecked`] around it.
    pub fn inner(&self) -> &Self {
        match self {
            Self::Unchecked(inner) => inner.inner(),
            other => other,
        }
    }

    pub fn unchecked_if(self, unchecked: bool) -> Self {
        if unchecked {
            Self::Unchecked(Box::new(self))
        } else {
            self
        }
    }

    /// Checks the argument against `param`. A value comes back as the bytes to pass.
    pub(super) fn fit(&self, param: &Param) -> Result<Option<Vec<u8>>, Misfit> {
        let is_checked = !matches!(self, Self::Unchecked(_));
        let elements = match self.inner() {
            Self::Literal(number) if takes_value(param) => {
                let scalar = match (param.ty, number) {
                    (Type::Builtin(scalar, 1), _) => scalar,
                    (Type::Unknown, Number::Int(_)) => Scalar::I32,
                    (Type::Unknown, Number::Float(_)) => Scalar::F32,
                    _ => return Err(Misfit::Type),
                };
                return converted(*number, scalar).map(Some);
            }
            Self::Value(value) if takes_value(param) => {
                return value_bytes(value, param, is_checked).map(Some);
            }
            Self::Memory(memory, _)
                if memory.is_image() && takes_image(param, memory.shape.rank) =>
            {
                return Ok(None);
            }
            Self::Memory(memory, _) if !memory.is_image() && takes_buffer(param) => memory.layout,
            Self::Local(layout, _) if may_lie_in(param, AddressSpace::Local) => layout,
            Self::Sampler(_) if matches!(param.ty, Type::Sampler | Type::Unknown) => {
                return Ok(None);
            }
            Self::Null if takes_buffer(param) => return Ok(None),
            _ => return Err(Misfit::Type),
        };
        if is_checked {
            check_elements(elements, param)?;
        }
        Ok(None)
    }

    /// The argument in a few words, for a report.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Value(value) => format!("`{}`", value.layout.rust_name),
            Self::Literal(Number::Int(_)) => "an integer".to_owned(),
            Self::Literal(Number::Float(_)) => "a float".to_owned(),
            Self::Memory(memory, _) if memory.is_image() => {
                format!("a {}-D image", memory.shape.rank)
            }
            Self::Memory(memory, _) => format!("a buffer of `{}`", memory.layout.rust_name),
            Self::Local(layout, _) => format!("`Local<{}>`", layout.rust_name),
            Self::Sampler(_) => "a `Sampler`".to_owned(),
            Self::Null => "`Null`".to_owned(),
            Self::Unchecked(inner) => inner.describe(),
        }
    }
}

/// A program without argument information reports no address space, and then any will do.
fn may_lie_in(param: &Param, space: AddressSpace) -> bool {
    param.space.is_none() || param.space == Some(space)
}

fn takes_value(param: &Param) -> bool {
    (may_lie_in(param, AddressSpace::Private) || param.language == LanguageKind::Wgsl)
        && !matches!(param.ty, Type::Sampler | Type::Image(_))
}

fn takes_buffer(param: &Param) -> bool {
    (may_lie_in(param, AddressSpace::Global)
        || may_lie_in(param, AddressSpace::Constant)
        || param.language == LanguageKind::Wgsl)
        && !matches!(param.ty, Type::Image(_) | Type::Sampler)
}

fn takes_image(param: &Param, rank: usize) -> bool {
    param.ty == Type::Image(rank) || (param.ty == Type::Unknown && !param.type_name.ends_with('*'))
}

fn value_bytes(value: &Array, param: &Param, is_checked: bool) -> Result<Vec<u8>, Misfit> {
    if !is_checked {
        return Ok(value.bytes().to_vec());
    }
    // A `usize` converts to any integer type that it fits in.
    if let Type::Builtin(scalar, 1) = param.ty
        && value.layout.pointer_sized
        && !scalar.is_float()
    {
        return converted(value.number(0, &value.layout.leaves[0]), scalar);
    }
    check_elements(value.layout, param)?;
    Ok(value.bytes().to_vec())
}

fn converted(number: Number, scalar: Scalar) -> Result<Vec<u8>, Misfit> {
    if !scalar.is_float() {
        let Number::Int(value) = number else {
            return Err(Misfit::Type);
        };
        let (least, greatest) = scalar.integer_range();
        if value < least || value > greatest {
            return Err(Misfit::Range(value));
        }
    }
    let mut bytes = vec![0; scalar.size()];
    scalar.store_bits(scalar.encode(number), &mut bytes);
    Ok(bytes)
}

fn check_elements(layout: &'static Layout, param: &Param) -> Result<(), Misfit> {
    match (param.ty, layout.builtin) {
        (Type::Unknown, _) => Ok(()),
        _ if param.language == LanguageKind::Wgsl => {
            let misfit = if param.has_offsets_of(layout) {
                find_misfit(layout, &param.fields)
            } else {
                find_packed_misfit(layout, &param.fields).ok_or(Misfit::Type)?
            };
            misfit.map_or(Ok(()), |misfit| Err(Misfit::Field(layout, misfit)))
        }
        // Kernels use these to point to bytes of any type.
        (Type::Void | Type::Builtin(Scalar::I8 | Scalar::U8, 1), _) if param.is_pointer() => Ok(()),
        (Type::Builtin(scalar, width), Some((given, lanes))) => {
            let both_integers = !scalar.is_float() && !given.is_float();
            let scalars_fit = scalar == given
                || (param.signless && both_integers && scalar.size() == given.size());
            let widths_fit = lanes == width || (param.is_pointer() && lanes == 1);
            if scalars_fit && widths_fit {
                Ok(())
            } else {
                Err(Misfit::Type)
            }
        }
        // A pointer to CUDA's `float3` takes floats, as one to a vector does.
        (Type::Struct(_), Some((given, 1)))
            if param.is_pointer() && is_cuda_vector(param, given) =>
        {
            Ok(())
        }
        (Type::Struct(size), None) if size == layout.size => find_misfit(layout, &param.fields)
            .map_or(Ok(()), |misfit| Err(Misfit::Field(layout, misfit))),
        (Type::Struct(size), None) => Err(Misfit::StructSize {
            ours: layout,
            theirs: size,
        }),
        _ => Err(Misfit::Type),
    }
}

/// Whether the parameter has one of CUDA's vector types that OpenCL has no like of, made of this
/// scalar.
pub(super) fn is_cuda_vector(param: &Param, scalar: Scalar) -> bool {
    let paths = param.fields.iter().map(|field| field.path.as_str());
    let is_vector = param.language == LanguageKind::Cuda
        && param.fields.len() > 1
        && paths
            .zip([".x", ".y", ".z"])
            .all(|(path, lane)| path == lane);
    is_vector && param.fields.iter().all(|field| field.scalar == scalar)
}
