//! Whether the keys and parameters belong to this form of test.

use crate::ast::Test;
use crate::error::refuse;
use crate::ty::Category;
use syn::Result;
use syn::spanned::Spanned;

/// Keys that do not belong to this form of test.
pub fn form(test: &Test) -> Result<()> {
    let keys = &test.keys;
    let launching = [
        "kernel",
        "global",
        "local",
        "offset",
        "exact_global",
        "args",
        "launch",
        "against",
    ];
    let holders: Vec<_> = test
        .params
        .iter()
        .filter(|param| matches!(param.category, Category::Device | Category::Platform))
        .collect();
    if keys.function.is_some() {
        if let Some(key) = keys.first_of(&launching) {
            return refuse(
                key.span(),
                format!("a `function` test makes its own launch; remove `{key}`"),
            );
        }
        if !test.returns_value || !test.params.iter().any(|param| test.is_operand(param)) {
            return refuse(
                test.name.span(),
                "a `function` test takes the function's operands and returns the reference, as in `fn exp(x: f32) -> f64`",
            );
        }
        let unfit = |result: &crate::attr::ResultAttr| {
            ["with", "bits", "unordered", "rel_to_max"]
                .iter()
                .find_map(|name| result.bounds.span_of(name))
        };
        if let Some(span) = test.result.as_ref().and_then(unfit) {
            return refuse(
                span,
                "a function's accuracy is bounded by `ulp`, `abs`, `rel` or `spec`",
            );
        }
    } else if let Some(result) = &test.result {
        return refuse(
            result.span,
            "`#[result]` goes on the parameter that the kernel writes; only a `function = \"..\"` test has it on the function",
        );
    } else if keys.source.is_none() {
        if let Some(key) = keys
            .first_of(&launching)
            .or(keys.first_of(&["options", "include"]))
        {
            return refuse(
                key.span(),
                format!("`{key}` needs a kernel to apply to; add `source = \"path/to/kernel.cl\"`"),
            );
        }
        if let Some(key) = keys
            .first_of(&["requires", "devices", "allow"])
            .filter(|_| holders.is_empty())
        {
            return refuse(
                key.span(),
                format!(
                    "`{key}` needs a device to apply to; add a `source`, or a parameter `device: &Device`"
                ),
            );
        }
    }
    match holders[..] {
        [first, ..] if keys.source.is_some() || keys.function.is_some() => refuse(
            first.ty.span(),
            "with a `source` the body is the reference, which runs on the host; remove this parameter, or the `source`",
        ),
        [_, second, ..] => refuse(
            second.ty.span(),
            "a test takes one `&Device` or one `&Platform`; remove this one",
        ),
        _ => Ok(()),
    }
}
