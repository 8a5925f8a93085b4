//! `assert_results_eq!`.

use crate::bounds::Bounds;
use crate::entry::entries;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Expr, Result, Token};

/// Expands `$crate, got, expected, bounds..`, which the runtime's `macro_rules!` passes on.
pub fn assertion(input: ParseStream) -> Result<TokenStream> {
    let runtime: TokenTree = input.parse()?;
    input.parse::<Token![,]>()?;
    let got: Expr = input.parse()?;
    input.parse::<Token![,]>()?;
    let expected: Expr = input.parse()?;
    input.parse::<Token![,]>()?;
    let bounds = Bounds::parse(&entries(input)?)?;

    let private = quote!(#runtime::__private);
    let label = label(&got);
    let tolerance = bounds.tolerance(&private);
    let with = bounds.comparison();
    // Unlike a `let`, a `match` keeps the temporaries of both expressions alive.
    Ok(quote! {
        match (&#got, &#expected) {
            (__got, __expected) => {
                use #private::probes::*;
                #private::Differences::assert(
                    (&#private::Probe(__got)).kt_by(),
                    #label,
                    __got,
                    __expected,
                    #tolerance,
                    #with,
                )
            }
        }
    })
}

/// What a report calls the value: `y` for `y.read()?`.
fn label(value: &Expr) -> String {
    match value {
        Expr::Path(path) => match path.path.segments.last() {
            Some(last) => last.ident.unraw().to_string(),
            None => String::new(),
        },
        Expr::Field(field) => format!("{}.{}", label(&field.base), field.member.to_token_stream()),
        Expr::MethodCall(call) => label(&call.receiver),
        Expr::Try(tried) => label(&tried.expr),
        Expr::Reference(reference) => label(&reference.expr),
        Expr::Index(index) => label(&index.expr),
        Expr::Group(group) => label(&group.expr),
        _ => "result".to_owned(),
    }
}
