//! The function that evaluates a test's parameters, like `let`s, and hands its body to the runner.

use super::{Expander, own};
use crate::attr::Origin;
use crate::mention::mention;
use crate::param::Param;
use crate::ty::{INTEGERS, Shape, is_named};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Pat};

/// What one parameter adds to the generated function.
#[derive(Default)]
struct Parts {
    /// Gives it its value, and brings it into scope for later attributes.
    evaluate: TokenStream,
    /// Runs once the keys are evaluated.
    after_plan: TokenStream,
    /// Runs at the start of each call of the body.
    prepare: TokenStream,
    argument: TokenStream,
}

impl Expander<'_> {
    pub fn evaluate(&self) -> TokenStream {
        let Self { test, private, .. } = self;
        let (case, plan, scope, function) =
            (own("case"), own("plan"), own("scope"), own("function"));
        let parts: Vec<_> = test
            .params
            .iter()
            .enumerate()
            .map(|(position, param)| self.parts(position, param))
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
                .flat_map(|param| &param.names)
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
            .any(|param| matches!(param.shape, Shape::GlobalId))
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

    fn parts(&self, position: usize, param: &Param) -> Parts {
        let (scope, argument) = (own("scope"), |argument| Parts {
            argument,
            ..Parts::default()
        });
        match &param.shape {
            Shape::GlobalId => argument(quote::ToTokens::to_token_stream(&own("id"))),
            Shape::Device => argument(quote!(#scope.device())),
            Shape::Platform => argument(quote!(#scope.platform())),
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
                Parts {
                    prepare: quote!(let #column = #columns[#nth].as_slice::<#ty>();),
                    ..argument(quote!(#column[#row]))
                }
            }
            // Without a kernel, a slice that the body writes need not hold elements.
            Shape::Slice {
                element,
                mutable: true,
            } if self.test.keys.source.is_none()
                && matches!(param.origin(), Some(Origin::Init(_))) =>
            {
                self.value(
                    position,
                    param,
                    &syn::parse_quote!(::std::vec::Vec<#element>),
                    Some(true),
                )
            }
            Shape::Slice { .. } | Shape::Image { .. } => self.memory(position, param),
            &Shape::Value { borrow } => match (&param.ty, param.origin()) {
                (syn::Type::Reference(reference), Some(Origin::Random(_))) => {
                    self.value(position, param, &reference.elem, borrow)
                }
                (_, Some(Origin::Init(_))) if borrow.is_some() => {
                    self.value(position, param, &syn::parse_quote!(_), borrow)
                }
                _ => self.value(position, param, &param.ty, None),
            },
        }
    }

    /// `value` with `rng` in scope, if it wants that.
    fn with_rng(&self, param: &Param, value: &Expr, tokens: TokenStream) -> TokenStream {
        let (seeds, contents, label, rng) = (
            own("seeds"),
            own("contents"),
            param.label(),
            Ident::new("rng", value.span()),
        );
        let is_taken = self
            .test
            .params
            .iter()
            .any(|param| param.names.contains(&rng));
        match mention(value, &[&rng]).filter(|_| !is_taken) {
            Some(rng) => {
                quote!({ let mut #rng = #seeds.rng(#label); let #contents = #tokens; #contents })
            }
            None => tokens,
        }
    }

    /// The position of a listed parameter among the listed ones.
    fn pick(&self, position: usize, param: &Param) -> TokenStream {
        let (private, picks, listed) = (&self.private, own("picks"), self.listed(param));
        let axis = self.test.params[..position]
            .iter()
            .filter(|earlier| earlier.is_listed())
            .count();
        quote!(#private::pick(#listed, #picks[#axis]))
    }

    /// A parameter that is not a buffer. `owned` is the type of its value, which `borrow` lends.
    fn value(
        &self,
        position: usize,
        param: &Param,
        owned: &syn::Type,
        borrow: Option<bool>,
    ) -> Parts {
        let Self { test, private, .. } = self;
        let (case, scope, label, pattern, ty) = (
            own("case"),
            own("scope"),
            param.label(),
            &param.pattern,
            &param.ty,
        );
        let make = match param.origin() {
            Some(Origin::Sizes(range, step)) => {
                let (span, step) = (
                    self.span(range),
                    step.as_ref()
                        .map_or(quote!(1), |step| self.call("whole", step)),
                );
                quote!(#case.size::<#ty>(#label, #span, #step)?)
            }
            Some(Origin::Init(value)) => match &param.shape {
                Shape::Slice { element, .. } => self.collected(param, value, element),
                _ => self.with_rng(param, value, self.typed(value, ty)),
            },
            Some(Origin::Random(_)) => {
                let domain = self.domain(param.origin());
                quote!(#case.random_scalar::<#owned>(#label, #domain)?)
            }
            Some(Origin::Local) => {
                let dims = param
                    .attrs
                    .extent
                    .as_ref()
                    .map(|(_, len, _)| self.dims(len));
                quote!(#case.local(#label, #dims)?)
            }
            _ => self.pick(position, param),
        };
        let unchecked = param.attrs.unchecked.is_some();
        let (names, labels) = (
            &param.names,
            param.names.iter().map(|name| name.unraw().to_string()),
        );
        let kept = own(&format!("value{position}"));
        let register = match borrow {
            Some(_) => {
                quote!(#case.value(#label, (&#private::Probe(&#kept)).kt_argument(), #unchecked);)
            }
            None => {
                quote!(#(#case.value(#labels, (&#private::Probe(&#names)).kt_argument(), #unchecked);)*)
            }
        };
        let is_number =
            is_named(ty, &INTEGERS) || is_named(ty, &["f32", "f64"]) || test.is_numeric(ty);
        let is_copied = is_number
            || matches!(
                param.origin(),
                Some(Origin::Sizes(..) | Origin::Random(_) | Origin::Local)
            );
        if is_copied && borrow.is_none() {
            let flushable = is_named(ty, &["f32"]) || test.is_numeric(ty);
            let argument = if flushable && test.keys.function.is_none() {
                quote!(#scope.scalar(#kept))
            } else {
                quote!(#kept)
            };
            return Parts {
                evaluate: quote!(let #kept: #ty = #make; let #pattern = #kept; #register),
                argument,
                ..Parts::default()
            };
        }
        if let Some(mutable) = borrow.filter(|&mutable| !mutable || is_copied) {
            let view = if mutable {
                quote!(&#kept)
            } else {
                quote!(::core::convert::identity::<#ty>(&#kept))
            };
            let argument = if mutable {
                quote!(&mut { #kept })
            } else {
                quote!(&#kept)
            };
            return Parts {
                evaluate: quote!(let #kept: #owned = #make; let #pattern = #view; #register),
                argument,
                ..Parts::default()
            };
        }

        // The body consumes or changes this value, and may be called again. It gets a clone where
        // there is one, and otherwise the value itself and then fresh ones. A fixture of a test
        // without a kernel is always handed over itself.
        let (spare, is_named_later) = (
            own(&format!("spare{position}")),
            test.is_named_by_others(position),
        );
        let again = if is_copied {
            quote!(::core::unreachable!())
        } else {
            make.clone()
        };
        let cloned = quote!(#spare.as_ref().and_then(|#kept| (&#private::Probe(#kept)).kt_clone()));
        let keeps_original = test.keys.source.is_some() || test.keys.function.is_some();
        let own_value = match (test.keys.function.is_some(), keeps_original) {
            (true, _) => quote!(#cloned.unwrap_or_else(|| #again)),
            (_, true) => quote!(#cloned.or_else(|| #spare.take()).unwrap_or_else(|| #again)),
            _ => quote!(#spare.take().unwrap_or_else(|| #again)),
        };
        let is_plain_name = matches!(pattern, Pat::Ident(_)) && borrow.is_none();
        let (evaluate, original) = match borrow {
            Some(_) => (
                quote!(let #kept: #owned = #make; let #pattern = &#kept; #register),
                quote!(#kept),
            ),
            None if is_plain_name => (
                quote!(let #pattern: #ty = #make; #register),
                quote!(#pattern),
            ),
            None => {
                let copy = quote!((&#private::Probe(&#kept)).kt_clone().unwrap_or_else(|| #make));
                (
                    quote!(let #kept: #ty = #make; let #pattern: #ty = #copy; #register),
                    quote!(#kept),
                )
            }
        };
        // What other attributes name may still be borrowed, so it cannot be moved.
        let first = if is_named_later {
            quote!((&#private::Probe(&#original)).kt_clone())
        } else {
            quote!(::core::option::Option::Some(#original))
        };
        let (lent, after_plan) = (
            own(&format!("lent{position}")),
            quote!(let mut #spare = #first;),
        );
        match borrow {
            Some(_) => Parts {
                evaluate,
                after_plan,
                prepare: quote!(let mut #lent = #own_value;),
                argument: quote!(&mut #lent),
            },
            None => Parts {
                evaluate,
                after_plan,
                argument: own_value,
                ..Parts::default()
            },
        }
    }

    fn collected(&self, param: &Param, list: &Expr, element: &syn::Type) -> TokenStream {
        let items = self.items(list, element);
        self.with_rng(
            param,
            list,
            quote!(::core::iter::Iterator::collect::<::std::vec::Vec<#element>>(#items)),
        )
    }

    /// A buffer or an image.
    fn memory(&self, position: usize, param: &Param) -> Parts {
        let Self { test, private, .. } = self;
        let (Some((element, mutable)), Some(stored)) = (param.shape.memory(), param.stored_type())
        else {
            unreachable!("it is a buffer")
        };
        let (case, scope, held, lent) = (
            own("case"),
            own("scope"),
            own(&format!("held{position}")),
            own(&format!("lent{position}")),
        );
        let (attrs, label, pattern) = (&param.attrs, param.label(), &param.pattern);
        let role = match (&attrs.result, mutable) {
            (Some(_), false) if test.keys.against.is_none() => quote!(Asserted),
            (Some(_), _) => quote!(Result),
            (None, true) => quote!(Scratch),
            (None, false) => quote!(Input),
        };
        let some = |value: Option<TokenStream>| {
            value.map_or(
                quote!(::core::option::Option::None),
                |value| quote!(::core::option::Option::Some(#value)),
            )
        };
        let kind = if attrs.normalized.is_some() {
            quote!(Normalized)
        } else {
            quote!(Plain)
        };
        let image = some(if let Shape::Image { rank, .. } = param.shape {
            Some(quote!((#rank, #private::ImageKind::#kind)))
        } else {
            None
        });
        let is_wide = attrs
            .result
            .as_ref()
            .is_some_and(|(_, result)| result.stored_as.is_some());
        let (wide, unchecked) = (
            some(is_wide.then(|| quote!(#private::layout_of::<#element>()))),
            attrs.unchecked.is_some(),
        );
        let declared = quote!(#private::BufferSpec { name: #label, role: #private::Role::#role, image: #image, unchecked: #unchecked, wide: #wide });
        let dims = attrs
            .extent
            .as_ref()
            .map(|(_, extent, _)| self.dims(extent));

        // An input slice whose items no device can hold is a fixture.
        let may_be_fixture =
            matches!(param.shape, Shape::Slice { mutable: false, .. }) && attrs.result.is_none();
        let given = |items: TokenStream| {
            let (dims, contents) = (some(dims.clone()), own("contents"));
            match may_be_fixture {
                true => {
                    quote!({ let #contents = #items; (&#private::TypeProbe::<#element>(::core::marker::PhantomData)).kt_hold(#case, #declared, #dims, #contents)? })
                }
                false => {
                    quote!({ let #contents = #items; #case.given::<#stored, #element>(#declared, #dims, &#contents)? })
                }
            }
        };
        let make = match param.origin() {
            None => quote!(#case.output::<#stored>(#declared, #dims)?),
            Some(Origin::Random(_)) => {
                let domain = self.domain(param.origin());
                quote!(#case.random::<#stored>(#declared, #dims, #domain)?)
            }
            Some(Origin::Init(list)) => given(self.collected(param, list, element)),
            _ => {
                let slice = self.pick(position, param);
                given(quote!(<[#element]>::to_vec(#slice)))
            }
        };
        let (view, prepare, argument) = match param.shape {
            Shape::Image { rank, borrow, .. } => {
                let view = quote!(&#held.image::<#rank>());
                match borrow {
                    Some(true) => (
                        view,
                        quote!(let mut #lent = #scope.image_mut::<#element, #rank>(#held.slot);),
                        quote!(&mut #lent),
                    ),
                    Some(false) => (
                        view,
                        quote!(let #lent = #scope.image::<#element, #rank>(#held.slot);),
                        quote!(&#lent),
                    ),
                    None => (
                        view,
                        quote!(let #lent = #scope.image::<#element, #rank>(#held.slot);),
                        quote!(::core::clone::Clone::clone(&#lent)),
                    ),
                }
            }
            _ if mutable => (
                quote!(#held.get()),
                quote!(let #lent = #scope.slice_mut::<#element>(#held.slot);),
                quote!(&mut *#lent),
            ),
            _ if may_be_fixture => (
                quote!(#held.get()),
                quote!(let #lent = #scope.input(&#held);),
                quote!(#lent),
            ),
            _ => (
                quote!(#held.get()),
                quote!(let #lent = #scope.slice::<#element>(#held.slot);),
                quote!(#lent),
            ),
        };
        Parts {
            evaluate: quote!(let #held = #make; let #pattern = #view;),
            prepare,
            argument,
            ..Parts::default()
        }
    }

    fn accuracy(&self, name: &Expr, prepare: TokenStream, call: TokenStream) -> TokenStream {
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
                let (label, ty, domain) = (param.label(), &param.ty, self.domain(param.origin()));
                quote!((#label, #private::layout_of::<#ty>(), #domain))
            });
        let unbounded = crate::attr::ResultAttr::default();
        let result = test
            .result
            .as_ref()
            .map_or(&unbounded, |(_, result)| result);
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
