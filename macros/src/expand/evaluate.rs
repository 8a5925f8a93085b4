//! The function that evaluates a test's parameters, like `let`s, and hands its body to the runner.

use super::expander::{Expander, ParamCode, own};
use crate::attr::Origin;
use crate::mention::mention;
use crate::param::Param;
use crate::ty::Category;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Expr;

impl Expander<'_> {
    /// The body of `__evaluate`.
    pub fn evaluate(&self) -> TokenStream {
        let mut params = Vec::new();
        for (position, param) in self.test.params.iter().enumerate() {
            params.push(self.param_code(position, param));
        }
        let device = self.evaluate_device();
        let evaluate = self.evaluate_params(&params);
        let plan = self.plan();
        let after_plan = params.iter().map(|code| &code.after_plan);
        let run = self.run(&params);

        let case = own("case");
        let picks = own("picks");
        let seeds = own("seeds");
        let result = own("result");
        // The last `let` drops the temporaries of the run before the variables that they borrow.
        quote! {
            let (#picks, #seeds) = (#case.picks, #case.seeds);
            #device
            #evaluate
            #plan
            #(#after_plan)*
            let #result = { #run };
            #result
        }
    }

    /// A device beside a `source` is known first, wherever it stands among the parameters.
    fn evaluate_device(&self) -> Option<TokenStream> {
        let pattern = &self.test.device_beside_source()?.pattern;
        let (case, device) = (own("case"), own("device"));
        let mut labels = Vec::new();
        for param in self.test.decided_by_device() {
            labels.push(param.label());
        }
        Some(quote! {
            let #device = &#case.device(&[#(#labels),*]);
            let #pattern = #device;
        })
    }

    fn param_code(&self, position: usize, param: &Param) -> ParamCode {
        let scope = own("scope");
        match &param.category {
            Category::GlobalId => ParamCode::argument(own("id").to_token_stream()),
            Category::Device if self.test.device_beside_source().is_some() => {
                ParamCode::argument(own("device").to_token_stream())
            }
            Category::Device => ParamCode::argument(quote!(#scope.device())),
            Category::Platform => ParamCode::argument(quote!(#scope.platform())),
            _ if self.test.is_operand(param) => self.operand(position, param),
            Category::Slice { element, .. } if self.is_host_slice(param) => {
                self.host_slice(position, param, element)
            }
            Category::Slice { element, .. } | Category::Tensor { element, .. } => {
                self.buffer(position, param, element)
            }
            Category::Image { pixel, .. } => self.buffer(position, param, pixel),
            Category::Value { passed } => self.value(position, param, *passed),
        }
    }

    /// Whether the user fills a slice and the body writes it, in a test that has no kernel.
    fn is_host_slice(&self, param: &Param) -> bool {
        self.test.keys.source.is_none()
            && param.category.is_mutable_buffer()
            && matches!(param.origin(), Some(Origin::Init(_)))
    }

    /// Evaluates the parameters in order. Each `assume` is checked as soon as all that it names has
    /// a value, since the attributes of later parameters may rely on it.
    fn evaluate_params(&self, params: &[ParamCode]) -> TokenStream {
        let test = self.test;
        let case = own("case");
        // An early assumption was already checked when the tests were listed.
        let mut pending: Vec<&Expr> = test.keys.assume.iter().collect();
        pending.retain(|condition| !test.is_early(condition));

        let mut code = TokenStream::new();
        for (position, param) in params.iter().enumerate() {
            param.evaluate.to_tokens(&mut code);
            let later = &test.params[position + 1..];
            for condition in pending.extract_if(.., |condition| !mentions_any(condition, later)) {
                code.extend(quote!(if !(#condition) { return #case.discard(); }));
            }
        }
        code
    }

    /// Hands the plan to the runner, with a closure that calls the user's function.
    fn run(&self, params: &[ParamCode]) -> TokenStream {
        let case = own("case");
        let plan = own("plan");
        let scope = own("scope");
        let function = own("function");
        let prepare = params.iter().map(|code| &code.prepare);
        let prepare = quote!(#(#prepare)*);
        let arguments = params.iter().map(|code| &code.argument);
        let call = quote!(#function(#(#arguments),*));

        if let Some(name) = &self.test.keys.function {
            // The plan itself holds the call, so the closure has nothing to do.
            let accuracy = self.accuracy(name, prepare, call);
            return quote! {
                #accuracy
                #case.run(&#plan, &mut |_| ::core::result::Result::Ok(()))
            };
        }
        let calls = self.call_body(call);
        quote! {
            #case.run(&#plan, &mut |#scope| {
                #prepare
                #calls
            })
        }
    }

    /// Makes `call` once, or once for each work-item if the body takes a `GlobalId`.
    fn call_body(&self, call: TokenStream) -> TokenStream {
        let Self { test, private, .. } = self;
        let result = quote!(#private::Returned::into_result(#call));
        if !test.takes_global_id() {
            return result;
        }
        let scope = own("scope");
        let id = own("id");
        quote! {
            for #id in #scope.ids() {
                #result?;
            }
            ::core::result::Result::Ok(())
        }
    }
}

fn mentions_any(value: &Expr, params: &[Param]) -> bool {
    params
        .iter()
        .any(|param| mention(value, &param.names).is_some())
}
