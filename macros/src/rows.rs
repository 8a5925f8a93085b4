//! The list in `#[values(..)]`, whose rows may have names.

use crate::entry::{comma_separated, has_arguments};
use syn::{Attribute, Error, Expr, Ident, Result};

#[derive(Default)]
pub struct Rows {
    /// There is one for each value, or none at all.
    pub names: Vec<Ident>,
    pub values: Vec<Expr>,
}

impl Rows {
    pub fn parse(attr: &Attribute) -> Result<Self> {
        if !has_arguments(attr) {
            return Err(Error::new_spanned(
                attr,
                "`#[values]` needs at least one value, as in `#[values(1, 2)]`",
            ));
        }
        let mut rows = Self::default();
        let mut first_unnamed = None;
        for row in attr.parse_args_with(comma_separated::<Expr>)? {
            if let Expr::Assign(named) = row {
                rows.add_name(&named.left)?;
                rows.values.push(*named.right);
            } else {
                first_unnamed.get_or_insert(rows.values.len());
                rows.values.push(row);
            }
        }
        if let Some(position) = first_unnamed
            && !rows.names.is_empty()
        {
            return Err(Error::new_spanned(
                &rows.values[position],
                "other rows have names; name this one too, as in `small = 1`",
            ));
        }
        Ok(rows)
    }

    fn add_name(&mut self, written: &Expr) -> Result<()> {
        let name: Ident = syn::parse2(quote::quote!(#written)).map_err(|_| {
            Error::new_spanned(written, "a row's name is one word, as in `small = 1`")
        })?;
        if self.names.contains(&name) {
            return Err(Error::new_spanned(
                name,
                "another row has this name; choose a new one",
            ));
        }
        self.names.push(name);
        Ok(())
    }
}
