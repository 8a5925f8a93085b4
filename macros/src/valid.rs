//! Rejecting what syntax alone shows to be wrong. Each error points at its cause and names the fix.

use crate::ast::Test;
use crate::attr::{Domain, Origin};
use crate::entry::Value;
use crate::error::{refuse, together};
use crate::keys::Against;
use crate::mention::mention;
use crate::param::Param;
use crate::ty::{INTEGERS, Shape, is_named};
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Error, Result};

pub fn check(test: &Test) -> Result<()> {
    let per_param = test.params.iter().map(|param| {
        role(test, param)
            .and_then(|()| origin(test, param))
            .and_then(|()| extent(param))
    });
    let errors: Vec<Error> = per_param
        .chain([form(test), types(test), listed_early(test)])
        .filter_map(Result::err)
        .collect();
    together(errors)?;
    // These would only repeat, from another side, a mistake found above.
    together(
        [results(test), launches(test)]
            .into_iter()
            .filter_map(Result::err)
            .collect(),
    )
}

/// Keys that do not belong to this form of test.
fn form(test: &Test) -> Result<()> {
    let keys = &test.keys;
    let first_of = |names: &[&str]| {
        keys.all
            .iter()
            .find(|key| names.iter().any(|name| key == name))
    };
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
        .filter(|param| matches!(param.shape, Shape::Device | Shape::Platform))
        .collect();
    if keys.function.is_some() {
        if let Some(key) = first_of(&launching) {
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
        let unfit = |(_, result): &(Span, crate::attr::ResultAttr)| {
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
    } else if let Some((span, _)) = &test.result {
        return refuse(
            *span,
            "`#[result]` goes on the parameter that the kernel writes; only a `function = \"..\"` test has it on the function",
        );
    } else if keys.source.is_none() {
        if let Some(key) = first_of(&launching).or(first_of(&["options", "include"])) {
            return refuse(
                key.span(),
                format!("`{key}` needs a kernel to apply to; add `source = \"path/to/kernel.cl\"`"),
            );
        }
        if let Some(key) =
            first_of(&["requires", "devices", "allow"]).filter(|_| holders.is_empty())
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

/// Whether a parameter's type fits what it is for.
fn role(test: &Test, param: &Param) -> Result<()> {
    let (attrs, has_source) = (
        &param.attrs,
        test.keys.source.is_some() && test.keys.function.is_none(),
    );
    let local = attrs
        .origin
        .as_ref()
        .filter(|(_, origin)| matches!(origin, Origin::Local))
        .map(|(span, _)| *span);
    let define = attrs
        .define
        .as_ref()
        .map(|(span, _)| *span)
        .filter(|_| test.keys.function.is_none());
    let for_kernels = [
        ("result", attrs.result.as_ref().map(|(span, _)| *span)),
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
        .filter(|_| !matches!(param.shape, Shape::Image { .. }))
    {
        return refuse(
            span,
            "`#[normalized]` goes on an image, such as `&Image2d<Uchar4>`",
        );
    }
    if let Some((span, _)) = attrs.define.as_ref().filter(|_| {
        param.shape.memory().is_some() || param.names.len() != 1 || test.is_operand(param)
    }) {
        return refuse(
            *span,
            "`#[define]` goes on one number, `bool` or string that has a value of its own",
        );
    }
    if let Some(spec) = attrs
        .result
        .as_ref()
        .and_then(|(_, result)| result.spec.as_ref())
    {
        return refuse(
            spec.span(),
            "`spec` bounds a `function = \"..\"` test; here, write `ulp = ..`",
        );
    }
    match (param.shape.memory(), &attrs.result, attrs.scratch) {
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
        (Some((_, false)), Some((_, result)), _) if test.keys.against.is_none() => {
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
            if matches!(param.shape, Shape::GlobalId)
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

/// Whether a parameter gets a value, and in a way that its type allows.
fn origin(test: &Test, param: &Param) -> Result<()> {
    let (attrs, memory) = (&param.attrs, param.shape.memory());
    let Some((span, origin)) = &attrs.origin else {
        let is_given = matches!(
            param.shape,
            Shape::GlobalId | Shape::Device | Shape::Platform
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
        _ if matches!(param.shape, Shape::GlobalId) => refuse(
            *span,
            "the runner gives `GlobalId` its values; remove this attribute",
        ),
        _ if test.keys.function.is_some()
            && (memory.is_some() || matches!(origin, Origin::Sizes(..))) =>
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
        Origin::Sizes(..)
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
                || matches!(param.shape, Shape::Image { .. })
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

/// Whether a parameter has a size exactly if it needs one.
fn extent(param: &Param) -> Result<()> {
    let attrs = &param.attrs;
    let is_sized = param.shape.memory().is_some() || matches!(param.origin(), Some(Origin::Local));
    let is_image = matches!(param.shape, Shape::Image { rank: 2.., .. });
    let has_contents = matches!(
        param.origin(),
        Some(Origin::Init(_) | Origin::Values(_) | Origin::ValuesIn(_))
    );
    match &attrs.extent {
        Some((key, ..)) if !is_sized => refuse(
            key.span(),
            format!("`{key}` is for a buffer; remove it, or make the parameter `&[T]`"),
        ),
        Some((key, ..)) if key == "len" && is_image => refuse(
            key.span(),
            "an image has a shape: write `shape = [height, width]`",
        ),
        Some((key, _, holder)) if key == "len" && has_contents => refuse(
            key.span(),
            format!("the contents already give the length; remove `len` from `#[{holder}]`"),
        ),
        Some((key, syn::Expr::Array(list), _))
            if key == "len" || !(1..=3).contains(&list.elems.len()) =>
        {
            refuse(
                list.span(),
                "write `len = n`, or `shape = [..]` with up to three extents",
            )
        }
        None if is_sized && (is_image || !has_contents) => {
            let span = attrs
                .origin
                .as_ref()
                .map(|origin| origin.0)
                .or(attrs.result.as_ref().map(|result| result.0))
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

fn types(test: &Test) -> Result<()> {
    if let Some((name, _)) = test
        .keys
        .types
        .iter()
        .find(|(name, _)| test.type_params.iter().all(|param| param.0 != *name))
    {
        return refuse(
            name.span(),
            format!(
                "the function has no type parameter `{name}`; declare it, as in `fn {}<{name}: Real>`",
                test.name
            ),
        );
    }
    match test.type_params.iter().find(|(name, _)| {
        test.keys
            .types
            .iter()
            .filter(|choice| choice.0 == *name)
            .count()
            != 1
    }) {
        Some((name, _)) => refuse(
            name.span(),
            format!(
                "`{name}` needs one list of types; write `types({name} = [f32, f64])` in `#[kernel_test]`"
            ),
        ),
        None => Ok(()),
    }
}

/// Tests are listed, and skipped, before any has run.
fn listed_early(test: &Test) -> Result<()> {
    let all: Vec<_> = test.params.iter().flat_map(|param| &param.names).collect();
    for param in &test.params {
        // A closure in the list may well reuse the parameter's own name.
        let others: Vec<_> = all
            .iter()
            .copied()
            .filter(|name| !param.names.contains(name))
            .collect();
        let is_simple =
            |value: &&syn::Expr| !quote::quote!(#value).to_string().contains(['|', '{']);
        let named = match param.origin() {
            Some(Origin::Values(values)) => values
                .iter()
                .filter(is_simple)
                .find_map(|value| mention(value, &others)),
            Some(Origin::ValuesIn(points)) => Some(points)
                .filter(is_simple)
                .and_then(|points| mention(points, &others)),
            _ => None,
        };
        if let Some(name) = named {
            return refuse(
                name.span(),
                format!(
                    "listed values cannot name the parameter `{name}`, since tests are listed before they run; use `#[init(..)]`, or rows of tuples"
                ),
            );
        }
    }
    let keys = &test.keys;
    let notes = keys
        .skips
        .iter()
        .chain(&keys.fails)
        .flat_map(|note| [&note.on, &note.message, &note.reason]);
    let required = keys.requires.iter().filter_map(|entry| {
        if let Value::Expr(value) = &entry.value {
            Some(value)
        } else {
            None
        }
    });
    match notes
        .chain([&keys.devices])
        .flatten()
        .chain(required)
        .find_map(|value| test.late_mention(value))
    {
        Some(name) => refuse(
            name.span(),
            format!(
                "`{name}` has no value yet when tests are selected; only `#[values]` parameters can be named here"
            ),
        ),
        None => Ok(()),
    }
}

fn results(test: &Test) -> Result<()> {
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
        (Some((span, Against::Launch(launch))), _) if launch.kernel.is_none() => refuse(
            *span,
            "name the kernel to compare with: `against = launch(kernel = \"..\")`",
        ),
        (Some((_, Against::Devices | Against::Snapshot)), _) => {
            match test
                .params
                .iter()
                .find_map(|param| param.attrs.result.as_ref()?.1.stored_as.as_ref())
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

fn launches(test: &Test) -> Result<()> {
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
        .find(|(_, launch)| launch.global.is_none())
        .map(|(span, _)| *span);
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
