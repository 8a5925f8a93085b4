//! `assert_results_eq!`.

use crate::bounds::Bounds;

use crate::entry::entries;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Expr, Result, Token};

/// `$crate, got, expected, bounds..`
pub fn assertion(input: ParseStream) -> Result<TokenStream> {
    let (runtime, _, got, _, expected, _): (
        TokenTree,
        Token![,],
        Expr,
        Token![,],
        Expr,
        Token![,],
    ) = (
        input.parse()?,
        input.parse()?,
        input.parse()?,
        input.parse()?,
        input.parse()?,
        input.parse()?,
    );
    let (bounds, private) = (
        Bounds::parse(&entries(input)?)?,
        quote!(#runtime::__private),
    );
    let (tolerance, with, name) = (
        bounds.tolerance(&private),
        bounds.comparison(),
        subject(&got),
    );
    Ok(quote! {
        match (&#got, &#expected) {
            (__got, __expected) => {
                use #private::probes::*;
                #private::Differences::assert((&#private::Probe(__got)).kt_by(), #name, __got, __expected, #tolerance, #with)
            }
        }
    })
}

/// What a report calls the value: `y` for `y.read()?`.
fn subject(value: &Expr) -> String {
    match value {
        Expr::Path(path) => path
            .path
            .segments
            .last()
            .map(|last| last.ident.unraw().to_string())
            .unwrap_or_default(),
        Expr::Field(field) => format!(
            "{}.{}",
            subject(&field.base),
            field.member.to_token_stream()
        ),
        Expr::MethodCall(syn::ExprMethodCall {
            receiver: inner, ..
        })
        | Expr::Try(syn::ExprTry { expr: inner, .. })
        | Expr::Reference(syn::ExprReference { expr: inner, .. })
        | Expr::Index(syn::ExprIndex { expr: inner, .. })
        | Expr::Group(syn::ExprGroup { expr: inner, .. }) => subject(inner),
        _ => "result".to_owned(),
    }
}
