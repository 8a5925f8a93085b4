//! The function that evaluates a test's parameters, like `let`s, and hands its body to the runner.

use super::code::ParamCode;
use super::expander::{Expander, own};
use crate::attr::Origin;
use crate::mention::mention;
use crate::param::Param;
use crate::ty::Category;
use proc_macro2::TokenStream;
use quote::quote;

impl Expander<'_> {
    pub fn evaluate(&self) -> TokenStream {
        let Self { test, private, .. } = self;
        let (case, plan, scope, function) =
            (own("case"), own("plan"), own("scope"), own("function"));
        let parts: Vec<_> = test
            .params
            .iter()
            .enumerate()
            .map(|(position, param)| self.param_code(position, param))
            .collect();

        // An assumption is checked as soon as it can be, since later attributes may rely on it.
        let mut pending: Vec<_> = test
            .keys
            .assume
            .iter()
            .filter(|condition| test.late_mention(condition).is_some())
            .collect();
        let mut evaluate = TokenStream::new();
        for (position, part) in parts.iter().enumerate() {
            let later: Vec<_> = test.params[position + 1..]
                .iter()
                .flat_map(|param| param.names.clone())
                .collect();
            let (ready, value) = (
                pending.extract_if(.., |condition| mention(condition, &later).is_none()),
                &part.evaluate,
            );
            evaluate.extend(quote!(#value #(if !(#ready) { return #case.discard(); })*));
        }

        let (make_plan, after_plan) = (self.plan(), parts.iter().map(|part| &part.after_plan));
        let (prepare, arguments) = (
            parts.iter().map(|part| &part.prepare),
            parts.iter().map(|part| &part.argument),
        );
        let call = quote!(#function(#(#arguments),*));
        let body = if let Some(name) = &test.keys.function {
            let accuracy = self.accuracy(name, quote!(#(#prepare)*), call);
            quote!(#plan.accuracy = ::core::option::Option::Some(#accuracy); #case.run(&#plan, &mut |_| ::core::result::Result::Ok(())))
        } else if test
            .params
            .iter()
            .any(|param| matches!(param.category, Category::GlobalId))
        {
            let id = own("id");
            quote!(#case.run(&#plan, &mut |#scope| {
                #(#prepare)*
                for #id in #scope.ids() {
                    #private::Returned::into_result(#call)?;
                }
                ::core::result::Result::Ok(())
            }))
        } else {
            quote!(#case.run(&#plan, &mut |#scope| { #(#prepare)* #private::Returned::into_result(#call) }))
        };
        let (picks, seeds, result) = (own("picks"), own("seeds"), own("result"));
        quote!(let (#picks, #seeds) = (#case.picks, #case.seeds); #evaluate #make_plan #(#after_plan)* let #result = { #body }; #result)
    }

    fn param_code(&self, position: usize, param: &Param) -> ParamCode {
        let (scope, argument) = (own("scope"), |argument| ParamCode {
            argument,
            ..ParamCode::default()
        });
        match &param.category {
            Category::GlobalId => argument(quote::ToTokens::to_token_stream(&own("id"))),
            Category::Device => argument(quote!(#scope.device())),
            Category::Platform => argument(quote!(#scope.platform())),
            _ if self.test.is_operand(param) => {
                let (column, columns, row, ty) = (
                    own(&format!("column{position}")),
                    own("columns"),
                    own("row"),
                    &param.ty,
                );
                let nth = self.test.params[..position]
                    .iter()
                    .filter(|earlier| self.test.is_operand(earlier))
                    .count();
                ParamCode {
                    prepare: quote!(let #column = #columns[#nth].as_slice::<#ty>();),
                    ..argument(quote!(#column[#row]))
                }
            }
            // Without a kernel, a slice that the body writes need not hold elements.
            Category::Slice {
                element,
                mutable: true,
            } if self.test.keys.source.is_none()
                && matches!(param.origin(), Some(Origin::Init(_))) =>
            {
                self.host_slice(position, param, element)
            }
            Category::Slice { element, .. } => self.buffer(position, param, element),
            Category::Image { pixel, .. } => self.buffer(position, param, pixel),
            Category::Value { passed } => self.value(position, param, *passed),
        }
    }
}
