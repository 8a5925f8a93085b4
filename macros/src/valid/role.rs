//! Whether a parameter's type fits what its attributes say that it is for.

use crate::ast::Test;
use crate::attr::Origin;
use crate::error::refuse;
use crate::param::Param;
use crate::ty::Category;
use syn::Result;
use syn::spanned::Spanned;

/// Whether a parameter's type fits what it is for.
pub fn role(test: &Test, param: &Param) -> Result<()> {
    let (attrs, has_source) = (
        &param.attrs,
        test.keys.source.is_some() && test.keys.function.is_none(),
    );
    let local = attrs
        .origin
        .as_ref()
        .filter(|attr| matches!(attr.origin, Origin::Local))
        .map(|attr| attr.span);
    let define = attrs
        .define
        .as_ref()
        .map(|attr| attr.span)
        .filter(|_| test.keys.function.is_none());
    let for_kernels = [
        ("result", attrs.result.as_ref().map(|attr| attr.span)),
        ("scratch", attrs.scratch),
        ("local", local),
        ("define", define),
        ("unchecked", attrs.unchecked),
    ];
    if let Some((name, span)) = for_kernels
        .into_iter()
        .find_map(|(name, span)| Some((name, span?)))
        .filter(|_| !has_source)
    {
        return refuse(
            span,
            format!(
                "`#[{name}]` needs a kernel to apply to; add `source = \"path/to/kernel.cl\"` to `#[kernel_test]`"
            ),
        );
    }
    if let Some(span) = attrs
        .normalized
        .filter(|_| !matches!(param.category, Category::Image { .. }))
    {
        return refuse(
            span,
            "`#[normalized]` goes on an image, such as `&Image2d<Uchar4>`",
        );
    }
    if let Some(define) = attrs.define.as_ref().filter(|_| {
        param.category.buffer().is_some() || param.names.len() != 1 || test.is_operand(param)
    }) {
        return refuse(
            define.span,
            "`#[define]` goes on one number, `bool` or string that has a value of its own",
        );
    }
    if let Some(spec) = attrs
        .result
        .as_ref()
        .and_then(|result| result.spec.as_ref())
    {
        return refuse(
            spec.span(),
            "`spec` bounds a `function = \"..\"` test; here, write `ulp = ..`",
        );
    }
    match (param.category.buffer(), &attrs.result, attrs.scratch) {
        (_, Some(_), Some(span)) => refuse(
            span,
            "a `#[result]` is compared and a `#[scratch]` is not; keep one",
        ),
        (None, Some(_), _) => refuse(
            param.ty.span(),
            "a `#[result]` is a buffer: write `&mut [T]`, with `len = 1` for a single value",
        ),
        (None | Some((_, false)), _, Some(_)) => refuse(
            param.ty.span(),
            "a `#[scratch]` is a buffer that kernels write: write `&mut [T]`",
        ),
        (Some(_), ..) if param.names.len() != 1 => refuse(
            param.pattern.span(),
            "a buffer needs a plain name, which binds it to the kernel's parameter",
        ),
        (Some((_, true)), None, None) if has_source => refuse(
            param.ty.span(),
            "nothing would check this buffer; add `#[result]` to compare it or `#[scratch]` not to, or make it `&[T]` if it is an input",
        ),
        (Some((_, false)), Some(result), _) if test.keys.against.is_none() => {
            match result.bounds.keys.first() {
                Some(key) => refuse(
                    key.span(),
                    format!(
                        "the body asserts on a `&[T]` result itself, so `{key}` would bound nothing; remove it, or compute the result in a `&mut [T]`"
                    ),
                ),
                None => Ok(()),
            }
        }
        (None, ..)
            if matches!(param.category, Category::GlobalId)
                && (!has_source || test.keys.against.is_some()) =>
        {
            refuse(
                param.ty.span(),
                "`GlobalId` runs the body once per work-item, which needs a `source` and a body",
            )
        }
        _ => Ok(()),
    }
}
