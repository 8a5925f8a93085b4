//! Whether a parameter's type fits what its attributes say that it is for.

use crate::ast::{Form, Test};
use crate::attr::Origin;
use crate::error::refuse;
use crate::param::Param;
use crate::ty::Category;
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Expr, Result};

pub fn check(test: &Test, param: &Param) -> Result<()> {
    check_kernel_attrs(test, param)?;
    check_normalized(param)?;
    check_layout(param)?;
    check_define(test, param)?;
    check_result(param)?;
    check_scratch(param)?;
    check_optional(param)?;
    check_aliasing(test, param)?;
    if param.category.is_buffer() {
        check_buffer(test, param)
    } else {
        check_global_id(test, param)
    }
}

/// Some attributes only say how a kernel gets a parameter, so other tests have no use for them.
fn check_kernel_attrs(test: &Test, param: &Param) -> Result<()> {
    if test.form == Form::Kernel {
        return Ok(());
    }
    let attrs = &param.attrs;
    if let Some(result) = &attrs.result {
        return refuse_without_kernel("result", result.span);
    }
    if let Some(span) = attrs.scratch {
        return refuse_without_kernel("scratch", span);
    }
    if let Some(attr) = &attrs.origin
        && matches!(attr.origin, Origin::Local)
    {
        return refuse_without_kernel("local", attr.span);
    }
    // A `function` test builds a program too.
    if let Some(define) = &attrs.define
        && test.form != Form::Function
    {
        return refuse_without_kernel("define", define.span);
    }
    if let Some(layout) = &attrs.layout {
        return refuse_without_kernel("layout", layout.span);
    }
    if let Some(span) = attrs.unchecked {
        return refuse_without_kernel("unchecked", span);
    }
    Ok(())
}

fn refuse_without_kernel(attr: &str, span: Span) -> Result<()> {
    refuse(
        span,
        format!(
            "`#[{attr}]` needs a kernel to apply to; add `source = \"path/to/kernel.cl\"` to \
             `#[kernel_test]`"
        ),
    )
}

fn check_normalized(param: &Param) -> Result<()> {
    if let Some(span) = param.attrs.normalized
        && !param.category.is_image()
    {
        return refuse(
            span,
            "`#[normalized]` goes on an image, such as `&Image2d<Uchar4>`",
        );
    }
    Ok(())
}

fn check_layout(param: &Param) -> Result<()> {
    if let Some(layout) = &param.attrs.layout
        && !param.category.is_tensor()
    {
        return refuse(
            layout.span,
            "`#[layout]` goes on a tensor: write `&Tensor<T>`, and `use kernel_test::Tensor;`",
        );
    }
    Ok(())
}

fn check_define(test: &Test, param: &Param) -> Result<()> {
    let Some(define) = &param.attrs.define else {
        return Ok(());
    };
    if param.category.is_buffer() || param.names.len() != 1 || test.is_operand(param) {
        return refuse(
            define.span,
            "`#[define]` goes on one number, `bool` or string that has a value of its own",
        );
    }
    Ok(())
}

fn check_result(param: &Param) -> Result<()> {
    let Some(result) = &param.attrs.result else {
        return Ok(());
    };
    if let Some(spec) = &result.spec {
        return refuse(
            spec.span(),
            "`spec` bounds a `function = \"..\"` test; here, write `ulp = ..`",
        );
    }
    if let Some(span) = param.attrs.scratch {
        return refuse(
            span,
            "a `#[result]` is compared and a `#[scratch]` is not; keep one",
        );
    }
    if !param.category.is_buffer() {
        return refuse(
            param.ty.span(),
            "a `#[result]` is a buffer: write `&mut [T]`, with `len = 1` for a single value",
        );
    }
    Ok(())
}

fn check_optional(param: &Param) -> Result<()> {
    let is_input = !param.category.is_mutable_buffer()
        && !param.category.is_image()
        && param.attrs.result.is_none();
    if param.is_optional && !is_input {
        return refuse(
            param.ty.span(),
            "only an input can be optional: write `Option<&[T]>` or `Option<&Tensor<T>>`",
        );
    }
    Ok(())
}

fn check_aliasing(test: &Test, param: &Param) -> Result<()> {
    let Some(wanted) = param.may_alias() else {
        return Ok(());
    };
    let mut earlier = test
        .params
        .iter()
        .take_while(|other| !std::ptr::eq(*other, param));
    let is_wanted = |other: &&Param| match wanted {
        Expr::Path(wanted) => other.names.iter().any(|name| wanted.path.is_ident(name)),
        _ => false,
    };
    let Some(input) = earlier
        .find(is_wanted)
        .filter(|input| input.category.is_buffer() && input.attrs.result.is_none())
    else {
        return refuse(
            wanted.span(),
            "`may_alias` names an input that is declared before this result",
        );
    };
    if input.category.is_tensor() != param.category.is_tensor()
        || input.category.is_image()
        || param.category.is_image()
    {
        return refuse(
            wanted.span(),
            "only two slices or two tensors can be one buffer",
        );
    }
    Ok(())
}

fn check_scratch(param: &Param) -> Result<()> {
    if param.attrs.scratch.is_some() && !param.category.is_mutable_buffer() {
        return refuse(
            param.ty.span(),
            "a `#[scratch]` is a buffer that kernels write: write `&mut [T]`",
        );
    }
    Ok(())
}

fn check_buffer(test: &Test, param: &Param) -> Result<()> {
    if param.names.len() != 1 {
        return refuse(
            param.pattern.span(),
            "a buffer needs a plain name, which binds it to the kernel's parameter",
        );
    }
    let attrs = &param.attrs;
    let is_output = attrs.result.is_some() || attrs.scratch.is_some();
    if test.form == Form::Kernel && param.category.is_mutable_buffer() && !is_output {
        return refuse(
            param.ty.span(),
            "nothing would check this buffer; add `#[result]` to compare it or `#[scratch]` not \
             to, or make it `&[T]` if it is an input",
        );
    }
    if let Some(result) = &attrs.result
        && test.is_asserted(param)
        && let Some(key) = result.bounds.keys.first()
    {
        return refuse(
            key.span(),
            format!(
                "the body asserts on a `&[T]` result itself, so `{key}` would bound nothing; \
                 remove it, or compute the result in a `&mut [T]`"
            ),
        );
    }
    Ok(())
}

fn check_global_id(test: &Test, param: &Param) -> Result<()> {
    let body_is_reference = test.form == Form::Kernel && test.body_is_reference();
    if matches!(param.category, Category::GlobalId) && !body_is_reference {
        return refuse(
            param.ty.span(),
            "`GlobalId` runs the body once per work-item, which needs a `source` and a body",
        );
    }
    Ok(())
}
