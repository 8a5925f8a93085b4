//! The code for a `function` test, which checks one function of the kernel's language.
//!
//! The runner makes a table with a column for each operand, and the body is called for each row.

use super::expander::{Expander, ParamCode, own, own_at};
use crate::bounds::Bounds;
use crate::param::Param;
use crate::tokens::option;
use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;

impl Expander<'_> {
    /// The code that reads an operand from its column, inside the closure that `accuracy` emits.
    pub fn operand(&self, position: usize, param: &Param) -> ParamCode {
        let test = self.test;
        let columns = own("columns");
        let column = own_at("column", position);
        let row = own("row");
        let ty = &param.ty;
        let earlier = test.params[..position].iter();
        let index = earlier.filter(|param| test.is_operand(param)).count();
        ParamCode {
            prepare: quote!(let #column = #columns[#index].as_slice::<#ty>();),
            argument: quote!(#column[#row]),
            ..ParamCode::default()
        }
    }

    /// Adds the function `name` and its bounds to the plan. `prepare` runs once for each table, and
    /// `call` gives the reference for one row.
    pub fn accuracy(&self, name: &Expr, prepare: TokenStream, call: TokenStream) -> TokenStream {
        let Self { test, private, .. } = self;
        let function = self.text(name);
        let operands = self.operands();
        let result = test.result.as_ref();
        let stored_as = result.and_then(|result| result.stored_as.as_ref());
        let returns = option(stored_as.map(|ty| self.layout_of(ty)));
        let tolerance = match result {
            Some(result) => result.bounds.tolerance(private),
            None => Bounds::default().tolerance(private),
        };
        let spec = result.and_then(|result| result.spec.as_ref());
        let spec = option(spec.map(|name| self.text(name)));
        let [plan, convert, columns, row] = ["plan", "convert", "columns", "row"].map(own);
        let rule = match result.and_then(|result| result.bounds.with.as_ref()) {
            Some(with) => {
                let returned = &test.return_type;
                quote!(#plan.compare_with::<#returned>(0, #tolerance, #with);)
            }
            None => quote!(#plan.compare(0, #tolerance);),
        };
        let reference = self.reference_closure(&prepare, &call);
        quote! {
            #rule
            let #convert = (&&&#private::returned_by(|#columns, #row| { #prepare #call })).kt_conversion();
            #plan.accuracy = ::core::option::Option::Some(#private::Accuracy {
                function: #function,
                operands: ::std::vec![#(#operands),*],
                returns: #returns,
                computes: #private::layout_after(#convert),
                tolerance: #tolerance,
                spec: #spec,
                reference: #reference,
            });
        }
    }

    /// The name, the layout and the domain of each operand.
    fn operands(&self) -> Vec<TokenStream> {
        let mut operands = Vec::new();
        for param in &self.test.params {
            if self.test.is_operand(param) {
                let label = param.label();
                let layout = self.layout_of(&param.ty);
                let domain = self.domain(param);
                operands.push(quote!((#label, #layout, #domain)));
            }
        }
        operands
    }

    /// The runtime's `RowReference`, which computes the reference for every row of a table.
    fn reference_closure(&self, prepare: &TokenStream, call: &TokenStream) -> TokenStream {
        let private = &self.private;
        let convert = own("convert");
        let columns = own("columns");
        let references = own("references");
        let row = own("row");
        let sharing = match self.test.device_beside_source() {
            Some(_) => quote!(Local),
            None => quote!(Shared),
        };
        quote! {
            #private::RowReference::#sharing(::std::boxed::Box::new(
                move |#columns: &[#private::Array], #references: &mut #private::Array| {
                    #prepare
                    let #references = #references.as_mut_slice();
                    for #row in 0..#references.len() {
                        #references[#row] = #convert(#call);
                    }
                }
            ))
        }
    }
}
