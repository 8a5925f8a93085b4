//! Whether a kernel test says what to launch and what to compare.

use crate::ast::{Form, Test};
use crate::error::refuse;
use crate::keys::{Against, Keys, Reference};
use crate::param::Param;
use proc_macro2::Span;
use syn::Result;
use syn::spanned::Spanned;

pub fn check_results(test: &Test) -> Result<()> {
    if test.form != Form::Kernel {
        return Ok(());
    }
    let keys = &test.keys;
    let has_result = test.params.iter().any(|param| param.attrs.result.is_some());
    if !has_result && keys.fails.is_empty() {
        return refuse(
            keys.source.span(),
            "this test checks nothing; mark the kernel's output `#[result]`, or declare a known \
             failure with `fails(..)`",
        );
    }
    if let Some(file) = test.params.iter().find_map(Param::expected_file) {
        return check_expected_files(test, file.span());
    }
    match &keys.against {
        Some(against) => check_against(test, against),
        None => Ok(()),
    }
}

fn check_expected_files(test: &Test, file: Span) -> Result<()> {
    if test.keys.against.is_some() {
        return refuse(
            file,
            "both `against` and this file give the expected result; remove one",
        );
    }
    if let Some(body) = test.body {
        return refuse(
            body,
            "a file holds the expected result, so this body would never run; empty it, or remove \
             `file`",
        );
    }
    for param in &test.params {
        if let Some(result) = &param.attrs.result
            && result.file.is_none()
        {
            return refuse(
                result.span,
                "the body is empty, so nothing gives this result; add `file = \"..\"`, or make it \
                 `#[scratch]`",
            );
        }
    }
    Ok(())
}

fn check_against(test: &Test, against: &Against) -> Result<()> {
    if let Some(body) = test.body {
        return refuse(
            body,
            "`against` is the reference, so this body would never run; empty it, or remove \
             `against`",
        );
    }
    if let Reference::Launch(launch) = &against.reference {
        if launch.kernel.is_none() {
            return refuse(
                against.span,
                "name the kernel to compare with: `against = launch(kernel = \"..\")`",
            );
        }
    } else if !matches!(against.reference, Reference::Python(_))
        && let Some(ty) = test.params.iter().find_map(Param::stored_as)
    {
        return refuse(
            ty.span(),
            "`stored_as` lets a body compute in a wider type, and this test has no body; declare \
             the buffer with the stored type",
        );
    }
    Ok(())
}

pub fn check_launches(keys: &Keys) -> Result<()> {
    if !keys.pipeline.is_empty()
        && let Some(key) = keys.launch.keys.first()
    {
        return refuse(
            key.span(),
            format!("in a pipeline each launch has its own keys; move `{key}` into a `launch(..)`"),
        );
    }
    if let Some(span) = keys
        .launches()
        .iter()
        .find_map(|launch| launch.grid.filter(|_| launch.local.is_none()))
    {
        return refuse(
            span,
            "`grid` counts groups, so it needs their size; add `block = ..`, or count work-items with `global`",
        );
    }
    // A test that expects to fail may fail in its build, and then launches nothing.
    if keys.fails.is_empty()
        && let Some(span) = launch_without_global(keys)
    {
        return refuse(
            span,
            "the number of work-items is not given; add `global = n`, or `global = [w, h]`",
        );
    }
    Ok(())
}

/// Where the first launch that lacks `global` is written. Outside a pipeline, `source` implies it.
fn launch_without_global(keys: &Keys) -> Option<Span> {
    for step in &keys.pipeline {
        if step.launch.global.is_none() {
            return Some(step.span);
        }
    }
    if keys.launches().iter().any(|launch| launch.global.is_none()) {
        return Some(keys.first_of(&["source"])?.span());
    }
    None
}
