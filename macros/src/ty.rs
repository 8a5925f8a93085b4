//! What the spelling of a type says about it. A macro cannot resolve names, so it does not see
//! through an alias.

use syn::{GenericArgument, PathArguments, PathSegment, Type};

pub const INTEGERS: [&str; 10] = [
    "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "isize", "usize",
];

/// The sorts of parameter that the macro treats differently. A slice, a tensor or an image is a
/// *buffer*.
pub enum Category {
    /// `&[T]` or `&mut [T]`.
    Slice { element: Type, mutable: bool },
    /// `&Tensor<T>` or `&mut Tensor<T>`, unless that is a type of the user's own.
    Tensor { element: Type, mutable: bool },
    /// `Image1dBuffer<T>`, `Image2d<T>` or `Image3d<T>`, or a reference to one.
    Image {
        pixel: Type,
        /// The number of dimensions.
        rank: usize,
        passed: Passed,
    },
    /// `GlobalId`, which makes the body run once for each work-item.
    GlobalId,
    /// A `&Device` that the runner provides.
    Device,
    /// A `&Platform` that the runner provides.
    Platform,
    /// Anything else: a scalar argument, a `Local<T>`, or a fixture that no kernel takes.
    Value { passed: Passed },
}

/// How the body takes a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Passed {
    /// `T`.
    Owned,
    /// `&T`.
    Shared,
    /// `&mut T`.
    Mutable,
}

impl Category {
    /// `has_origin` is whether an attribute gives the parameter its value. If one does, a `Device`
    /// or a `Platform` is the user's own.
    pub fn of(ty: &Type, has_origin: bool) -> Self {
        match ty {
            Type::Group(group) => Self::of(&group.elem, has_origin),
            Type::Reference(reference) if reference.mutability.is_some() => {
                Self::of_referent(&reference.elem, Passed::Mutable, has_origin)
            }
            Type::Reference(reference) => {
                Self::of_referent(&reference.elem, Passed::Shared, has_origin)
            }
            _ => Self::of_referent(ty, Passed::Owned, has_origin),
        }
    }

    /// `ty` is the parameter's type without its `&` or `&mut`.
    fn of_referent(ty: &Type, passed: Passed, has_origin: bool) -> Self {
        if let Type::Slice(slice) = ty
            && passed != Passed::Owned
        {
            return Self::Slice {
                element: (*slice.elem).clone(),
                mutable: passed == Passed::Mutable,
            };
        }
        if let Some(rank) = image_rank(ty)
            && let Some(pixel) = type_argument(ty)
        {
            let pixel = pixel.clone();
            return Self::Image {
                pixel,
                rank,
                passed,
            };
        }
        match passed {
            Passed::Owned if is_named(ty, &["GlobalId"]) => Self::GlobalId,
            Passed::Shared if !has_origin && is_named(ty, &["Device"]) => Self::Device,
            Passed::Shared if !has_origin && is_named(ty, &["Platform"]) => Self::Platform,
            _ => Self::Value { passed },
        }
    }

    /// The element type of a buffer, as the body sees it.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Self::Slice { element, .. } | Self::Tensor { element, .. } => Some(element),
            Self::Image { pixel, .. } => Some(pixel),
            _ => None,
        }
    }

    pub fn is_buffer(&self) -> bool {
        self.element().is_some()
    }

    /// Whether it is a buffer that the body may write.
    pub fn is_mutable_buffer(&self) -> bool {
        match self {
            Self::Slice { mutable, .. } | Self::Tensor { mutable, .. } => *mutable,
            Self::Image { passed, .. } => *passed == Passed::Mutable,
            _ => false,
        }
    }

    pub fn is_tensor(&self) -> bool {
        matches!(self, Self::Tensor { .. })
    }

    /// The category of a reference to something called `Tensor<T>`.
    pub fn of_tensor(ty: &Type) -> Option<Self> {
        match ty {
            Type::Group(group) => Self::of_tensor(&group.elem),
            Type::Reference(reference) if is_named(&reference.elem, &["Tensor"]) => {
                Some(Self::Tensor {
                    element: type_argument(&reference.elem)?.clone(),
                    mutable: reference.mutability.is_some(),
                })
            }
            _ => None,
        }
    }

    pub fn is_image(&self) -> bool {
        matches!(self, Self::Image { .. })
    }
}

/// Whether `ty` is a path that ends in one of `names`, whatever its generic arguments are.
pub fn is_named(ty: &Type, names: &[&str]) -> bool {
    let Some(segment) = last_segment(ty) else {
        return false;
    };
    names.contains(&segment.ident.to_string().as_str())
}

/// The `T` of `Name<T, ..>`.
pub fn type_argument(ty: &Type) -> Option<&Type> {
    let PathArguments::AngleBracketed(arguments) = &last_segment(ty)?.arguments else {
        return None;
    };
    match arguments.args.first()? {
        GenericArgument::Type(argument) => Some(argument),
        _ => None,
    }
}

fn image_rank(ty: &Type) -> Option<usize> {
    match last_segment(ty)?.ident.to_string().as_str() {
        "Image1dBuffer" => Some(1),
        "Image2d" => Some(2),
        "Image3d" => Some(3),
        _ => None,
    }
}

fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last(),
        // A type that came through a `macro_rules!` is wrapped in an invisible group.
        Type::Group(group) => last_segment(&group.elem),
        _ => None,
    }
}
