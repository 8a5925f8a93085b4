//! The user's expressions as the runtime's sizes, ranges and values.

use super::expander::{Expander, own};
use crate::attr::{Domain, Origin};
use crate::mention::mention;
use crate::param::Param;
use crate::runtime;
use crate::tokens::option;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, RangeLimits, Type, UnOp};

/// An expression that is made only of numbers without a suffix, and so has no type of its own.
#[derive(PartialEq)]
pub enum Unsuffixed {
    /// All the numbers are integers.
    Integer,
    /// At least one is a float.
    Float,
}

/// Which sort of [`Unsuffixed`] expression `value` is, if it is one.
pub fn unsuffixed(value: &Expr) -> Option<Unsuffixed> {
    match bare(value) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(number) if number.suffix().is_empty() => Some(Unsuffixed::Integer),
            Lit::Float(number) if number.suffix().is_empty() => Some(Unsuffixed::Float),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => unsuffixed(&unary.expr),
        Expr::Binary(binary) => {
            let left = unsuffixed(&binary.left)?;
            let right = unsuffixed(&binary.right)?;
            Some(if left == right {
                left
            } else {
                Unsuffixed::Float
            })
        }
        _ => None,
    }
}

/// An expression without the invisible or visible parentheses around it.
pub fn bare(value: &Expr) -> &Expr {
    match value {
        Expr::Group(group) => bare(&group.expr),
        Expr::Paren(paren) => bare(&paren.expr),
        other => other,
    }
}

/// The items of a list that is written out, so that each may have its own type. Any other
/// expression is one item.
pub fn list_items(value: &Expr) -> Vec<&Expr> {
    match bare(value) {
        Expr::Array(list) => list.elems.iter().collect(),
        _ => vec![value],
    }
}

/// Makes unsuffixed integers `i128`. Left alone, `1 << 40` would overflow an `i32`.
fn widened(value: &Expr) -> TokenStream {
    if unsuffixed(value) == Some(Unsuffixed::Integer) {
        quote!(::core::convert::identity::<i128>(#value))
    } else {
        value.to_token_stream()
    }
}

/// Calls the runtime's conversion `function` on `value`. The call has the span of the user's
/// expression, so a type error points there.
fn convert(function: &str, value: &Expr) -> TokenStream {
    let private = runtime::private();
    let function = Ident::new(function, value.span());
    let argument = widened(value);
    quote!(#private::#function(#argument))
}

/// The runtime's `Span`, which is a range of numbers. The ends of a range that is written out may
/// each have their own type.
pub fn range(value: &Expr) -> TokenStream {
    let private = runtime::private();
    let Expr::Range(range) = bare(value) else {
        return quote!(#private::Span::of(&(#value)));
    };
    let [start, end] = [&range.start, &range.end]
        .map(|end| option(end.as_ref().map(|end| convert("number", end))));
    let inclusive = matches!(range.limits, RangeLimits::Closed(_));
    quote!(#private::Span { start: #start, end: #end, inclusive: #inclusive })
}

/// The runtime's `Domain`.
pub fn domain(domain: &Domain) -> TokenStream {
    let private = runtime::private();
    match domain {
        Domain::Range(values) => {
            let span = range(values);
            quote!(#private::Domain::Range(#span))
        }
        Domain::Finite => quote!(#private::Domain::Finite),
        Domain::Any => quote!(#private::Domain::Any),
        Domain::Default => quote!(#private::Domain::Default),
    }
}

fn is_empty_list(list: &Expr) -> bool {
    let text = list.to_token_stream().to_string().replace(' ', "");
    matches!(text.as_str(), "[]" | "&[]" | "vec![]" | "Vec::new()")
}

impl Expander<'_> {
    /// An `i128` from an integer of any type.
    pub fn whole(&self, value: &Expr) -> TokenStream {
        convert("whole", value)
    }

    /// The runtime's `Number` from a number of any type.
    pub fn number(&self, value: &Expr) -> TokenStream {
        convert("number", value)
    }

    /// A `String` from a string of any type.
    pub fn text(&self, value: &impl ToTokens) -> TokenStream {
        let private = &self.private;
        quote!(#private::text(&(#value)))
    }

    /// A `PathBuf` from a string or a path of any type.
    pub fn path(&self, value: &Expr) -> TokenStream {
        let private = &self.private;
        quote!(#private::path(&(#value)))
    }

    /// The runtime's description of the element type `ty`.
    pub fn layout_of(&self, ty: &impl ToTokens) -> TokenStream {
        let private = &self.private;
        quote!(#private::layout_of::<#ty>())
    }

    /// A `&dyn Dims`. The items of a list may each have their own integer type.
    pub fn dims(&self, value: &Expr) -> TokenStream {
        if let Expr::Array(list) = bare(value) {
            let sizes = list.elems.iter().map(|size| self.whole(size));
            return quote!(&[#(#sizes),*]);
        }
        let sizes = widened(value);
        quote_spanned!(value.span()=> &(#sizes))
    }

    /// The `&dyn Dims` of a parameter's `len` or `shape`, if it has one.
    pub fn extent(&self, param: &Param) -> Option<TokenStream> {
        let extent = param.attrs.extent.as_ref()?;
        Some(self.dims(&extent.value))
    }

    /// The runtime's `Domain` for a `#[random]` parameter or an operand.
    pub fn domain(&self, param: &Param) -> TokenStream {
        match param.origin() {
            Some(Origin::Random(given)) => domain(given),
            _ => domain(&Domain::Default),
        }
    }

    /// `value` as a `ty`. Numbers convert to a type parameter, also inside a tuple.
    pub fn typed(&self, value: &Expr, ty: &Type) -> TokenStream {
        if let Expr::Tuple(tuple) = bare(value)
            && let Type::Tuple(types) = ty
            && tuple.elems.len() == types.elems.len()
        {
            let pairs = tuple.elems.iter().zip(&types.elems);
            let fields = pairs.map(|(field, ty)| self.typed(field, ty));
            return quote!((#(#fields,)*));
        }
        if self.test.is_numeric(ty) {
            let private = &self.private;
            let number = widened(value);
            return quote!(#private::Convertible::convert::<#ty>(#number));
        }
        value.to_token_stream()
    }

    /// An iterator of `item` over a list that the user gives.
    fn items(&self, list: &Expr, item: &Type) -> TokenStream {
        // An empty list has no item to infer a type from.
        if is_empty_list(list) {
            return quote!(::core::iter::empty::<#item>());
        }
        let private = &self.private;
        let function = if self.test.is_numeric(item) {
            "converted"
        } else {
            "items"
        };
        let function = Ident::new(function, list.span());
        quote!(#private::#function::<#item, _>(#list))
    }

    /// A `Vec` of `element` from the `list` in a parameter's `#[init]`.
    pub fn collected(&self, param: &Param, list: &Expr, element: &Type) -> TokenStream {
        let items = self.items(list, element);
        let vector = quote!(::core::iter::Iterator::collect::<::std::vec::Vec<#element>>(#items));
        self.with_rng(param, list, vector)
    }

    /// Puts `rng` in scope for `code`, if the `init` expression that it was made from names that.
    pub fn with_rng(&self, param: &Param, init: &Expr, code: TokenStream) -> TokenStream {
        let name = Ident::new("rng", Span::call_site());
        // A parameter that is called `rng` keeps its name.
        if self
            .test
            .params
            .iter()
            .any(|param| param.names.contains(&name))
        {
            return code;
        }
        // Only a variable with the span of the user's own `rng` is visible to their expression.
        let Some(rng) = mention(init, &[name]) else {
            return code;
        };
        let seeds = own("seeds");
        let contents = own("contents");
        let label = param.label();
        // The second `let` drops the temporaries that borrow `rng` before `rng` itself.
        quote!({
            let mut #rng = #seeds.rng(#label);
            let #contents = #code;
            #contents
        })
    }

    /// An iterator over a listed parameter's values.
    pub fn listed(&self, param: &Param) -> TokenStream {
        let ty = &param.ty;
        match param.origin() {
            Some(Origin::Values(values)) => {
                let count = values.len();
                let values = values.iter().map(|value| self.typed(value, ty));
                let array = quote!(::core::convert::identity::<[#ty; #count]>([#(#values),*]));
                quote!(::core::iter::IntoIterator::into_iter(#array))
            }
            Some(Origin::ValuesIn(list)) => self.items(list, ty),
            _ => unreachable!("only listed parameters have lists"),
        }
    }

    /// The value that the listed parameter at `position` has in the test that is running.
    pub fn pick(&self, position: usize, param: &Param) -> TokenStream {
        let private = &self.private;
        let picks = own("picks");
        let listed = self.listed(param);
        // The runtime keeps one index for each listed parameter, in their order.
        let earlier = &self.test.params[..position];
        let axis = earlier.iter().filter(|param| param.is_listed()).count();
        quote!(#private::pick(#listed, #picks[#axis]))
    }
}
