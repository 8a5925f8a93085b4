//! Whether the keys and parameters belong to this form of test.

use crate::ast::{Form, Test};
use crate::attr::Origin;
use crate::error::refuse;
use crate::keys::Reference;
use crate::launch;
use crate::ty::{Category, is_named};
use syn::spanned::Spanned;
use syn::{Ident, Result};

/// The bounds that make no sense when the error of one float is measured.
const UNFIT_FOR_FLOATS: [&str; 5] = ["with", "bits", "rel_to_max", "nmse", "outliers"];

pub fn check(test: &Test) -> Result<()> {
    if test.form == Form::Function {
        check_function(test)?;
    } else if let Some(result) = &test.result {
        return refuse(
            result.span,
            "`#[result]` goes on the parameter that the kernel writes; only a `function = \"..\"` \
             test has it on the function",
        );
    } else if test.form != Form::Kernel {
        check_without_source(test)?;
    }
    check_device_params(test)?;
    check_same_data_everywhere(test)
}

fn check_function(test: &Test) -> Result<()> {
    if let Some(key) = first_key_about_launches(test) {
        return refuse(
            key.span(),
            format!("a `function` test makes its own launch; remove `{key}`"),
        );
    }
    let has_operand = test.params.iter().any(|param| test.is_operand(param));
    if test.return_type.is_none() || !has_operand {
        return refuse(
            test.name.span(),
            "a `function` test takes the function's operands and returns the reference, as in `fn \
             exp(x: f32) -> f64`",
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
    if let Some(span) = result
        .may_alias
        .as_ref()
        .map(Spanned::span)
        .or(result.varying.first().map(|(_, closure)| closure.span()))
    {
        return refuse(
            span,
            "this is for the buffer of a kernel, and a `function` test has none",
        );
    }
    if let Some(span) = result.partial {
        return refuse(
            span,
            "each call of a function has one result; remove `partial`",
        );
    }
    if let Some(span) = result.bounds.span_of("unordered") {
        return refuse(
            span,
            "each call of a function has one result; remove `unordered`",
        );
    }
    let returns_float = test
        .return_type
        .as_ref()
        .is_some_and(|ty| is_named(ty, &["f32", "f64"]));
    for bound in UNFIT_FOR_FLOATS {
        if let Some(span) = result.bounds.span_of(bound).filter(|_| returns_float) {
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
                "`{key}` needs a device to apply to; add a `source`, or a parameter `device: \
                 &Device`"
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
        && matches!(first.category, Category::Platform)
        && matches!(test.form, Form::Kernel | Form::Function)
    {
        return refuse(
            first.ty.span(),
            "a test with a `source` runs on one device at a time; take a `&Device`, or remove the \
             `source`",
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

/// Results can be compared between devices only if each was given the same data.
fn check_same_data_everywhere(test: &Test) -> Result<()> {
    if !matches!(
        test.keys.reference(),
        Some(Reference::Devices | Reference::Snapshot)
    ) {
        return Ok(());
    }
    for param in test.decided_by_device() {
        let is_define =
            param.attrs.define.is_some() && matches!(param.origin(), Some(Origin::Init(_)));
        if !is_define && !matches!(param.origin(), Some(Origin::Local)) {
            return refuse(
                param.pattern.span(),
                "this would differ between devices, and `against` needs the same data on all; \
                 only keys, `#[define]` and `#[local]` may ask the device",
            );
        }
    }
    Ok(())
}

fn first_key_about_launches(test: &Test) -> Option<&Ident> {
    let names = [&launch::KEYS[..], &["launch", "against"]].concat();
    test.keys.first_of(&names)
}
