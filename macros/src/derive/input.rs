//! What both derives read from a struct.

use crate::bounds::Bounds;
use crate::entry::entries_of;
use proc_macro2::TokenTree;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Member, Meta, Result, Type};

pub struct Field<'a> {
    /// Its name, or its index in a tuple struct.
    pub member: Member,
    /// How a report spells it after the struct: `.name` or `.0`.
    pub path: String,
    pub ty: &'a Type,
    /// The bounds of its `#[result]`, if it has that attribute.
    pub bounds: Option<Bounds>,
}

/// The fields of a struct. `derive` is the trait to name if `input` is not a struct.
pub fn fields<'a>(input: &'a DeriveInput, derive: &str) -> Result<Vec<Field<'a>>> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new(
            input.ident.span(),
            format!("`{derive}` can only be derived for a struct"),
        ));
    };
    let mut fields = Vec::new();
    for (member, field) in data.fields.members().zip(&data.fields) {
        let path = match &member {
            Member::Named(name) => format!(".{}", name.unraw()),
            Member::Unnamed(position) => format!(".{}", position.index),
        };
        fields.push(Field {
            member,
            path,
            ty: &field.ty,
            bounds: result_bounds(&field.attrs)?,
        });
    }
    Ok(fields)
}

fn result_bounds(attrs: &[Attribute]) -> Result<Option<Bounds>> {
    let mut results = attrs.iter().filter(|attr| attr.path().is_ident("result"));
    let Some(first) = results.next() else {
        return Ok(None);
    };
    if let Some(second) = results.next() {
        return Err(Error::new_spanned(
            second,
            "`#[result]` is given twice; merge the two",
        ));
    }
    let bounds = Bounds::parse(&entries_of(first)?)?;
    Ok(Some(bounds))
}

/// Whether a `#[repr(..)]` of the struct lists `name`.
pub fn has_repr(input: &DeriveInput, name: &str) -> bool {
    for attr in &input.attrs {
        if let Meta::List(list) = &attr.meta
            && list.path.is_ident("repr")
        {
            for token in list.tokens.clone() {
                if matches!(token, TokenTree::Ident(word) if word == name) {
                    return true;
                }
            }
        }
    }
    false
}
