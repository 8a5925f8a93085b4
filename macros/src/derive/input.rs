//! What both derives read from a struct.

use crate::bounds::Bounds;
use crate::entry::entries_of;
use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Member, Result, Type};

pub struct Field<'a> {
    pub member: Member,
    /// `.name`.
    pub path: String,
    pub ty: &'a Type,
    /// Present if the field is marked `#[result]`.
    pub bounds: Option<Bounds>,
}

pub fn fields<'a>(input: &'a DeriveInput, derive: &str) -> Result<Vec<Field<'a>>> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new(
            input.ident.span(),
            format!("`{derive}` can only be derived for a struct"),
        ));
    };
    let field = |(member, field): (Member, &'a syn::Field)| {
        let marks: Vec<_> = field
            .attrs
            .iter()
            .filter(|attr| attr.path().is_ident("result"))
            .collect();
        if let Some(second) = marks.get(1) {
            return Err(Error::new_spanned(
                second,
                "`#[result]` is given twice; merge the two",
            ));
        }
        let path = format!(
            ".{}",
            field
                .ident
                .as_ref()
                .map_or(member.to_token_stream().to_string(), |name| name
                    .unraw()
                    .to_string())
        );
        Ok(Field {
            member,
            path,
            ty: &field.ty,
            bounds: marks
                .first()
                .map(|mark| Bounds::parse(&entries_of(mark)?))
                .transpose()?,
        })
    };
    data.fields.members().zip(&data.fields).map(field).collect()
}

pub fn has_repr(input: &DeriveInput, names: &[&str]) -> bool {
    let lists = input
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("repr"))
        .filter_map(|attr| attr.meta.require_list().ok());
    lists.flat_map(|list| list.tokens.clone()).any(
        |token| matches!(token, TokenTree::Ident(word) if names.iter().any(|name| word == name)),
    )
}
