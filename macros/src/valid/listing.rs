//! Whether all that is evaluated when tests are listed has a value by then.

use crate::ast::Test;
use crate::attr::Origin;
use crate::error::refuse;
use crate::keys::{Keys, Requirement};
use crate::mention::mention;
use crate::param::Param;
use quote::ToTokens;
use std::slice;
use syn::{Expr, Ident, Result};

pub fn check(test: &Test) -> Result<()> {
    for param in &test.params {
        check_listed_values(test, param)?;
    }
    let names: Vec<Ident> = test
        .params
        .iter()
        .flat_map(|param| param.names.clone())
        .collect();
    if let Some(name) = mention(&test.keys.sample, &names) {
        return refuse(
            name.span(),
            "`sample` is one number for the whole function, and cannot name a parameter",
        );
    }
    for value in selecting_values(&test.keys) {
        if let Some(name) = test.late_mention(value) {
            return refuse(
                name.span(),
                format!(
                    "`{name}` has no value yet when tests are selected; only `#[values]` \
                     parameters can be named here"
                ),
            );
        }
    }
    Ok(())
}

fn check_listed_values(test: &Test, param: &Param) -> Result<()> {
    let values = match param.origin() {
        Some(Origin::Values(values)) => values.as_slice(),
        Some(Origin::ValuesIn(list)) => slice::from_ref(list),
        _ => return Ok(()),
    };
    let others = names_of_others(test, param);
    for value in values {
        if !may_bind_names(value)
            && let Some(name) = mention(value, &others)
        {
            return refuse(
                name.span(),
                format!(
                    "listed values cannot name the parameter `{name}`, since tests are listed \
                     before they run; use `#[init(..)]`, or rows of tuples"
                ),
            );
        }
    }
    Ok(())
}

fn names_of_others(test: &Test, param: &Param) -> Vec<Ident> {
    let all = test.params.iter().flat_map(|other| &other.names);
    all.filter(|name| !param.names.contains(name))
        .cloned()
        .collect()
}

/// A closure or a block can have variables of its own, which may well reuse a parameter's name.
fn may_bind_names(value: &Expr) -> bool {
    value.to_token_stream().to_string().contains(['|', '{'])
}

/// The expressions that decide where a test runs and whether it is expected to pass.
fn selecting_values(keys: &Keys) -> Vec<&Expr> {
    let mut values = Vec::new();
    for exemption in keys.skips.iter().chain(&keys.fails) {
        values.extend(&exemption.on);
        values.extend(&exemption.message);
        values.extend(&exemption.reason);
    }
    values.extend(&keys.devices);
    values.extend(&keys.regressions);
    values.extend(&keys.sub_group_size);
    values.extend(keys.requires.iter().filter_map(Requirement::value));
    values
}
