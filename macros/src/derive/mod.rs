//! `#[derive(Element)]` and `#[derive(Results)]`.

mod element;
mod results;

use crate::attr::{Attrs, Domain, Origin};
use crate::bounds::Bounds;
use crate::entry::entries_of;
use crate::runtime;
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Generics, Member, Meta, Result, Type, parse_quote};

pub use element::element;
pub use results::results;

pub struct Field<'a> {
    /// Its name, or its index in a tuple struct.
    pub member: Member,
    /// How a report spells it after the struct: `.name` or `.0`.
    pub path: String,
    pub ty: &'a Type,
    /// The bounds of its `#[result]`, if it has that attribute.
    pub bounds: Option<Bounds>,
    /// The domain of its `#[random]`, if it has that attribute.
    pub domain: Option<Domain>,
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
            domain: random_domain(&field.attrs)?,
        });
    }
    Ok(fields)
}

fn random_domain(attrs: &[Attribute]) -> Result<Option<Domain>> {
    let attrs = Attrs::parse(attrs.iter().filter(|attr| attr.path().is_ident("random")))?;
    if let Some(extent) = attrs.extent {
        return Err(Error::new(
            extent.key.span(),
            "a field has the size of its type; keep only `range`, `finite` or `any`",
        ));
    }
    Ok(attrs.origin.and_then(|attr| match attr.origin {
        Origin::Random(domain) => Some(domain),
        _ => None,
    }))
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

/// A copy of `generics` in which every type parameter must implement the trait `required`.
pub fn requiring(generics: &Generics, required: TokenStream) -> Generics {
    let mut generics = generics.clone();
    for param in generics.type_params_mut() {
        param.bounds.push(parse_quote!(#required));
    }
    generics
}

/// The impls that let `assert_results_eq!` compare the struct.
///
/// `marker` names a type of the runtime that keeps the impls of the two derives apart. `compare`
/// is the body of `Item::compare`, and uses the parameters that are declared here.
pub fn comparable(
    input: &DeriveInput,
    generics: &Generics,
    marker: TokenStream,
    compare: TokenStream,
) -> TokenStream {
    let public = runtime::public();
    let private = runtime::private();
    let name = &input.ident;
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let ty = quote!(#name #type_generics);
    quote! {
        #[automatically_derived]
        impl #impl_generics #public::Results<#private::#marker> for #ty #where_clause {
            #public::__gather_as_item!();
        }

        #[automatically_derived]
        impl #impl_generics #private::MadeOf<#private::#marker, Self> for #ty #where_clause {}

        #[automatically_derived]
        impl #impl_generics #private::Item<#private::#marker> for #ty #where_clause {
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
