//! One launch of a kernel as the runtime's `Launch`.

use super::expander::Expander;
use super::expr::{bare, unsuffixed};
use crate::launch::{Arg, Launch};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

impl Expander<'_> {
    /// `sizes` is the launch whose sizes apply where this one gives none.
    pub fn launch(&self, launch: &Launch, sizes: &Launch) -> TokenStream {
        let private = &self.private;
        let dims = |value: Option<&Expr>| {
            value.map(|value| self.dims(value)).map_or(
                quote!(::core::option::Option::None),
                |dims| quote!(::core::option::Option::Some(#private::Dims::dims(#dims))),
            )
        };
        let global = dims(Some(sizes.global.as_ref().unwrap_or(&syn::parse_quote!(1))));
        let (local, offset) = (
            dims(launch.local.as_ref().or(sizes.local.as_ref())),
            dims(launch.offset.as_ref().or(sizes.offset.as_ref())),
        );
        let exact_global = launch.exact_global || sizes.exact_global;
        let kernel = launch.kernel.as_ref().map_or(
            self.test.name.unraw().to_string().to_token_stream(),
            ToTokens::to_token_stream,
        );
        let args = launch.args.as_deref().unwrap_or_default();
        let bounds = args.iter().map(|arg| self.arg_source(arg));
        let (positional, named) = match args.first() {
            Some(Arg { name: None, .. }) => (
                quote!(::core::option::Option::Some(::std::vec![#(#bounds),*])),
                quote!(),
            ),
            _ => {
                let names = args
                    .iter()
                    .flat_map(|arg| &arg.name)
                    .map(syn::Ident::to_string);
                (
                    quote!(::core::option::Option::None),
                    quote!(#((#names, #bounds)),*),
                )
            }
        };
        quote! {
            #private::Launch {
                kernel: #private::text(&(#kernel)),
                geometry: #private::Geometry { global: #global, local: #local, offset: #offset, exact_global: #exact_global },
                positional: #positional,
                named: ::std::vec![#named],
            }
        }
    }

    fn arg_source(&self, Arg { value, .. }: &Arg) -> TokenStream {
        let Self {
            test,
            private,
            public,
        } = self;
        let param_named = |value: &Expr| {
            let Expr::Path(path) = bare(value) else {
                return None;
            };
            let name = path.path.get_ident()?;
            test.params
                .iter()
                .find(|param| param.names.contains(name))
                .map(|param| (name.unraw().to_string(), param))
        };
        let borrowed = if let Expr::Reference(reference) = bare(value) {
            bare(&reference.expr)
        } else {
            bare(value)
        };
        if let Some((name, _)) = param_named(borrowed) {
            return quote!(#private::ArgSource::Param(#name));
        }
        if let Expr::Index(index) = borrowed
            && let Some((name, param)) = param_named(&index.expr)
            && param.category.buffer().is_some()
            && (matches!(bare(&index.index), Expr::Range(_))
                || matches!(bare(value), Expr::Reference(_)))
        {
            let span = self.range(&index.index);
            return quote!(#private::ArgSource::View(#name, #span));
        }
        if unsuffixed(value).is_some() {
            let number = self.number(value);
            return quote!(#private::ArgSource::Value(#private::Argument::Literal(#number)));
        }
        let value = quote_spanned!(value.span()=> &(#value));
        quote!(#private::ArgSource::Value(#public::Arg::argument(#value)))
    }
}
