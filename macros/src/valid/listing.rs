//! Whether all that is evaluated when tests are listed has a value by then.

use crate::ast::Test;
use crate::attr::Origin;
use crate::error::refuse;
use crate::keys::Requirement;
use crate::mention::mention;
use syn::Result;

/// Tests are listed, and skipped, before any has run.
pub fn listed_early(test: &Test) -> Result<()> {
    let all: Vec<_> = test.params.iter().flat_map(|param| &param.names).collect();
    for param in &test.params {
        // A closure in the list may well reuse the parameter's own name.
        let others: Vec<_> = all
            .iter()
            .copied()
            .filter(|name| !param.names.contains(name))
            .cloned()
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
    let exemptions = keys
        .skips
        .iter()
        .chain(&keys.fails)
        .flat_map(|exemption| [&exemption.on, &exemption.message, &exemption.reason]);
    let required = keys.requires.iter().filter_map(Requirement::value);
    match exemptions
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
