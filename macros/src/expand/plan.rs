//! The statements that turn a test's keys into the runtime's `Plan`.

use super::expander::{Expander, own};
use super::expr::list_items;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Expr;
use syn::ext::IdentExt;

impl Expander<'_> {
    pub fn plan(&self) -> TokenStream {
        let Self { test, private, .. } = self;
        let (keys, plan) = (&test.keys, own("plan"));
        let append = |field: TokenStream, value: TokenStream| quote!(#private::OneOrMany::append_to(&(#value), &mut #plan.recipe.#field));
        let mut steps: Vec<TokenStream> = Vec::new();
        steps.extend(
            keys.source
                .iter()
                .flat_map(list_items)
                .map(|source| append(quote!(sources), self.source(source))),
        );
        steps.extend(
            keys.options
                .iter()
                .flat_map(list_items)
                .map(|options| append(quote!(options), options.to_token_stream())),
        );
        steps.extend(
            keys.include
                .iter()
                .flat_map(list_items)
                .map(|folder| append(quote!(include), folder.to_token_stream())),
        );
        let define = |name: &syn::Ident, value: TokenStream| {
            let name = name.unraw().to_string();
            quote!(#plan.recipe.defines.push((#private::text(#name), #value)))
        };
        steps.extend(test.type_params.iter().filter_map(
            |crate::ast::TypeParam {
                 name: ty,
                 define: name,
                 ..
             }| {
                Some(define(
                    name.as_ref()?,
                    quote!(#private::layout_of::<#ty>().opencl_name()),
                ))
            },
        ));
        for (position, param) in test.params.iter().enumerate() {
            if let (Some(attr), [value]) = (&param.attrs.define, &param.names[..]) {
                steps.push(define(
                    attr.name.as_ref().unwrap_or(value),
                    quote!(#private::Define::spell(&#value)),
                ));
            }
            if let (Some(result), Some((element, mutable))) =
                (&param.attrs.result, param.category.buffer())
                && (mutable || keys.against.is_some())
            {
                let (held, tolerance) = (
                    own(&format!("held{position}")),
                    result.bounds.tolerance(private),
                );
                steps.push(match &result.bounds.with {
                    Some(with) => {
                        quote!(#plan.compare_with::<#element>(#held.slot, #tolerance, #with))
                    }
                    None => quote!(#plan.compare(#held.slot, #tolerance)),
                });
            }
        }
        let launches = keys.launches();
        steps.extend(
            launches
                .iter()
                .map(|launch| self.launch(launch, launch))
                .map(|launch| quote!(#plan.launches.push(#launch))),
        );
        if let (Some(reference), Some(last)) = (keys.reference_launch(), launches.last()) {
            let launch = self.launch(
                reference,
                if reference.global.is_some() {
                    reference
                } else {
                    last
                },
            );
            steps.push(quote!(#plan.reference_launches.push(#launch)));
        }
        let late_timeout = keys
            .timeout
            .iter()
            .filter(|seconds| test.late_mention(seconds).is_some());
        steps.extend(
            late_timeout
                .map(|seconds| quote!(#plan.timeout = ::core::option::Option::Some(#private::seconds(#seconds)?))),
        );
        quote! {
            let mut #plan = <#private::Plan<'_> as ::core::default::Default>::default();
            #(#steps;)*
        }
    }

    /// Lets `Source::file(..).map(f)` name a function whether it takes a `&str` or a `String`.
    fn source(&self, source: &Expr) -> TokenStream {
        fn starts_at_source(value: &Expr) -> bool {
            match value {
                Expr::MethodCall(call) => call.method == "map" && starts_at_source(&call.receiver),
                Expr::Call(call) => {
                    matches!(&*call.func, Expr::Path(function) if function.path.segments.iter().any(|segment| segment.ident == "Source"))
                }
                _ => false,
            }
        }
        let (Expr::MethodCall(call), true) = (source, starts_at_source(source)) else {
            return source.to_token_stream();
        };
        let (private, text, receiver, arguments) = (
            &self.private,
            own("text"),
            self.source(&call.receiver),
            &call.args,
        );
        match arguments.first() {
            // A closure without a type needs the method's own signature to infer one.
            Some(Expr::Closure(closure))
                if !matches!(closure.inputs.first(), Some(syn::Pat::Type(_))) =>
            {
                quote!(#receiver.map(#closure))
            }
            Some(function) => {
                quote!(#receiver.map(|#text| #private::Transform::transform(#function, #text)))
            }
            None => source.to_token_stream(),
        }
    }
}
