//! One parameter of a test.

use crate::attr::{Attrs, Origin};
use crate::ty::{Category, is_named, type_argument};
use syn::ext::IdentExt;
use syn::{Error, FnArg, Ident, Pat, Result, Type};

pub struct Param {
    /// Without `mut`.
    pub pattern: Pat,
    /// Every name that the pattern binds.
    pub names: Vec<Ident>,
    pub ty: Type,
    pub category: Category,
    pub attrs: Attrs,
}

impl Param {
    pub fn parse(input: &FnArg) -> Result<Self> {
        let FnArg::Typed(typed) = input else {
            return Err(Error::new_spanned(
                input,
                "a test is a free function; remove `self`",
            ));
        };
        let (attrs, mut pattern, mut names) = (
            Attrs::parse(&typed.attrs)?,
            (*typed.pat).clone(),
            Vec::new(),
        );
        bind(&mut pattern, &mut names)?;
        Ok(Self {
            pattern,
            names,
            category: Category::of(&typed.ty, attrs.origin.is_some()),
            ty: (*typed.ty).clone(),
            attrs,
        })
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.attrs.origin.as_ref().map(|attr| &attr.origin)
    }

    pub fn is_listed(&self) -> bool {
        matches!(self.origin(), Some(Origin::Values(_) | Origin::ValuesIn(_)))
    }

    /// The name that reports use.
    pub fn label(&self) -> String {
        self.names
            .first()
            .map_or("_".to_owned(), |name| name.unraw().to_string())
    }

    /// The `T` of a `Local<T>`.
    pub fn local_element(&self) -> Option<&Type> {
        if !is_named(&self.ty, &["Local"]) {
            return None;
        }
        type_argument(&self.ty)
    }

    /// The element type on the device, for a buffer or an image.
    pub fn stored_type(&self) -> Option<&Type> {
        self.attrs
            .result
            .as_ref()
            .and_then(|result| result.stored_as.as_ref())
            .or(self.category.buffer().map(|memory| memory.0))
    }
}

/// Collects the names that `pattern` binds, and takes their `mut` away.
fn bind(pattern: &mut Pat, names: &mut Vec<Ident>) -> Result<()> {
    match pattern {
        Pat::Ident(name) => {
            name.mutability = None;
            names.push(name.ident.clone());
        }
        Pat::Tuple(tuple) => tuple
            .elems
            .iter_mut()
            .try_for_each(|inner| bind(inner, names))?,
        Pat::Slice(list) => list
            .elems
            .iter_mut()
            .try_for_each(|inner| bind(inner, names))?,
        Pat::Wild(_) => {}
        other => {
            return Err(Error::new_spanned(
                other,
                "a test's parameter is a name, or a tuple of names",
            ));
        }
    }
    Ok(())
}
