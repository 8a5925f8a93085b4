//! What can be passed to a kernel, and whether it fits the parameter.

use super::{AddressSpace, Memory, Param, Type};
use crate::data::{Array, Layout, Number, Sampler, Scalar};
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
    /// Passed without a check of its type.
    Unchecked(Box<Argument>),
}

impl Argument {
    pub fn inner(&self) -> &Self {
        match self {
            Self::Unchecked(inner) => inner.inner(),
            other => other,
        }
    }

    fn describe(&self) -> String {
        match self.inner() {
            Self::Value(value) => format!("`{}`", value.layout.rust_name),
            Self::Literal(Number::Int(_)) => "an integer".to_owned(),
            Self::Literal(Number::Float(_)) => "a float".to_owned(),
            Self::Memory(memory, _) if memory.is_image() => {
                format!("a {}-D image", memory.shape.rank)
            }
            Self::Memory(memory, _) => format!("a buffer of `{}`", memory.layout.rust_name),
            Self::Local(layout, _) => format!("`Local<{}>`", layout.rust_name),
            Self::Sampler(_) => "a `Sampler`".to_owned(),
            _ => "`Null`".to_owned(),
        }
    }

    /// Checks the argument against `param`. A value comes back as the bytes to pass. The error is a
    /// headline and a hint.
    pub fn fit(&self, param: &Param) -> Result<Option<Vec<u8>>, (String, Option<String>)> {
        let checked = !matches!(self, Self::Unchecked(_));
        let misfit = || {
            let resolved = match param.ty {
                Type::Builtin(scalar, width)
                    if !param.type_name.starts_with(scalar.opencl_name()) =>
                {
                    format!(
                        " (that is, `{}`)",
                        Layout {
                            builtin: Some((scalar, width)),
                            ..Layout::scalar(scalar)
                        }
                        .opencl_name()
                    )
                }
                _ => String::new(),
            };
            (
                format!(
                    "the kernel takes `{param}`{resolved}, and the test gives {}",
                    self.describe()
                ),
                param.rust_type().map(|ty| format!("declare it as `{ty}`")),
            )
        };
        let is_alike = |a: Scalar, b: Scalar| {
            a == b || (param.signless && !a.is_float() && !b.is_float() && a.size() == b.size())
        };
        let elements_fit = |layout: &Layout| match (param.ty, layout.builtin) {
            _ if !checked => Ok(()),
            (Type::Unknown, _) => Ok(()),
            (Type::Void | Type::Builtin(Scalar::I8 | Scalar::U8, 1), _) if param.is_pointer() => {
                Ok(())
            }
            (Type::Builtin(scalar, width), Some((given, lanes)))
                if is_alike(scalar, given)
                    && (lanes == width || (param.is_pointer() && lanes == 1)) =>
            {
                Ok(())
            }
            (Type::Struct(size), None) if size == layout.size => Ok(()),
            (Type::Struct(size), None) => Err((
                format!(
                    "`{}` is {} bytes in Rust, and `{}` is {size} bytes on the device (parameter `{}`)",
                    layout.rust_name,
                    layout.size,
                    param.type_name.trim_end_matches('*'),
                    param.name
                ),
                Some(
                    "check the fields' order and padding; a 3-vector takes the room of four"
                        .to_owned(),
                ),
            )),
            _ => Err(misfit()),
        };
        let in_space =
            |spaces: &[AddressSpace]| param.space.is_none_or(|space| spaces.contains(&space));
        let by_value = in_space(&[AddressSpace::Private])
            && !matches!(param.ty, Type::Sampler | Type::Image(_));
        let takes_buffer = in_space(&[AddressSpace::Global, AddressSpace::Constant])
            && !matches!(param.ty, Type::Image(_));
        let converted = |number: Number, scalar: Scalar| {
            let (least, greatest) = scalar.integer_range();
            match number {
                Number::Float(_) if !scalar.is_float() => return Err(misfit()),
                Number::Int(value)
                    if !scalar.is_float() && !(least..=greatest).contains(&value) =>
                {
                    return Err((
                        format!("{value} does not fit in the kernel's `{param}`"),
                        None,
                    ));
                }
                _ => {}
            }
            let mut bytes = vec![0; scalar.size()];
            scalar.store_bits(scalar.encode(number), &mut bytes);
            Ok(Some(bytes))
        };
        match (self.inner(), param.ty) {
            (Self::Literal(number), Type::Builtin(scalar, 1)) if by_value => {
                converted(*number, scalar)
            }
            (Self::Literal(number @ Number::Int(_)), Type::Unknown) if by_value => {
                converted(*number, Scalar::I32)
            }
            (Self::Literal(number), Type::Unknown) if by_value => converted(*number, Scalar::F32),
            (Self::Value(value), Type::Builtin(scalar, 1))
                if by_value && checked && value.layout.pointer_sized && !scalar.is_float() =>
            {
                converted(value.number(0, &value.layout.leaves[0]), scalar)
            }
            (Self::Value(value), _) if by_value => {
                elements_fit(value.layout).map(|()| Some(value.bytes().to_vec()))
            }
            (Self::Memory(memory, _), Type::Image(rank))
                if memory.is_image() && memory.shape.rank == rank =>
            {
                Ok(None)
            }
            (Self::Memory(memory, _), Type::Unknown)
                if memory.is_image() && !param.type_name.ends_with('*') =>
            {
                Ok(None)
            }
            (Self::Memory(memory, _), _) if takes_buffer && !memory.is_image() => {
                elements_fit(memory.layout).map(|()| None)
            }
            (Self::Local(layout, _), _) if in_space(&[AddressSpace::Local]) => {
                elements_fit(layout).map(|()| None)
            }
            (Self::Sampler(_), Type::Sampler | Type::Unknown) => Ok(None),
            (Self::Null, _) if takes_buffer => Ok(None),
            _ => Err(misfit()),
        }
    }
}

impl Param {
    /// The Rust type of one element of this parameter, if it is built in.
    pub(crate) fn rust_element(&self) -> Option<String> {
        match self.ty {
            Type::Builtin(scalar, 1) => Some(scalar.rust_name().to_owned()),
            Type::Builtin(scalar, width) => {
                let (initial, rest) = scalar.opencl_name().split_at(1);
                Some(format!("{}{rest}{width}", initial.to_uppercase()))
            }
            _ => None,
        }
    }

    fn rust_type(&self) -> Option<String> {
        let element = self.rust_element()?;
        Some(match self.address_space() {
            AddressSpace::Private => element,
            AddressSpace::Local => format!("Local<{element}>"),
            _ if self.read_only => format!("&[{element}]"),
            _ => format!("&mut [{element}]"),
        })
    }
}
