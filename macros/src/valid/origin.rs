//! Whether a parameter gets a value, and in a way that its type allows.

use crate::ast::{Form, Test};
use crate::attr::{Domain, Origin, OriginAttr};
use crate::error::refuse;
use crate::param::Param;
use crate::ty::{Category, INTEGERS, is_named};
use proc_macro2::Span;
use syn::Result;
use syn::spanned::Spanned;

pub fn check(test: &Test, param: &Param) -> Result<()> {
    let Some(OriginAttr { span, origin }) = &param.attrs.origin else {
        return check_without_origin(test, param);
    };
    if matches!(param.category, Category::GlobalId) {
        return refuse(
            *span,
            "the runner gives `GlobalId` its values; remove this attribute",
        );
    }
    let is_sizes = matches!(origin, Origin::Sizes { .. });
    if test.form == Form::Function && (param.category.is_buffer() || is_sizes) {
        return refuse(
            *span,
            "a `function` test takes scalars, and chooses how many",
        );
    }
    match origin {
        Origin::Values(_) | Origin::ValuesIn(_) => check_listed(param, *span),
        Origin::Sizes { .. } => check_sizes(param),
        Origin::Init(_) => Ok(()),
        Origin::File(_) | Origin::Python(_) if param.category.is_buffer() => Ok(()),
        Origin::Python(_) => refuse(
            param.ty.span(),
            "`python(..)` fills a buffer: write `&[T]`, a `&Tensor<T>` or an image",
        ),
        Origin::File(_) => refuse(
            param.ty.span(),
            "`#[file]` fills a buffer: write `&[T]`, a `&Tensor<T>` or an image",
        ),
        Origin::Random(domain) => check_random(test, param, domain, *span),
        Origin::Local => check_local(param),
    }
}

fn check_without_origin(test: &Test, param: &Param) -> Result<()> {
    if runner_gives_value(test, param) {
        return Ok(());
    }
    if param.category.is_buffer() {
        return refuse(
            param.pattern.span(),
            "this buffer has no contents; add `#[random(len = ..)]`, `#[init(..)]` or \
             `#[result(len = ..)]`",
        );
    }
    if is_named(&param.ty, &["Local"]) {
        return refuse(
            param.pattern.span(),
            "this `Local` has no size; add `#[local(len = ..)]`",
        );
    }
    if is_named(&param.ty, &["Device", "Platform"]) {
        return refuse(
            param.ty.span(),
            "take it by reference: `&Device` or `&Platform`",
        );
    }
    refuse(
        param.pattern.span(),
        "this parameter has no value; add `#[values(..)]`, `#[sizes(..)]`, `#[init(..)]` or \
         `#[random]`",
    )
}

fn runner_gives_value(test: &Test, param: &Param) -> bool {
    matches!(param.category, Category::GlobalId)
        || param.is_device_or_platform()
        || param.attrs.result.is_some()
        || param.attrs.scratch.is_some()
        || (test.is_operand(param) && !param.category.is_buffer())
}

fn check_listed(param: &Param, span: Span) -> Result<()> {
    let category = &param.category;
    if category.is_mutable_buffer()
        || category.is_image()
        || category.is_tensor()
        || param.attrs.result.is_some()
    {
        return refuse(
            span,
            "listed values are only read; list them in a parameter of their own, and copy that \
             here with `#[init(..)]`",
        );
    }
    Ok(())
}

fn check_sizes(param: &Param) -> Result<()> {
    // Any other name may be an alias of an integer, which rustc will judge.
    let is_float = is_named(&param.ty, &["f32", "f64", "Half", "Bf16"]);
    if param.category.is_buffer() || is_float || param.names.len() != 1 {
        return refuse(
            param.ty.span(),
            "`#[sizes]` goes on one integer, such as `n: usize`",
        );
    }
    Ok(())
}

fn check_random(test: &Test, param: &Param, domain: &Domain, span: Span) -> Result<()> {
    let is_integer = is_named(param.stored_type().unwrap_or(&param.ty), &INTEGERS);
    if is_integer && matches!(domain, Domain::Default) && !test.is_operand(param) {
        return refuse(
            span,
            "random integers have no default range; add `range = a..b`, or `any`",
        );
    }
    if is_integer && matches!(domain, Domain::Finite) {
        return refuse(
            span,
            "`finite` is for floats; for integers, write `any` or `range = a..b`",
        );
    }
    if is_named(&param.ty, &["Vec"]) {
        return refuse(param.ty.span(), "a buffer is a slice: write `&[T]`");
    }
    Ok(())
}

fn check_local(param: &Param) -> Result<()> {
    if !is_named(&param.ty, &["Local"]) {
        return refuse(
            param.ty.span(),
            "a `#[local]` parameter has the type `Local<T>`",
        );
    }
    Ok(())
}
