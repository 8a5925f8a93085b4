//! The items that a test expands to.

use super::expander::{Expander, own};
use crate::ast::Test;
use crate::{fallback, runtime};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ItemFn;
use syn::ext::IdentExt;

pub fn test(test: &Test, function: &ItemFn) -> TokenStream {
    let expander = Expander {
        test,
        private: runtime::private(),
        public: runtime::public(),
    };
    let Expander {
        private, public, ..
    } = &expander;
    let plain = fallback::plain_function(function);
    let (generics, _, where_clause) = plain.sig.generics.split_for_impl();
    let (listing, case) = (own("listing"), own("case"));
    let (list, evaluate, record) = (expander.list(), expander.evaluate(), expander.record());
    let conditions: Vec<_> = function
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("cfg"))
        .collect();
    // It holds the test's name, so that a filter for that finds it too.
    let guard = runtime::harness_guard(&format_ident!(
        "{}_needs_harness_false",
        test.name.unraw(),
        span = Span::call_site()
    ));
    let name = &test.name;
    let (function, turbofish) = (
        own("function"),
        test.type_params.iter().map(|param| &param.name),
    );
    quote! {
        #plain

        #(#conditions)*
        #[allow(unused_variables, unused_imports, unused_mut, unused_parens, unreachable_code, non_snake_case, clippy::all, clippy::pedantic, clippy::nursery)]
        const _: () = {
            use #private::probes::*;

            fn __list #generics(#listing: &mut #private::Listing) -> #public::Result #where_clause {
                #list
            }

            fn __evaluate #generics(#case: &mut #private::Case<'_>) -> #public::Result #where_clause {
                // A parameter may have the function's own name.
                let #function = #name::<#(#turbofish),*>;
                #evaluate
            }

            #private::inventory::submit! { #record }
        };

        #(#conditions)*
        #guard
    }
}
