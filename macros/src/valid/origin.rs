//! Whether a parameter gets a value, and in a way that its type allows.

use crate::ast::Test;
use crate::attr::OriginAttr;
use crate::attr::{Domain, Origin};
use crate::error::refuse;
use crate::param::Param;
use crate::ty::{Category, INTEGERS, is_named};
use syn::Result;
use syn::spanned::Spanned;

/// Whether a parameter gets a value, and in a way that its type allows.
pub fn origin(test: &Test, param: &Param) -> Result<()> {
    let (attrs, memory) = (&param.attrs, param.category.buffer());
    let Some(OriginAttr { span, origin }) = &attrs.origin else {
        let is_given = matches!(
            param.category,
            Category::GlobalId | Category::Device | Category::Platform
        ) || attrs.result.is_some()
            || attrs.scratch.is_some();
        return match memory {
            _ if is_given || (test.is_operand(param) && memory.is_none()) => Ok(()),
            Some(_) => refuse(
                param.pattern.span(),
                "this buffer has no contents; add `#[random(len = ..)]`, `#[init(..)]` or `#[result(len = ..)]`",
            ),
            None if is_named(&param.ty, &["Local"]) => refuse(
                param.pattern.span(),
                "this `Local` has no size; add `#[local(len = ..)]`",
            ),
            None if is_named(&param.ty, &["Device", "Platform"]) => refuse(
                param.ty.span(),
                "take it by reference: `&Device` or `&Platform`",
            ),
            None => refuse(
                param.pattern.span(),
                "this parameter has no value; add `#[values(..)]`, `#[sizes(..)]`, `#[init(..)]` or `#[random]`",
            ),
        };
    };
    let is_integer = is_named(param.stored_type().unwrap_or(&param.ty), &INTEGERS);
    match origin {
        _ if matches!(param.category, Category::GlobalId) => refuse(
            *span,
            "the runner gives `GlobalId` its values; remove this attribute",
        ),
        _ if test.keys.function.is_some()
            && (memory.is_some() || matches!(origin, Origin::Sizes { .. })) =>
        {
            refuse(
                *span,
                "a `function` test takes scalars, and chooses how many",
            )
        }
        Origin::Local if !is_named(&param.ty, &["Local"]) => refuse(
            param.ty.span(),
            "a `#[local]` parameter has the type `Local<T>`",
        ),
        Origin::Sizes { .. }
            if memory.is_some()
                || is_named(&param.ty, &["f32", "f64", "Half"])
                || param.names.len() != 1 =>
        {
            refuse(
                param.ty.span(),
                "`#[sizes]` goes on one integer, such as `n: usize`",
            )
        }
        Origin::Random(Domain::Default) if is_integer && !test.is_operand(param) => refuse(
            *span,
            "random integers have no default range; add `range = a..b`, or `any`",
        ),
        Origin::Random(Domain::Finite) if is_integer => refuse(
            *span,
            "`finite` is for floats; for integers, write `any` or `range = a..b`",
        ),
        Origin::Random(_) if memory.is_none() && is_named(&param.ty, &["Vec"]) => {
            refuse(param.ty.span(), "a buffer is a slice: write `&[T]`")
        }
        Origin::Values(_) | Origin::ValuesIn(_)
            if memory.is_some_and(|memory| memory.1)
                || matches!(param.category, Category::Image { .. })
                || attrs.result.is_some() =>
        {
            refuse(
                *span,
                "listed values are only read; list them in a parameter of their own, and copy that here with `#[init(..)]`",
            )
        }
        _ => Ok(()),
    }
}
