//! One parameter of a test.

use crate::attr::{Attrs, Origin};
use crate::ty::{Category, is_named, type_argument};
use syn::ext::IdentExt;
use syn::{Error, Expr, FnArg, Ident, Pat, PatSlice, PatTuple, Result, Type};

/// A parameter, with what its type and its attributes say.
pub struct Param {
    /// The user's pattern without any `mut`, which only the body needs.
    pub pattern: Pat,
    /// Every name that the pattern binds.
    pub names: Vec<Ident>,
    pub ty: Type,
    pub category: Category,
    /// Whether it is an `Option` of an input, whose category is that of the input.
    pub is_optional: bool,
    pub attrs: Attrs,
    /// Whether it has a value already when tests are listed: it is listed, or is an integer that
    /// `#[init]` computes from other early ones. `Test::parse`, which sees them all, sets this.
    pub is_early: bool,
}

impl Param {
    pub fn parse(input: &FnArg) -> Result<Self> {
        let FnArg::Typed(typed) = input else {
            return Err(Error::new_spanned(
                input,
                "a test is a free function; remove `self`",
            ));
        };
        let attrs = Attrs::parse(&typed.attrs)?;
        let mut pattern = (*typed.pat).clone();
        let mut names = Vec::new();
        collect_names(&mut pattern, &mut names)?;
        let categorise = |ty| match Category::of_tensor(ty) {
            Some(tensor) if attrs.describe_a_buffer() => tensor,
            _ => Category::of(ty, attrs.origin.is_some()),
        };
        let inside_option = type_argument(&typed.ty)
            .filter(|_| is_named(&typed.ty, &["Option"]) && attrs.give_contents());
        let optional = inside_option.map(categorise).filter(Category::is_buffer);
        Ok(Self {
            pattern,
            names,
            ty: (*typed.ty).clone(),
            is_optional: optional.is_some(),
            category: optional.unwrap_or_else(|| categorise(&typed.ty)),
            attrs,
            is_early: false,
        })
    }

    /// The name that reports use.
    pub fn label(&self) -> String {
        match self.names.first() {
            Some(name) => name.unraw().to_string(),
            None => "_".to_owned(),
        }
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.attrs.origin.as_ref().map(|attr| &attr.origin)
    }

    /// Whether `#[values]` or `#[values_in]` lists its values, each of which makes a test.
    pub fn is_listed(&self) -> bool {
        matches!(self.origin(), Some(Origin::Values(_) | Origin::ValuesIn(_)))
    }

    /// Whether it is a `&Device` or a `&Platform` that the runner provides.
    pub fn is_device_or_platform(&self) -> bool {
        matches!(self.category, Category::Device | Category::Platform)
    }

    /// The `T` of a `Local<T>`.
    pub fn local_element(&self) -> Option<&Type> {
        if !is_named(&self.ty, &["Local"]) {
            return None;
        }
        type_argument(&self.ty)
    }

    /// The type in `#[result(stored_as = ..)]`.
    pub fn stored_as(&self) -> Option<&Type> {
        self.attrs.result.as_ref()?.stored_as.as_ref()
    }

    /// The path in `#[result(file = ..)]`.
    pub fn expected_file(&self) -> Option<&Expr> {
        self.attrs.result.as_ref()?.file.as_ref()
    }

    /// The name in `#[result(may_alias = ..)]`.
    pub fn may_alias(&self) -> Option<&Expr> {
        self.attrs.result.as_ref()?.may_alias.as_ref()
    }

    /// The element type of a buffer on the device.
    pub fn stored_type(&self) -> Option<&Type> {
        self.stored_as().or(self.category.element())
    }
}

/// Collects the names that `pattern` binds, and takes their `mut` away.
fn collect_names(pattern: &mut Pat, names: &mut Vec<Ident>) -> Result<()> {
    match pattern {
        Pat::Ident(name) => {
            name.mutability = None;
            names.push(name.ident.clone());
        }
        Pat::Tuple(PatTuple { elems, .. }) | Pat::Slice(PatSlice { elems, .. }) => {
            for inner in elems {
                collect_names(inner, names)?;
            }
        }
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
