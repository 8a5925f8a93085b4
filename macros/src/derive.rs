//! `#[derive(Element)]`, `#[derive(Results)]` and `assert_results_eq!`.

use crate::bounds::Bounds;
use crate::entry::{entries, entries_of};
use crate::runtime;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Expr, Generics, Ident, Member, Result, Token, Type};

struct Field<'a> {
    member: Member,
    /// `.name`.
    path: String,
    ty: &'a Type,
    /// Present if the field is marked `#[result]`.
    bounds: Option<Bounds>,
}

fn fields<'a>(input: &'a DeriveInput, derive: &str) -> Result<Vec<Field<'a>>> {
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

fn has_repr(input: &DeriveInput, names: &[&str]) -> bool {
    let lists = input
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("repr"))
        .filter_map(|attr| attr.meta.require_list().ok());
    lists.flat_map(|list| list.tokens.clone()).any(
        |token| matches!(token, TokenTree::Ident(word) if names.iter().any(|name| word == name)),
    )
}

fn bounded(generics: &Generics, bound: TokenStream) -> Generics {
    let mut generics = generics.clone();
    generics
        .type_params_mut()
        .for_each(|param| param.bounds.push(syn::parse_quote!(#bound)));
    generics
}

/// The impls that make a struct an item of `assert_results_eq!`, under the marker `by`.
fn comparable(
    input: &DeriveInput,
    generics: &Generics,
    by: TokenStream,
    compare: TokenStream,
) -> TokenStream {
    let (public, private, name) = (runtime::public(), runtime::private(), &input.ident);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #impl_generics #public::Results<#private::#by> for #name #type_generics #where_clause {
            #public::__gather_as_item!();
        }

        #[automatically_derived]
        impl #impl_generics #private::MadeOf<#private::#by, Self> for #name #type_generics #where_clause {}

        #[automatically_derived]
        impl #impl_generics #private::Item<#private::#by> for #name #type_generics #where_clause {
            fn compare(
                __pairs: (&[&Self], &[&Self]),
                __path: &dyn ::core::ops::Fn(usize) -> ::std::string::String,
                __bounds: #private::Tolerance,
                __with: #private::With<'_, Self>,
                __found: &mut #private::Differences,
            ) {
                #compare
            }
        }
    }
}

pub fn element(input: &DeriveInput) -> Result<TokenStream> {
    let (public, private, name) = (runtime::public(), runtime::private(), &input.ident);
    let fields = fields(input, "Element")?;
    if !has_repr(input, &["C", "transparent"]) {
        return Err(Error::new(
            name.span(),
            "Rust may reorder these fields; add `#[repr(C)]`, or `#[repr(C, packed)]`",
        ));
    }
    if fields.is_empty() {
        return Err(Error::new(
            name.span(),
            "an `Element` needs at least one field",
        ));
    }
    let any_marked = fields.iter().any(|field| field.bounds.is_some());
    let mut described = Vec::new();
    for Field {
        member,
        path,
        ty,
        bounds,
    } in &fields
    {
        let mut layout = quote_spanned!(ty.span()=> <#ty as #public::Element>::describe());
        match bounds {
            None if any_marked => layout.extend(quote!(.uncompared())),
            Some(bounds) if !bounds.keys.is_empty() => {
                if let Some(span) = bounds.span_of("unordered") {
                    return Err(Error::new(
                        span,
                        "`unordered` applies to a whole buffer; put it on the test's `#[result]`",
                    ));
                }
                let tolerance = bounds.tolerance(&private);
                layout.extend(quote!(.bounded(#tolerance)));
                layout.extend(bounds.with.iter().map(|with| quote!(.judged::<#ty>(#with))));
            }
            _ => {}
        }
        described.push(quote!(.field(#path, ::core::mem::offset_of!(Self, #member), #layout)));
    }
    let generics = bounded(&input.generics, quote!(#public::Element));
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let comparable = comparable(
        input,
        &generics,
        quote!(ByLayout),
        quote!(__found.elements(__pairs, __path, __bounds, __with);),
    );
    let label = name.to_string();
    Ok(quote! {
        // SAFETY: every field is an `Element`, at the offset that the compiler reports.
        #[automatically_derived]
        unsafe impl #impl_generics #public::Element for #name #type_generics #where_clause {
            fn describe() -> #private::Layout {
                #private::Layout::composite(#label, ::core::mem::size_of::<Self>(), ::core::mem::align_of::<Self>()) #(#described)*
            }
        }

        #comparable
    })
}

fn with(bounds: &Bounds) -> TokenStream {
    bounds.with.as_ref().map_or(
        quote!(::core::option::Option::None),
        |with| quote!(::core::option::Option::Some(&#with)),
    )
}

pub fn results(input: &DeriveInput) -> Result<TokenStream> {
    let (public, private) = (runtime::public(), runtime::private());
    let is_packed = has_repr(input, &["packed"]);
    let visit = |field: &Field| {
        let (
            Field {
                member, path, ty, ..
            },
            bounds,
        ) = (field, field.bounds.as_ref()?);
        let (tolerance, with) = (
            if bounds.keys.is_empty() {
                quote!(__bounds)
            } else {
                bounds.tolerance(&private)
            },
            with(bounds),
        );
        // A packed struct's fields cannot be borrowed, only copied.
        let [got, expected] = [quote!(__got), quote!(__expected)].map(|side| {
            if is_packed {
                quote!(&{ #side.#member })
            } else {
                quote!(&#side.#member)
            }
        });
        let visit = Ident::new("visit", ty.span());
        Some(
            quote!(__found.#visit((&#private::Probe(#got)).kt_by(), &::std::format!("{}{}", __path, #path), #got, #expected, #tolerance, #with);),
        )
    };
    let visits: Vec<_> = fields(input, "Results")?.iter().filter_map(visit).collect();
    if visits.is_empty() {
        return Err(Error::new(
            input.ident.span(),
            "nothing of this struct would be compared; mark at least one field `#[result]`",
        ));
    }
    let compare = quote! {
        use #private::probes::*;
        __found.each(__pairs, __path, __bounds, __with, |__found, __path, __got, __expected, __bounds| { #(#visits)* });
    };
    Ok(comparable(
        input,
        &bounded(&input.generics, quote!(#public::Results)),
        quote!(ByFields),
        compare,
    ))
}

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
    let (tolerance, with, name) = (bounds.tolerance(&private), with(&bounds), subject(&got));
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
