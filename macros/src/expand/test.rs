//! The items that a test expands to.

use super::expander::{Expander, own};
use crate::ast::{Test, attrs_named};
use crate::fallback;
use crate::harness::{self, Harness};
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Generics, ItemFn, parse_quote};

/// Everything that replaces a valid `#[kernel_test]` function.
pub fn test(test: &Test, function: &ItemFn) -> TokenStream {
    let expander = Expander::new(test);
    let private = &expander.private;
    let plain = fallback::plain_function(function);
    let cfgs: Vec<_> = attrs_named(function, "cfg").collect();
    let functions = functions(&expander, &plain.sig.generics);
    let record = expander.record();
    let require_main = harness::require_main();
    let registration = quote! {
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
            #private::inventory::submit! { #record }
            #require_main
        };
    };
    // libtest's function takes the name, so the user's moves into a block.
    let entry = libtest_entry(&expander);
    let for_libtest = [quote!(const _: () = { #plain #registration };), entry];
    let for_main = [quote!(#plain), registration];
    match Harness::of_this_crate() {
        Harness::Libtest => gated(&cfgs, &for_libtest),
        Harness::Own => gated(&cfgs, &for_main),
        // An editor expands macros without rustc's arguments, and runs a test by the name that it
        // sees here. Both harnesses answer to the function's own.
        Harness::Unknown => {
            let in_tests = gated(
                &[&cfgs[..], &[&parse_quote!(#[cfg(test)])]].concat(),
                &for_libtest,
            );
            let elsewhere = gated(
                &[&cfgs[..], &[&parse_quote!(#[cfg(not(test))])]].concat(),
                &for_main,
            );
            quote!(#in_tests #elsewhere)
        }
    }
}

/// The items, each under all of `cfgs`.
fn gated(cfgs: &[&Attribute], items: &[TokenStream]) -> TokenStream {
    items.iter().map(|item| quote!(#(#cfgs)* #item)).collect()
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

/// The function that libtest runs, which runs all of the test's values on all devices.
fn libtest_entry(expander: &Expander) -> TokenStream {
    let Expander {
        test,
        private,
        public,
    } = expander;
    let name = &test.name;
    let function = test.name.unraw().to_string();
    let entry = name.to_string();
    // libtest cannot ignore a test once it has started, so it is told of a `skip` without `on` now.
    let skipped = test.keys.skips.iter().find(|skip| skip.on.is_none());
    let ignore = match (&test.ignore, skipped.map(|skip| &skip.reason)) {
        (Some(reason), _) => quote!(#[ignore = #reason]),
        (None, Some(Some(Expr::Lit(reason)))) => quote!(#[ignore = #reason]),
        (None, Some(_)) => quote!(#[ignore]),
        (None, None) => TokenStream::new(),
    };
    quote! {
        #[::core::prelude::v1::test]
        #ignore
        #[allow(non_snake_case)]
        fn #name() {
            #private::run_under_libtest(#public::__target!(), ::core::module_path!(), #function, #entry);
        }
    }
}
