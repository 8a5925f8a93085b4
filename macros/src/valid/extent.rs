//! Whether a parameter has a `len` or `shape` exactly if it needs one.

use crate::attr::{Extent, Origin};
use crate::error::refuse;
use crate::param::Param;
use crate::ty::Category;
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Expr, Result};

pub fn check(param: &Param) -> Result<()> {
    match &param.attrs.extent {
        Some(extent) => check_given(param, extent),
        None => check_omitted(param),
    }
}

fn check_given(param: &Param, extent: &Extent) -> Result<()> {
    let Extent { key, value, attr } = extent;
    if !has_size(param) {
        return refuse(
            key.span(),
            format!("`{key}` is for a buffer; remove it, or make the parameter `&[T]`"),
        );
    }
    if key == "len" && needs_shape(param) {
        return refuse(
            key.span(),
            "an image has a shape: write `shape = [height, width]`",
        );
    }
    if key == "len" && has_contents(param) {
        return refuse(
            key.span(),
            format!("the contents already give the length; remove `len` from `#[{attr}]`"),
        );
    }
    let (most, in_words) = if param.category.is_tensor() {
        (6, "six")
    } else {
        (3, "three")
    };
    if let Expr::Array(list) = value
        && (key == "len" || !(1..=most).contains(&list.elems.len()))
    {
        return refuse(
            list.span(),
            format!("write `len = n`, or `shape = [..]` with up to {in_words} extents"),
        );
    }
    Ok(())
}

fn check_omitted(param: &Param) -> Result<()> {
    if matches!(param.origin(), Some(Origin::File(_) | Origin::Python(_)))
        || param.expected_file().is_some()
    {
        return Ok(());
    }
    let wanted = if needs_shape(param) {
        "`shape = [height, width]`"
    } else if has_size(param) && !has_contents(param) {
        "`len = ..` or `shape = [..]`"
    } else {
        return Ok(());
    };
    let label = param.label();
    refuse(
        place_for_extent(param),
        format!("the size of `{label}` is not given; add {wanted} here"),
    )
}

/// The attribute in which the missing key belongs.
fn place_for_extent(param: &Param) -> Span {
    let attrs = &param.attrs;
    if let Some(origin) = &attrs.origin {
        return origin.span;
    }
    if let Some(result) = &attrs.result {
        return result.span;
    }
    attrs.scratch.unwrap_or(param.ty.span())
}

fn has_size(param: &Param) -> bool {
    param.category.is_buffer() || matches!(param.origin(), Some(Origin::Local))
}

/// A length says too little about an image of two or three dimensions.
fn needs_shape(param: &Param) -> bool {
    matches!(param.category, Category::Image { rank: 2.., .. })
}

/// Whether the user gives the elements, and so their number.
fn has_contents(param: &Param) -> bool {
    param.is_listed() || matches!(param.origin(), Some(Origin::Init(_)))
}
