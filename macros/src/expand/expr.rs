//! The user's expressions as the runtime's sizes, ranges and values.

use super::expander::{Expander, own};
use crate::attr::{Domain, Origin};
use crate::mention::mention;
use crate::param::Param;
use proc_macro2::Ident;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Lit, RangeLimits, Type};

/// An expression without the invisible or visible parentheses around it.
pub fn bare(value: &Expr) -> &Expr {
    match value {
        Expr::Group(syn::ExprGroup { expr, .. }) | Expr::Paren(syn::ExprParen { expr, .. }) => {
            bare(expr)
        }
        other => other,
    }
}

/// Whether it is made only of numbers without a suffix, and whether those are all integers.
pub fn untyped(value: &Expr) -> Option<bool> {
    match bare(value) {
        Expr::Lit(ExprLit {
            lit: Lit::Int(number),
            ..
        }) => number.suffix().is_empty().then_some(true),
        Expr::Lit(ExprLit {
            lit: Lit::Float(number),
            ..
        }) => number.suffix().is_empty().then_some(false),
        Expr::Unary(syn::ExprUnary {
            op: syn::UnOp::Neg(_),
            expr,
            ..
        }) => untyped(expr),
        Expr::Binary(binary) => Some(untyped(&binary.left)? & untyped(&binary.right)?),
        _ => None,
    }
}

/// Left alone, `1 << 40` would be an `i32`.
pub fn widened(value: &Expr) -> TokenStream {
    if untyped(value) == Some(true) {
        quote!(::core::convert::identity::<i128>(#value))
    } else {
        value.to_token_stream()
    }
}

impl Expander<'_> {
    /// A call whose type errors point at the user's expression.
    pub fn call(&self, function: &str, value: &Expr) -> TokenStream {
        let (private, function, argument) = (
            &self.private,
            syn::Ident::new(function, value.span()),
            widened(value),
        );
        quote!(#private::#function(#argument))
    }

    /// A `&dyn Dims`. The entries of a list may each have their own integer type.
    pub fn dims(&self, value: &Expr) -> TokenStream {
        match bare(value) {
            Expr::Array(list) => {
                let sizes = list.elems.iter().map(|size| self.call("whole", size));
                quote!(&[#(#sizes),*])
            }
            _ => {
                let sizes = widened(value);
                quote_spanned!(value.span()=> &(#sizes))
            }
        }
    }

    /// A `Span`. The ends of a range that is written out may each have their own type.
    pub fn range(&self, value: &Expr) -> TokenStream {
        let private = &self.private;
        let Expr::Range(range) = bare(value) else {
            return quote!(#private::Span::of(&(#value)));
        };
        let [start, end] = [&range.start, &range.end].map(|end| match end {
            Some(end) => {
                let number = self.call("number", end);
                quote!(::core::option::Option::Some(#number))
            }
            None => quote!(::core::option::Option::None),
        });
        let inclusive = matches!(range.limits, RangeLimits::Closed(_));
        quote!(#private::Span { start: #start, end: #end, inclusive: #inclusive })
    }

    pub fn domain(&self, origin: Option<&Origin>) -> TokenStream {
        let private = &self.private;
        match origin {
            Some(Origin::Random(Domain::Range(range))) => {
                let span = self.range(range);
                quote!(#private::Domain::Range(#span))
            }
            Some(Origin::Random(Domain::Finite)) => quote!(#private::Domain::Finite),
            Some(Origin::Random(Domain::Any)) => quote!(#private::Domain::Any),
            _ => quote!(#private::Domain::Default),
        }
    }

    /// `value` as a `ty`. Numbers convert to a type parameter, also inside the rows of a tuple.
    pub fn typed(&self, value: &Expr, ty: &Type) -> TokenStream {
        let private = &self.private;
        match (bare(value), ty) {
            (Expr::Tuple(row), Type::Tuple(types)) if row.elems.len() == types.elems.len() => {
                let cells = row
                    .elems
                    .iter()
                    .zip(&types.elems)
                    .map(|(cell, ty)| self.typed(cell, ty));
                quote!((#(#cells,)*))
            }
            _ if self.test.is_numeric(ty) => {
                let number = widened(value);
                quote!(#private::Convertible::convert::<#ty>(#number))
            }
            _ => value.to_token_stream(),
        }
    }

    /// An iterator of `item` over a list that the user gives.
    pub fn items(&self, list: &Expr, item: &Type) -> TokenStream {
        let private = &self.private;
        // An empty list has no item to infer a type from.
        if ["[]", "&[]", "vec![]", "Vec::new()"]
            .contains(&list.to_token_stream().to_string().replace(' ', "").as_str())
        {
            return quote!(::core::iter::empty::<#item>());
        }
        let converts = self.test.is_numeric(item);
        let function = syn::Ident::new(if converts { "converted" } else { "items" }, list.span());
        quote!(#private::#function::<#item, _>(#list))
    }

    /// An iterator over a listed parameter's values.
    pub fn listed(&self, param: &Param) -> TokenStream {
        let ty = &param.ty;
        match param.origin() {
            Some(Origin::Values(values)) => {
                let count = values.len();
                let values = values.iter().map(|value| self.typed(value, ty));
                quote!(::core::iter::IntoIterator::into_iter(::core::convert::identity::<[#ty; #count]>([#(#values),*])))
            }
            Some(Origin::ValuesIn(points)) => self.items(points, ty),
            _ => unreachable!("only listed parameters have lists"),
        }
    }

    /// `value` with `rng` in scope, if it wants that.
    pub fn with_rng(&self, param: &Param, value: &Expr, tokens: TokenStream) -> TokenStream {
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
        match mention(value, &[rng]).filter(|_| !is_taken) {
            Some(rng) => {
                quote!({ let mut #rng = #seeds.rng(#label); let #contents = #tokens; #contents })
            }
            None => tokens,
        }
    }

    /// The position of a listed parameter among the listed ones.
    pub fn pick(&self, position: usize, param: &Param) -> TokenStream {
        let (private, picks, listed) = (&self.private, own("picks"), self.listed(param));
        let axis = self.test.params[..position]
            .iter()
            .filter(|earlier| earlier.is_listed())
            .count();
        quote!(#private::pick(#listed, #picks[#axis]))
    }

    pub fn collected(&self, param: &Param, list: &Expr, element: &syn::Type) -> TokenStream {
        let items = self.items(list, element);
        self.with_rng(
            param,
            list,
            quote!(::core::iter::Iterator::collect::<::std::vec::Vec<#element>>(#items)),
        )
    }
}
/// The entries of a list that is written out, so that each may have its own type.
pub fn list_items(value: &Expr) -> Vec<&Expr> {
    if let Expr::Array(list) = bare(value) {
        list.elems.iter().collect()
    } else {
        vec![value]
    }
}
