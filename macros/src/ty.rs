//! What the spelling of a type says about it. A macro cannot resolve names, so an alias hides it.

use syn::{GenericArgument, PathArguments, Type};

pub const INTEGERS: [&str; 10] = [
    "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "isize", "usize",
];

/// What a parameter's type says about it.
pub enum Category {
    Slice {
        element: Type,
        mutable: bool,
    },
    /// `borrow` is whether the reference is mutable, if it is a reference.
    Image {
        pixel: Type,
        rank: usize,
        borrow: Option<bool>,
    },
    GlobalId,
    Device,
    Platform,
    /// Anything else. A reference to a fixture is made from an owned value.
    Value {
        borrow: Option<bool>,
    },
}

impl Category {
    pub fn of(ty: &Type, has_origin: bool) -> Self {
        let (inner, borrow) = match ty {
            Type::Group(group) => return Self::of(&group.elem, has_origin),
            Type::Reference(reference) => (&*reference.elem, Some(reference.mutability.is_some())),
            owned => (owned, None),
        };
        if let (Type::Slice(slice), Some(mutable)) = (inner, borrow) {
            return Self::Slice {
                element: (*slice.elem).clone(),
                mutable,
            };
        }
        let (name, argument) = last_segment(inner).unwrap_or_default();
        let rank = ["Image1dBuffer", "Image2d", "Image3d"]
            .iter()
            .position(|image| *image == name);
        match (name.as_str(), rank.zip(argument), borrow) {
            (_, Some((rank, pixel)), _) => Self::Image {
                pixel: pixel.clone(),
                rank: rank + 1,
                borrow,
            },
            ("GlobalId", _, None) => Self::GlobalId,
            ("Device", _, Some(false)) if !has_origin => Self::Device,
            ("Platform", _, Some(false)) if !has_origin => Self::Platform,
            _ => Self::Value { borrow },
        }
    }

    /// For a buffer or an image: its element type, and whether the body may write it.
    pub fn buffer(&self) -> Option<(&Type, bool)> {
        match self {
            Self::Slice { element, mutable } => Some((element, *mutable)),
            Self::Image { pixel, borrow, .. } => Some((pixel, *borrow == Some(true))),
            _ => None,
        }
    }
}

pub fn is_named(ty: &Type, names: &[&str]) -> bool {
    last_segment(ty).is_some_and(|(name, _)| names.contains(&name.as_str()))
}

pub fn last_segment(ty: &Type) -> Option<(String, Option<&Type>)> {
    let segment = match ty {
        Type::Path(path) => path.path.segments.last()?,
        Type::Group(group) => return last_segment(&group.elem),
        _ => return None,
    };
    let argument = match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => arguments.args.first(),
        _ => None,
    };
    Some((
        segment.ident.to_string(),
        if let Some(GenericArgument::Type(ty)) = argument {
            Some(ty)
        } else {
            None
        },
    ))
}
