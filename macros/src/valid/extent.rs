//! Whether a parameter has a `len` or `shape` exactly if it needs one.

use crate::attr::Extent;
use crate::attr::Origin;
use crate::error::refuse;
use crate::param::Param;
use crate::ty::Category;
use syn::Result;
use syn::spanned::Spanned;

/// Whether a parameter has a size exactly if it needs one.
pub fn extent(param: &Param) -> Result<()> {
    let attrs = &param.attrs;
    let is_sized =
        param.category.buffer().is_some() || matches!(param.origin(), Some(Origin::Local));
    let is_image = matches!(param.category, Category::Image { rank: 2.., .. });
    let has_contents = matches!(
        param.origin(),
        Some(Origin::Init(_) | Origin::Values(_) | Origin::ValuesIn(_))
    );
    match &attrs.extent {
        Some(Extent { key, .. }) if !is_sized => refuse(
            key.span(),
            format!("`{key}` is for a buffer; remove it, or make the parameter `&[T]`"),
        ),
        Some(Extent { key, .. }) if key == "len" && is_image => refuse(
            key.span(),
            "an image has a shape: write `shape = [height, width]`",
        ),
        Some(Extent {
            key, attr: holder, ..
        }) if key == "len" && has_contents => refuse(
            key.span(),
            format!("the contents already give the length; remove `len` from `#[{holder}]`"),
        ),
        Some(Extent {
            key,
            value: syn::Expr::Array(list),
            ..
        }) if key == "len" || !(1..=3).contains(&list.elems.len()) => refuse(
            list.span(),
            "write `len = n`, or `shape = [..]` with up to three extents",
        ),
        None if is_sized && (is_image || !has_contents) => {
            let span = attrs
                .origin
                .as_ref()
                .map(|origin| origin.span)
                .or(attrs.result.as_ref().map(|result| result.span))
                .or(attrs.scratch);
            let wanted = if is_image {
                "`shape = [height, width]`"
            } else {
                "`len = ..` or `shape = [..]`"
            };
            refuse(
                span.unwrap_or(param.ty.span()),
                format!(
                    "the size of `{}` is not given; add {wanted} here",
                    param.label()
                ),
            )
        }
        _ => Ok(()),
    }
}
