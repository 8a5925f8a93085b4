//! The order in which the rules are checked.

use super::{extent, form, kernel, listing, origin, role, types};
use crate::ast::Test;
use crate::error::Errors;
use crate::param::Param;
use syn::Result;

pub fn check(test: &Test) -> Result<()> {
    let mut errors = Errors::default();
    for param in &test.params {
        errors.keep(check_param(test, param));
    }
    errors.keep(form::check(test));
    errors.keep(types::check(test));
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
