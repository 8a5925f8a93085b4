//! The items that a test expands to.

use super::expander::{Expander, own};
use crate::ast::{Test, attrs_named};
use crate::{fallback, runtime};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Generics, ItemFn};

pub fn test(test: &Test, function: &ItemFn) -> TokenStream {
    let expander = Expander::new(test);
    let Expander {
        private, public, ..
    } = &expander;
    let plain = fallback::plain_function(function);
    let cfgs: Vec<_> = attrs_named(function, "cfg").collect();
    let functions = functions(&expander, &plain.sig.generics);
    let record = expander.record();
    let guard = harness_guard(test);
    quote! {
        #plain

        #(#cfgs)*
        #[allow(
            unused_variables,
            unused_imports,
            unused_mut,
            unused_parens,
            unreachable_code,
            non_snake_case,
            clippy::all,
            clippy::pedantic,
            clippy::nursery,
        )]
        const _: () = {
            use #private::probes::*;

            #functions

            static __RECORD: #private::TestFunction = #record;
            extern "C" fn __register() {
                #private::register(&__RECORD);
            }
            #public::__before_main!(__register);
        };

        #(#cfgs)*
        #guard
    }
}

/// The two functions that the record points to. They are generic if the test is.
fn functions(expander: &Expander, generics: &Generics) -> TokenStream {
    let Expander {
        test,
        private,
        public,
    } = expander;
    let (generics, _, where_clause) = generics.split_for_impl();
    let listing = own("listing");
    let case = own("case");
    let function = own("function");
    let name = &test.name;
    let type_params = test.type_params.iter().map(|param| &param.name);
    let list = expander.list();
    let evaluate = expander.evaluate();
    quote! {
        fn __list #generics(#listing: &mut #private::Listing) -> #public::Result #where_clause {
            #list
        }

        fn __evaluate #generics(#case: &mut #private::Case<'_>) -> #public::Result #where_clause {
            // The function gets a second name, because a parameter may hide its first.
            let #function = #name::<#(#type_params),*>;
            #evaluate
        }
    }
}

/// The guard's name holds the test's, so that a filter for the test selects the guard too.
fn harness_guard(test: &Test) -> TokenStream {
    let name = test.name.unraw();
    let guard = format_ident!("{}_needs_harness_false", name, span = Span::call_site());
    runtime::harness_guard(&guard)
}
