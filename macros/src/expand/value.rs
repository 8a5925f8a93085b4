//! The code for a parameter that is not a buffer.
//!
//! The runner may call the body several times in one case, and each call must get the same value.
//! How that is done depends on whether the value is `Copy`, and on how the body takes it.

use super::expander::{Expander, ParamCode, own, own_at};
use super::expr;
use crate::ast::Form;
use crate::attr::Origin;
use crate::param::Param;
use crate::ty::{Category, INTEGERS, Passed, is_named};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Pat, Type, parse_quote};

/// A parameter, and how the generated code makes and keeps its value.
struct OwnedValue<'a> {
    position: usize,
    param: &'a Param,
    /// The expression that makes the value.
    make: TokenStream,
    /// The variable that owns the value.
    owner: Ident,
}

impl Expander<'_> {
    /// The code for a parameter of the category `Value`.
    pub fn value(&self, position: usize, param: &Param, passed: Passed) -> ParamCode {
        match (param.origin(), &param.ty) {
            (Some(Origin::Random(_)), Type::Reference(reference)) => {
                self.lent(position, param, &reference.elem, passed)
            }
            // The type is left to rustc, since a `String` can be lent as a `&str`.
            (Some(Origin::Init(_)), _) if passed != Passed::Owned => {
                self.lent(position, param, &parse_quote!(_), passed)
            }
            // Any other reference, such as a listed `&str`, is itself the value.
            _ => self.by_value(position, param),
        }
    }

    /// The code for a `&mut [T]` that no device sees. It is a plain `Vec`, so `T` may be any type.
    pub fn host_slice(&self, position: usize, param: &Param, element: &Type) -> ParamCode {
        let owned = parse_quote!(::std::vec::Vec<#element>);
        self.lent(position, param, &owned, Passed::Mutable)
    }

    /// The body gets a value of the parameter's own type.
    fn by_value(&self, position: usize, param: &Param) -> ParamCode {
        let value = self.new_value(position, param, &param.ty);
        if self.is_copy(param) {
            self.copied(&value)
        } else {
            self.moved(&value)
        }
    }

    /// The body gets a reference to a value of the type `owned`.
    fn lent(&self, position: usize, param: &Param, owned: &Type, passed: Passed) -> ParamCode {
        let value = self.new_value(position, param, owned);
        let OwnedValue { make, owner, .. } = &value;
        let Param { pattern, ty, .. } = param;
        // Other attributes see the parameter through a shared reference.
        let view = match passed {
            Passed::Mutable => quote!(&#owner),
            _ => quote!(::core::convert::identity::<#ty>(&#owner)),
        };
        let offer = self.offer(param, &param.label(), owner);
        let evaluate = quote! {
            let #owner: #owned = #make;
            let #pattern = #view;
            #offer
        };
        let code = if passed == Passed::Shared {
            ParamCode::argument(quote!(&#owner))
        } else if self.is_copy(param) {
            // The block makes a copy for the body to change.
            ParamCode::argument(quote!(&mut { #owner }))
        } else {
            self.changed(&value)
        };
        ParamCode { evaluate, ..code }
    }

    /// Each call of the body gets a copy.
    fn copied(&self, value: &OwnedValue) -> ParamCode {
        let OwnedValue {
            param, make, owner, ..
        } = value;
        let Param { pattern, ty, .. } = param;
        let offers = self.offer_names(param);
        let evaluate = quote! {
            let #owner: #ty = #make;
            let #pattern = #owner;
            #offers
        };
        // The runner may flush a subnormal `f32` to zero, as some devices do.
        let may_be_f32 = is_named(ty, &["f32"]) || self.test.is_numeric(ty);
        let argument = if may_be_f32 && self.test.form != Form::Function {
            let scope = own("scope");
            quote!(#scope.scalar(#owner))
        } else {
            quote!(#owner)
        };
        ParamCode {
            evaluate,
            argument,
            ..ParamCode::default()
        }
    }

    /// Each call of the body consumes a value.
    fn moved(&self, value: &OwnedValue) -> ParamCode {
        let OwnedValue {
            param, make, owner, ..
        } = value;
        let Param { pattern, ty, .. } = param;
        let mut code = ParamCode::argument(self.fresh(value));
        if matches!(pattern, Pat::Ident(_)) {
            code.evaluate = quote!(let #pattern: #ty = #make;);
            code.after_plan = self.keep_spare(value, pattern);
        } else {
            // The pattern takes its value apart, so it needs one of its own.
            let clone = self.try_clone(quote!(&#owner));
            code.evaluate = quote! {
                let #owner: #ty = #make;
                let #pattern: #ty = #clone.unwrap_or_else(|| #make);
            };
            code.after_plan = self.keep_spare(value, owner);
        }
        code.evaluate.extend(self.offer_names(param));
        code
    }

    /// Each call of the body borrows a value that it may change.
    fn changed(&self, value: &OwnedValue) -> ParamCode {
        let lent = own_at("lent", value.position);
        let fresh = self.fresh(value);
        ParamCode {
            after_plan: self.keep_spare(value, &value.owner),
            prepare: quote!(let mut #lent = #fresh;),
            argument: quote!(&mut #lent),
            ..ParamCode::default()
        }
    }

    /// Puts the variable `original` in an `Option`, the spare, from which `fresh` draws.
    fn keep_spare(&self, value: &OwnedValue, original: &impl ToTokens) -> TokenStream {
        let spare = own_at("spare", value.position);
        // What other attributes mention may still be borrowed, so it cannot be moved.
        let contents = if self.test.is_mentioned(value.param) {
            self.try_clone(quote!(&#original))
        } else {
            quote!(::core::option::Option::Some(#original))
        };
        quote!(let mut #spare = #contents;)
    }

    /// A value for one call of the body. If the spare cannot give one, it is made again.
    fn fresh(&self, value: &OwnedValue) -> TokenStream {
        let OwnedValue { make, owner, .. } = value;
        let spare = own_at("spare", value.position);
        let clone = self.try_clone(quote!(#owner));
        let cloned = quote!(#spare.as_ref().and_then(|#owner| #clone));
        let from_spare = match self.test.form {
            // The reference of a `function` test is called for every row of operands.
            Form::Function => cloned,
            Form::Kernel => quote!(#cloned.or_else(|| #spare.take())),
            // A test that runs as written gets the very fixture that its attribute made.
            Form::Device | Form::Platform | Form::Host => quote!(#spare.take()),
        };
        quote!(#from_spare.unwrap_or_else(|| #make))
    }

    fn new_value<'a>(&self, position: usize, param: &'a Param, owned: &Type) -> OwnedValue<'a> {
        OwnedValue {
            position,
            param,
            make: self.make_value(position, param, owned),
            owner: own_at("value", position),
        }
    }

    fn make_value(&self, position: usize, param: &Param, owned: &Type) -> TokenStream {
        let case = own("case");
        let label = param.label();
        let ty = &param.ty;
        match param.origin() {
            Some(Origin::Values(_) | Origin::ValuesIn(_)) => self.pick(position, param),
            Some(Origin::Sizes { range, step }) => {
                let range = expr::range(range);
                let step = step.as_ref().map_or(quote!(1), |step| self.whole(step));
                quote!(#case.size::<#ty>(#label, #range, #step)?)
            }
            Some(Origin::Init(init)) => match &param.category {
                Category::Slice { element, .. } => self.collected(param, init, element),
                _ => self.with_rng(param, init, self.typed(init, ty)),
            },
            Some(Origin::Random(_)) => {
                let domain = self.domain(param);
                quote!(#case.random_scalar::<#owned>(#label, #domain)?)
            }
            Some(Origin::Local) => {
                let dims = self.extent(param);
                quote!(#case.local(#label, #dims)?)
            }
            None | Some(Origin::File(_) | Origin::Python(_)) => {
                unreachable!("validation refuses these for a value")
            }
        }
    }

    /// Whether the value is known to be `Copy`, from its type or from what makes it.
    fn is_copy(&self, param: &Param) -> bool {
        let ty = &param.ty;
        let is_number =
            is_named(ty, &INTEGERS) || is_named(ty, &["f32", "f64"]) || self.test.is_numeric(ty);
        let is_generated = matches!(
            param.origin(),
            Some(Origin::Sizes { .. } | Origin::Random(_) | Origin::Local)
        );
        is_number || is_generated
    }

    /// Offers each variable of the parameter's pattern to the kernels, under its own name.
    fn offer_names(&self, param: &Param) -> TokenStream {
        let mut code = TokenStream::new();
        for name in &param.names {
            code.extend(self.offer(param, &name.unraw().to_string(), name));
        }
        code
    }

    /// Offers `variable` to the kernels as the argument `label`, if a kernel can take its type.
    fn offer(&self, param: &Param, label: &str, variable: &Ident) -> TokenStream {
        let private = &self.private;
        let case = own("case");
        let unchecked = param.attrs.unchecked.is_some();
        quote!(#case.value(#label, (&#private::Probe(&#variable)).kt_argument(), #unchecked);)
    }

    /// An `Option` that holds a clone of what `reference` points to, if its type is `Clone`.
    fn try_clone(&self, reference: TokenStream) -> TokenStream {
        let private = &self.private;
        quote!((&#private::Probe(#reference)).kt_clone())
    }
}
