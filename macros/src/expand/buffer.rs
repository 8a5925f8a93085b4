//! The code for a parameter that is a buffer: a slice, a tensor or an image.

use super::expander::{Expander, ParamCode, own, own_at};
use crate::attr::{LayoutAttr, Origin};
use crate::param::Param;
use crate::tokens::option;
use crate::ty::{Category, Passed};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::Type;

/// The variable that holds the runtime's handle of the buffer at `position`.
pub fn handle(position: usize) -> Ident {
    own_at("held", position)
}

impl Expander<'_> {
    /// The code for a buffer parameter. `element` is the type of its elements, as the body sees
    /// them.
    pub fn buffer(&self, position: usize, param: &Param, element: &Type) -> ParamCode {
        let held = handle(position);
        let make = self.make_buffer(position, param, element);
        let pattern = &param.pattern;
        // Other attributes see the buffer's initial contents under the parameter's name.
        let view = match param.category {
            Category::Image { rank, .. } => quote!(&#held.image::<#rank>()),
            // A tensor is a copy, which is not worth making if nothing looks at it.
            Category::Tensor { .. } if self.test.is_mentioned(param) => quote!(&#held.tensor()),
            _ => quote!(#held.get()),
        };
        let mut evaluate = quote! {
            let #held = #make;
            let #pattern = #view;
        };
        let mut code = match param.category {
            Category::Image { rank, passed, .. } => lend_image(position, element, rank, passed),
            Category::Tensor { mutable, .. } => lend_tensor(position, element, mutable),
            _ => lend_slice(position, param, element),
        };
        if param.is_optional {
            let present = &code.argument;
            code.argument = quote!(#held.is_present.then_some(#present));
            evaluate.extend(quote!(let #pattern = #held.is_present.then_some(#pattern);));
        }
        ParamCode { evaluate, ..code }
    }

    /// The expression that adds the buffer to the case, and gives its handle.
    fn make_buffer(&self, position: usize, param: &Param, element: &Type) -> TokenStream {
        let private = &self.private;
        let case = own("case");
        let stored = param.stored_type();
        let spec = self.buffer_spec(param, element);
        let dims = option(self.extent(param));
        // `#[init]` and listed values give a `Vec` of the elements. The runtime makes the others.
        let vector = match param.origin() {
            None => return quote!(#case.output::<#stored>(#spec, #dims)?),
            Some(Origin::Random(_)) => {
                let domain = self.domain(param);
                return quote!(#case.random::<#stored>(#spec, #dims, #domain)?);
            }
            Some(Origin::File(path)) => {
                let path = self.path(path);
                return quote!(#case.file::<#stored>(#spec, #dims, #path)?);
            }
            Some(Origin::Python(function)) => {
                let function = self.python_function(function, &self.test.params[..position]);
                return quote!(#case.made_in_python::<#stored>(#spec, #dims, #function)?);
            }
            Some(Origin::Init(list)) => self.collected(param, list, element),
            Some(_) => {
                let slice = self.pick(position, param);
                quote!(<[#element]>::to_vec(#slice))
            }
        };
        let contents = own("contents");
        let add = if may_be_fixture(param) {
            quote! {
                (&#private::TypeProbe::<#element>(::core::marker::PhantomData))
                    .kt_hold(#case, #spec, #dims, #contents)?
            }
        } else {
            quote!(#case.given::<#stored, #element>(#spec, #dims, &#contents)?)
        };
        quote!({
            let #contents = #vector;
            #add
        })
    }

    /// The runtime's `BufferSpec`.
    fn buffer_spec(&self, param: &Param, element: &Type) -> TokenStream {
        let private = &self.private;
        let label = param.label();
        let role = self.role(param);
        let image = option(self.image_spec(param));
        let tensor = option(
            param
                .category
                .is_tensor()
                .then(|| self.layout_options(param)),
        );
        let expected_file = option(param.expected_file().map(|path| self.path(path)));
        let unchecked = param.attrs.unchecked.is_some();
        let is_optional = param.is_optional;
        let may_alias = option(
            param
                .may_alias()
                .map(|name| name.to_token_stream().to_string().replace("r#", "")),
        );
        let is_used_by_body = self.test.is_used_by_body(param);
        let may_be_partial = self.test.may_be_partial(param);
        // With `stored_as`, the body's element type is wider than the device's.
        let wide = option(param.stored_as().map(|_| self.layout_of(element)));
        quote! {
            #private::BufferSpec {
                name: #label,
                role: #private::Role::#role,
                image: #image,
                unchecked: #unchecked,
                may_be_partial: #may_be_partial,
                is_optional: #is_optional,
                may_alias: #may_alias,
                is_used_by_body: #is_used_by_body,
                wide: #wide,
                tensor: #tensor,
                expected_file: #expected_file,
            }
        }
    }

    /// The runtime's `LayoutOptions` for a tensor.
    fn layout_options(&self, param: &Param) -> TokenStream {
        let private = &self.private;
        let Some(layout) = &param.attrs.layout else {
            return quote!(::core::default::Default::default());
        };
        let LayoutAttr {
            offset,
            pitch,
            stride,
            ..
        } = layout;
        let align = option(layout.align.as_ref().map(|align| self.whole(align)));
        let order = layout.order.as_ref().map(|order| self.dims(order));
        let order = option(order.map(|order| quote!(#private::Dims::dims(#order))));
        quote! {
            #private::LayoutOptions {
                offset: #offset,
                pitch: #pitch,
                stride: #stride,
                align: #align,
                order: #order,
            }
        }
    }

    /// The variant of the runtime's `Role`.
    fn role(&self, param: &Param) -> TokenStream {
        if self.test.is_asserted(param) {
            quote!(Asserted)
        } else if param.attrs.result.is_some() {
            quote!(Result)
        } else if param.category.is_mutable_buffer() {
            quote!(Scratch)
        } else {
            quote!(Input)
        }
    }

    /// The rank of an image, and how kernels read its channels.
    fn image_spec(&self, param: &Param) -> Option<TokenStream> {
        let Category::Image { rank, .. } = param.category else {
            return None;
        };
        let private = &self.private;
        let kind = match param.attrs.normalized {
            Some(_) => quote!(Normalized),
            None => quote!(Plain),
        };
        Some(quote!((#rank, #private::ImageKind::#kind)))
    }
}

/// An input slice is a mere fixture if no device can hold its elements, which only rustc can tell.
fn may_be_fixture(param: &Param) -> bool {
    matches!(param.category, Category::Slice { mutable: false, .. }) && param.attrs.result.is_none()
}

/// The code that takes a slice from the runner for one call of the body.
fn lend_slice(position: usize, param: &Param, element: &Type) -> ParamCode {
    let scope = own("scope");
    let held = handle(position);
    let lent = own_at("lent", position);
    let mut code = ParamCode::argument(quote!(#lent));
    if param.category.is_mutable_buffer() {
        code.prepare = quote!(let #lent = #scope.slice_mut::<#element>(#held.slot););
        // A reborrow lets a body with a `GlobalId` have the slice once for each work-item.
        code.argument = quote!(&mut *#lent);
    } else if may_be_fixture(param) {
        code.prepare = quote!(let #lent = #scope.input(&#held););
    } else {
        code.prepare = quote!(let #lent = #scope.slice::<#element>(#held.slot););
    }
    code
}

/// The code that takes an image from the runner for one call of the body.
fn lend_image(position: usize, pixel: &Type, rank: usize, passed: Passed) -> ParamCode {
    let scope = own("scope");
    let held = handle(position);
    let lent = own_at("lent", position);
    let prepare = if passed == Passed::Mutable {
        quote!(let mut #lent = #scope.image_mut::<#pixel, #rank>(#held.slot);)
    } else {
        quote!(let #lent = #scope.image::<#pixel, #rank>(#held.slot);)
    };
    let argument = match passed {
        Passed::Owned => quote!(::core::clone::Clone::clone(&#lent)),
        Passed::Shared => quote!(&#lent),
        Passed::Mutable => quote!(&mut #lent.copy),
    };
    ParamCode {
        prepare,
        argument,
        ..ParamCode::default()
    }
}

/// The code that takes a tensor from the runner for one call of the body.
fn lend_tensor(position: usize, element: &Type, mutable: bool) -> ParamCode {
    let scope = own("scope");
    let held = handle(position);
    let lent = own_at("lent", position);
    let (prepare, argument) = if mutable {
        (
            quote!(let mut #lent = #scope.tensor_mut::<#element, _>(&#held);),
            quote!(&mut #lent.copy),
        )
    } else {
        (
            quote!(let #lent = #scope.tensor::<#element, _>(&#held);),
            quote!(&#lent),
        )
    };
    ParamCode {
        prepare,
        argument,
        ..ParamCode::default()
    }
}
