//! The function that lists a test's combinations, and what each needs, before anything runs.
//!
//! Each listed parameter is an *axis*, and a *row* picks one value from every axis.

use super::expander::{Expander, own, own_at};
use crate::attr::Origin;
use crate::mention::mention;
use crate::param::Param;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

/// A `let` that gives an early parameter its value in one row.
struct Binding<'a> {
    /// The names that it brings into scope.
    names: &'a [Ident],
    statement: TokenStream,
}

impl Expander<'_> {
    /// The body of `__list`.
    pub fn list(&self) -> TokenStream {
        let mut axes = Vec::new();
        let mut bindings = Vec::new();
        for (position, param) in self.test.params.iter().enumerate() {
            if param.is_listed() {
                let values = own_at("values", position);
                let listed = self.listed(param);
                let value = self.value_in_row(&values, &listed, axes.len());
                bindings.push(Binding::new(param, value));
                axes.push(self.axis(param, &values, &listed));
            } else if let Some(Origin::Init(value)) = param.origin()
                && param.is_early
            {
                bindings.push(Binding::new(param, value));
            }
        }
        let body = with_bindings(&bindings, self.needs());
        let listing = own("listing");
        let row = own("row");
        let sample = self.test.keys.sample.as_ref().map(|count| {
            let count = self.whole(count);
            quote!(#listing.sample(#count)?;)
        });
        quote! {
            #sample
            #(#axes)*
            while let ::core::option::Option::Some(mut #row) = #listing.next_row() {
                #body
                #listing.rows.push(#row);
            }
            ::core::result::Result::Ok(())
        }
    }

    /// Collects the iterator `listed` in the variable `values`, and says how to name each value.
    fn axis(&self, param: &Param, values: &Ident, listed: &TokenStream) -> TokenStream {
        let private = &self.private;
        let Param { pattern, names, .. } = param;
        let listing = own("listing");
        let index = own("index");
        let collect = quote!(let #values = #private::Listing::values(#listed););
        if !param.attrs.row_names.is_empty() {
            let rows = param
                .attrs
                .row_names
                .iter()
                .map(|name| name.unraw().to_string());
            return quote!(#collect #listing.named_axis(&[#(#rows),*])?;);
        }

        let labels = names.iter().map(|name| name.unraw().to_string());
        // The runtime can name a value by its source text if the value cannot be shown.
        let mut written = Vec::new();
        if let Some(Origin::Values(expressions)) = param.origin() {
            for expression in expressions {
                written.push(expression.to_token_stream().to_string());
            }
        }
        quote! {
            #collect
            #listing.axis(&[#(#labels),*], &[#(#written),*], #values.len(), &|#index| {
                let #pattern = &#values[#index];
                ::std::vec![#((&#private::Probe(#names)).kt_show()),*]
            })?;
        }
    }

    /// A clone of the value that the row picks. Without `Clone`, the list is evaluated again.
    fn value_in_row(&self, values: &Ident, listed: &TokenStream, axis: usize) -> TokenStream {
        let private = &self.private;
        let row = own("row");
        quote! {
            (&#private::Probe(&#values[#row.picks[#axis]]))
                .kt_clone()
                .unwrap_or_else(|| #private::pick(#listed, #row.picks[#axis]))
        }
    }
}

impl<'a> Binding<'a> {
    fn new(param: &'a Param, value: impl ToTokens) -> Self {
        let Param {
            pattern, names, ty, ..
        } = param;
        Self {
            names,
            statement: quote!(let #pattern: #ty = #value;),
        }
    }
}

/// Puts before `body` only the bindings that it uses, since each one costs time in every row.
fn with_bindings(bindings: &[Binding], mut body: TokenStream) -> TokenStream {
    // A binding may use earlier ones, so the search works back from the last.
    for Binding { names, statement } in bindings.iter().rev() {
        if mention(&body, names).is_some() {
            body = quote!(#statement #body);
        }
    }
    body
}
