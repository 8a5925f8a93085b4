//! The code for a parameter that is a buffer: a slice or an image.

use super::code::ParamCode;
use super::expander::{Expander, own, own_at};
use crate::attr::Origin;
use crate::param::Param;
use crate::ty::Category;
use crate::ty::Passed;
use proc_macro2::Ident;
use proc_macro2::TokenStream;
use quote::quote;

/// The variable that holds the runtime's handle of the buffer at `position`.
pub fn variable(position: usize) -> Ident {
    own_at("held", position)
}

impl Expander<'_> {
    /// A buffer or an image.
    pub fn buffer(&self, position: usize, param: &Param) -> ParamCode {
        let Self { test, private, .. } = self;
        let (Some((element, mutable)), Some(stored)) =
            (param.category.buffer(), param.stored_type())
        else {
            unreachable!("it is a buffer")
        };
        let (case, scope, held, lent) = (
            own("case"),
            own("scope"),
            variable(position),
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
        let image = some(if let Category::Image { rank, .. } = param.category {
            Some(quote!((#rank, #private::ImageKind::#kind)))
        } else {
            None
        });
        let is_wide = attrs
            .result
            .as_ref()
            .is_some_and(|result| result.stored_as.is_some());
        let (wide, unchecked) = (
            some(is_wide.then(|| self.layout_of(element))),
            attrs.unchecked.is_some(),
        );
        let declared = quote!(#private::BufferSpec { name: #label, role: #private::Role::#role, image: #image, unchecked: #unchecked, wide: #wide });
        let dims = self.extent(param);

        // An input slice whose items no device can hold is a fixture.
        let may_be_fixture = matches!(param.category, Category::Slice { mutable: false, .. })
            && attrs.result.is_none();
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
                let domain = self.domain(param);
                quote!(#case.random::<#stored>(#declared, #dims, #domain)?)
            }
            Some(Origin::Init(list)) => given(self.collected(param, list, element)),
            _ => {
                let slice = self.pick(position, param);
                given(quote!(<[#element]>::to_vec(#slice)))
            }
        };
        let (view, prepare, argument) = match param.category {
            Category::Image { rank, passed, .. } => {
                let view = quote!(&#held.image::<#rank>());
                match passed {
                    Passed::ByMut => (
                        view,
                        quote!(let mut #lent = #scope.image_mut::<#element, #rank>(#held.slot);),
                        quote!(&mut #lent),
                    ),
                    Passed::ByRef => (
                        view,
                        quote!(let #lent = #scope.image::<#element, #rank>(#held.slot);),
                        quote!(&#lent),
                    ),
                    Passed::ByValue => (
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
        ParamCode {
            evaluate: quote!(let #held = #make; let #pattern = #view;),
            prepare,
            argument,
            ..ParamCode::default()
        }
    }
}
