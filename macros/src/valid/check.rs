//! The order in which the rules are checked.

use super::{
    extent::extent,
    form::form,
    kernel::{launches, results},
    listing::listed_early,
    origin::origin,
    role::role,
    types::types,
};
use crate::ast::Test;
use crate::error::together;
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
