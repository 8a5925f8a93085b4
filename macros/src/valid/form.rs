//! Whether the keys and parameters belong to this form of test.

use crate::ast::{Form, Test};
use crate::error::refuse;
use crate::launch;
use syn::spanned::Spanned;
use syn::{Ident, Result};

/// The bounds that make no sense for a function's single result.
const UNFIT_FOR_FUNCTIONS: [&str; 4] = ["with", "bits", "unordered", "rel_to_max"];

pub fn check(test: &Test) -> Result<()> {
    if test.form == Form::Function {
        check_function(test)?;
    } else if let Some(result) = &test.result {
        return refuse(
            result.span,
            "`#[result]` goes on the parameter that the kernel writes; \
             only a `function = \"..\"` test has it on the function",
        );
    } else if test.form != Form::Kernel {
        check_without_source(test)?;
    }
    check_device_params(test)
}

fn check_function(test: &Test) -> Result<()> {
    if let Some(key) = first_key_about_launches(test) {
        return refuse(
            key.span(),
            format!("a `function` test makes its own launch; remove `{key}`"),
        );
    }
    let has_operand = test.params.iter().any(|param| test.is_operand(param));
    if !test.returns_value || !has_operand {
        return refuse(
            test.name.span(),
            "a `function` test takes the function's operands and returns the reference, \
             as in `fn exp(x: f32) -> f64`",
        );
    }
    let Some(result) = &test.result else {
        return Ok(());
    };
    if let Some(file) = &result.file {
        return refuse(
            file.span(),
            "the body of a `function` test is its reference; remove `file`",
        );
    }
    for bound in UNFIT_FOR_FUNCTIONS {
        if let Some(span) = result.bounds.span_of(bound) {
            return refuse(
                span,
                "a function's accuracy is bounded by `ulp`, `abs`, `rel` or `spec`",
            );
        }
    }
    Ok(())
}

fn check_without_source(test: &Test) -> Result<()> {
    let key_about_builds = test.keys.first_of(&["options", "include"]);
    if let Some(key) = first_key_about_launches(test).or(key_about_builds) {
        return refuse(
            key.span(),
            format!("`{key}` needs a kernel to apply to; add `source = \"path/to/kernel.cl\"`"),
        );
    }
    if test.form == Form::Host
        && let Some(key) = test.keys.first_of(&["requires", "devices", "allow"])
    {
        return refuse(
            key.span(),
            format!(
                "`{key}` needs a device to apply to; \
                 add a `source`, or a parameter `device: &Device`"
            ),
        );
    }
    Ok(())
}

fn check_device_params(test: &Test) -> Result<()> {
    let mut devices = test
        .params
        .iter()
        .filter(|param| param.is_device_or_platform());
    if let Some(first) = devices.next()
        && matches!(test.form, Form::Kernel | Form::Function)
    {
        return refuse(
            first.ty.span(),
            "with a `source` the body is the reference, which runs on the host; \
             remove this parameter, or the `source`",
        );
    }
    if let Some(second) = devices.next() {
        return refuse(
            second.ty.span(),
            "a test takes one `&Device` or one `&Platform`; remove this one",
        );
    }
    Ok(())
}

fn first_key_about_launches(test: &Test) -> Option<&Ident> {
    let names = [&launch::KEYS[..], &["launch", "against"]].concat();
    test.keys.first_of(&names)
}
