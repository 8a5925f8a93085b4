//! Whether `types(..)` matches the function's type parameters.

use crate::ast::Test;
use crate::error::refuse;
use syn::Result;

pub fn types(test: &Test) -> Result<()> {
    if let Some(name) = test
        .keys
        .types
        .iter()
        .map(|list| &list.name)
        .find(|&name| test.type_params.iter().all(|param| param.name != *name))
    {
        return refuse(
            name.span(),
            format!(
                "the function has no type parameter `{name}`; declare it, as in `fn {}<{name}: Real>`",
                test.name
            ),
        );
    }
    match test
        .type_params
        .iter()
        .map(|param| &param.name)
        .find(|&name| {
            test.keys
                .types
                .iter()
                .filter(|choice| choice.name == *name)
                .count()
                != 1
        }) {
        Some(name) => refuse(
            name.span(),
            format!(
                "`{name}` needs one list of types; write `types({name} = [f32, f64])` in `#[kernel_test]`"
            ),
        ),
        None => Ok(()),
    }
}
