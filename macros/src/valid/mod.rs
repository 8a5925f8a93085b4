//! Rejecting what syntax alone shows to be wrong. Each error points at its cause and names the fix.

mod extent;
mod form;
mod kernel;
mod listing;
mod origin;
mod role;

use crate::ast::{Test, TypeParam};
use crate::error::{Errors, refuse};
use crate::keys::TypeList;
use crate::param::Param;
use syn::Result;

pub fn check(test: &Test) -> Result<()> {
    let mut errors = Errors::default();
    for param in &test.params {
        errors.keep(check_param(test, param));
    }
    errors.keep(form::check(test));
    errors.keep(check_types(test));
    errors.keep(listing::check(test));
    errors.finish()?;

    // After a mistake above, these rules would only repeat it from another side.
    let mut errors = Errors::default();
    errors.keep(kernel::check_results(test));
    errors.keep(kernel::check_launches(&test.keys));
    errors.finish()
}

/// Reports only a parameter's first mistake, since each rule assumes that those before it hold.
fn check_param(test: &Test, param: &Param) -> Result<()> {
    role::check(test, param)?;
    origin::check(test, param)?;
    extent::check(param)
}

fn check_types(test: &Test) -> Result<()> {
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
