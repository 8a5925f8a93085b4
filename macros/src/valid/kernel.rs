//! Whether a kernel test says what to launch and what to compare.

use crate::ast::Test;
use crate::error::refuse;
use crate::keys::{Against, Reference};
use syn::Result;
use syn::spanned::Spanned;

pub fn results(test: &Test) -> Result<()> {
    let keys = &test.keys;
    let Some(source) = keys.source.as_ref().filter(|_| keys.function.is_none()) else {
        return Ok(());
    };
    if keys.fails.is_empty() && test.params.iter().all(|param| param.attrs.result.is_none()) {
        return refuse(
            source.span(),
            "this test checks nothing; mark the kernel's output `#[result]`, or declare a known failure with `fails(..)`",
        );
    }
    match (&keys.against, test.body) {
        (Some(_), Some(body)) => refuse(
            body,
            "`against` is the reference, so this body would never run; empty it, or remove `against`",
        ),
        (
            Some(Against {
                span,
                reference: Reference::Launch(launch),
            }),
            _,
        ) if launch.kernel.is_none() => refuse(
            *span,
            "name the kernel to compare with: `against = launch(kernel = \"..\")`",
        ),
        (
            Some(Against {
                reference: Reference::Devices | Reference::Snapshot,
                ..
            }),
            _,
        ) => {
            match test
                .params
                .iter()
                .find_map(|param| param.attrs.result.as_ref()?.stored_as.as_ref())
            {
                Some(ty) => refuse(
                    ty.span(),
                    "`stored_as` lets a body compute in a wider type, and this test has no body; declare the buffer with the stored type",
                ),
                None => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

pub fn launches(test: &Test) -> Result<()> {
    let keys = &test.keys;
    if let Some(key) = keys
        .launch
        .keys
        .first()
        .filter(|_| !keys.pipeline.is_empty())
    {
        return refuse(
            key.span(),
            format!("in a pipeline each launch has its own keys; move `{key}` into a `launch(..)`"),
        );
    }
    let unsized_step = keys
        .pipeline
        .iter()
        .find(|step| step.launch.global.is_none())
        .map(|step| step.span);
    let unsized_test = keys
        .all
        .iter()
        .find(|key| *key == "source")
        .filter(|_| keys.launches().iter().any(|launch| launch.global.is_none()));
    match unsized_step.or(unsized_test.map(|key| key.span())) {
        // A test that only expects its build to fail launches nothing.
        Some(span) if keys.fails.is_empty() => refuse(
            span,
            "the number of work-items is not given; add `global = n`, or `global = [w, h]`",
        ),
        _ => Ok(()),
    }
}
