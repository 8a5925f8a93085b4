//! The code for a `function` test, which measures an OpenCL C function's accuracy.

use super::expander::{Expander, own};
use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;

impl Expander<'_> {
    pub fn accuracy(&self, name: &Expr, prepare: TokenStream, call: TokenStream) -> TokenStream {
        let Self { test, private, .. } = self;
        let (columns, references, row, none) = (
            own("columns"),
            own("references"),
            own("row"),
            quote!(::core::option::Option::None),
        );
        let operands = test
            .params
            .iter()
            .filter(|param| test.is_operand(param))
            .map(|param| {
                let (label, ty, domain) = (param.label(), &param.ty, self.domain(param));
                quote!((#label, #private::layout_of::<#ty>(), #domain))
            });
        let unbounded = crate::attr::ResultAttr {
            span: test.name.span(),
            bounds: Default::default(),
            stored_as: None,
            spec: None,
        };
        let result = test.result.as_ref().unwrap_or(&unbounded);
        let returns = result.stored_as.as_ref().map_or(
            none.clone(),
            |ty| quote!(::core::option::Option::Some(#private::layout_of::<#ty>())),
        );
        let spec = result.spec.as_ref().map_or(
            none,
            |name| quote!(::core::option::Option::Some(#private::text(&(#name)))),
        );
        let tolerance = result.bounds.tolerance(private);
        quote! {
            #private::Accuracy {
                function: #private::text(&(#name)),
                operands: ::std::vec![#(#operands),*],
                returns: #returns,
                tolerance: #tolerance,
                spec: #spec,
                reference: ::std::boxed::Box::new(move |#columns: &[#private::Array], #references: &mut [f64]| {
                    #prepare
                    for #row in 0..#references.len() {
                        #references[#row] = ::core::convert::Into::<f64>::into(#call);
                    }
                }),
            }
        }
    }
}
