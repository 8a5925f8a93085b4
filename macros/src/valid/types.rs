//! Whether `types(..)` matches the function's type parameters.

use crate::ast::{Test, TypeParam};
use crate::error::refuse;
use crate::keys::TypeList;
use syn::Result;

pub fn check(test: &Test) -> Result<()> {
    let lists = &test.keys.types;
    for TypeList { name, .. } in lists {
        if !test.type_params.iter().any(|param| param.name == *name) {
            return refuse(
                name.span(),
                format!(
                    "the function has no type parameter `{name}`; declare it, as in `fn \
                     {}<{name}: Real>`",
                    test.name
                ),
            );
        }
    }
    for TypeParam { name, .. } in &test.type_params {
        if lists.iter().filter(|list| list.name == *name).count() != 1 {
            return refuse(
                name.span(),
                format!(
                    "`{name}` needs one list of types; write `types({name} = [f32, f64])` in \
                     `#[kernel_test]`"
                ),
            );
        }
    }
    Ok(())
}
