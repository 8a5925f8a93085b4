//! The function that lists a test's combinations, and what each needs, before anything runs.

use super::expander::{Expander, own};
use crate::attr::Origin;
use crate::mention::mention;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

impl Expander<'_> {
    pub fn list(&self) -> TokenStream {
        let Self { test, private, .. } = self;
        let (listing, row, index) = (own("listing"), own("row"), own("index"));
        let needs = self.needs();
        let (mut axes, mut bindings) = (Vec::new(), Vec::new());
        for (position, param) in test
            .params
            .iter()
            .enumerate()
            .filter(|(_, param)| param.is_early)
        {
            let (pattern, ty, names) = (&param.pattern, &param.ty, &param.names);
            if let Some(Origin::Init(value)) = param.origin() {
                bindings.push((names, quote!(let #pattern: #ty = #value;)));
                continue;
            }
            let (values, listed, axis) = (
                own(&format!("values{position}")),
                self.listed(param),
                axes.len(),
            );
            let labels = names.iter().map(|name| name.unraw().to_string());
            let written = if let Some(Origin::Values(values)) = param.origin() {
                &values[..]
            } else {
                &[]
            };
            let written = written
                .iter()
                .map(|value| value.to_token_stream().to_string());
            axes.push(quote! {
                let #values = #private::Listing::values(#listed);
                #listing.axis(&[#(#labels),*], &[#(#written),*], #values.len(), &|#index| {
                    let #pattern = &#values[#index];
                    ::std::vec![#((&#private::Probe(#names)).kt_show()),*]
                })?;
            });
            let copy = quote!((&#private::Probe(&#values[#row.picks[#axis]])).kt_clone());
            bindings.push((
                names,
                quote!(let #pattern: #ty = #copy.unwrap_or_else(|| #private::pick(#listed, #row.picks[#axis]));),
            ));
        }
        // Only what is named gets bound, working back from the last use.
        let mut body = needs;
        for (names, binding) in bindings.into_iter().rev() {
            if mention(&body, names).is_some() {
                body = quote!(#binding #body);
            }
        }
        quote! {
            #(#axes)*
            while let ::core::option::Option::Some(mut #row) = #listing.next_row() {
                #body
                #listing.rows.push(#row);
            }
            ::core::result::Result::Ok(())
        }
    }
}
