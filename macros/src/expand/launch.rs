//! One launch of a kernel as the runtime's `Launch`.

use super::expander::Expander;
use super::expr::{self, bare, unsuffixed};
use crate::launch::{Arg, Launch};
use crate::mention::mention;
use crate::param::Param;
use crate::tokens::option;
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, parse_quote};

impl Expander<'_> {
    /// The runtime's `Launch`. `sizes` is the launch that gives `global`, and any other size that
    /// this one lacks.
    pub fn launch(&self, launch: &Launch, sizes: &Launch) -> TokenStream {
        let private = &self.private;
        let kernel = match &launch.kernel {
            Some(kernel) => self.text(kernel),
            None => self.text(&self.test.name.unraw().to_string()),
        };
        let geometry = self.geometry(launch, sizes);

        let mut positional = Vec::new();
        let mut named = Vec::new();
        let mut nulls_the_rest = false;
        for Arg { name, value } in launch.args.iter().flatten() {
            let source = self.arg_source(value);
            match name.as_ref().map(Ident::to_string) {
                Some(name) if name == "_" => nulls_the_rest = true,
                Some(name) => named.push(quote!((#name, #source))),
                None => positional.push(source),
            }
        }
        // Without positional arguments, the runtime binds every parameter by name.
        let positional = if positional.is_empty() {
            quote!(::core::option::Option::None)
        } else {
            quote!(::core::option::Option::Some(::std::vec![#(#positional),*]))
        };
        let spread = self.spread(launch);
        let names_kernel = launch.kernel.is_some();
        quote! {
            #private::Launch {
                kernel: #kernel,
                names_kernel: #names_kernel,
                geometry: #geometry,
                positional: #positional,
                named: ::std::vec![#(#named),*],
                nulls_the_rest: #nulls_the_rest,
                spread: #spread,
            }
        }
    }

    /// The `Vec` of all the names and integers that the `..pairs` of `args(..)` give.
    fn spread(&self, launch: &Launch) -> TokenStream {
        let private = &self.private;
        if launch.spreads.is_empty() {
            return quote!(::std::vec::Vec::new());
        }
        let mut lists = Vec::new();
        for pairs in &launch.spreads {
            // A parameter is cloned, because the body and other launches may need it too.
            lists.push(
                match variable(pairs).and_then(|name| self.param_named(name)) {
                    Some(_) => quote!(#private::spread(::core::clone::Clone::clone(&#pairs))),
                    None => quote!(#private::spread(#pairs)),
                },
            );
        }
        quote!([#(#lists),*].concat())
    }

    fn geometry(&self, launch: &Launch, sizes: &Launch) -> TokenStream {
        let private = &self.private;
        // Only a test that expects to fail may omit `global`, and it gets one work-item.
        let one = parse_quote!(1);
        let global = self.optional_dims(sizes.global.as_ref().or(Some(&one)));
        let local = self.optional_dims(launch.local.as_ref().or(sizes.local.as_ref()));
        let offset = self.optional_dims(launch.offset.as_ref().or(sizes.offset.as_ref()));
        let exact_global = launch.exact_global || sizes.exact_global;
        let counts_groups = sizes.grid.is_some();
        let shared = launch
            .shared
            .as_ref()
            .or(sizes.shared.as_ref())
            .map_or(quote!(0), |bytes| self.whole(bytes));
        quote! {
            #private::Geometry {
                global: #global,
                local: #local,
                offset: #offset,
                exact_global: #exact_global,
                counts_groups: #counts_groups,
                shared: #shared,
            }
        }
    }

    fn optional_dims(&self, value: Option<&Expr>) -> TokenStream {
        let private = &self.private;
        let dims = value.map(|value| self.dims(value));
        option(dims.map(|dims| quote!(#private::Dims::dims(#dims))))
    }

    /// The runtime's `ArgSource` for one expression in `args(..)`.
    fn arg_source(&self, value: &Expr) -> TokenStream {
        let private = &self.private;
        if let Some(name) = variable(without_borrow(value))
            && self.param_named(name).is_some()
        {
            let label = name.unraw().to_string();
            return quote!(#private::ArgSource::Param(#label));
        }
        if let Some(sub_buffer) = self.sub_buffer(value) {
            return sub_buffer;
        }
        // Such a number takes the type of the kernel's parameter, which only the runtime knows.
        if unsuffixed(value).is_some() {
            let number = self.number(value);
            return quote!(#private::ArgSource::Value(#private::Argument::Literal(#number)));
        }
        // The expression may come to any of the buffers that it names, as `if masked { mask } else
        // { x }` does.
        let mut buffers = Vec::new();
        for param in &self.test.params {
            if param.category.is_buffer()
                && mention(value, &param.names).is_some()
                && let Some(name) = param.names.first()
            {
                let label = param.label();
                buffers.push(quote!((#label, #private::Passable::passed(&#name))));
            }
        }
        let value = quote_spanned!(value.span()=> &(#value));
        quote!(#private::ArgSource::of(#private::Passable::passed(#value), &[#(#buffers),*])?)
    }

    /// The `ArgSource` for `x[a..b]` or `&x[range]`, if `x` is a buffer. A plain `x[i]` is not one:
    /// it passes an element.
    fn sub_buffer(&self, value: &Expr) -> Option<TokenStream> {
        let Expr::Index(indexed) = without_borrow(value) else {
            return None;
        };
        let name = variable(&indexed.expr)?;
        let category = &self.param_named(name)?.category;
        let is_buffer = category.is_buffer() && !category.is_tensor();
        let is_range = matches!(bare(&indexed.index), Expr::Range(_));
        let is_borrowed = matches!(bare(value), Expr::Reference(_));
        if !is_buffer || !(is_range || is_borrowed) {
            return None;
        }
        let private = &self.private;
        let label = name.unraw().to_string();
        let range = expr::range(&indexed.index);
        Some(quote!(#private::ArgSource::View(#label, #range)))
    }

    fn param_named(&self, name: &Ident) -> Option<&Param> {
        let params = &self.test.params;
        params.iter().find(|param| param.names.contains(name))
    }
}

/// The `x` of `&x`, or else the expression itself.
fn without_borrow(value: &Expr) -> &Expr {
    match bare(value) {
        Expr::Reference(reference) => bare(&reference.expr),
        other => other,
    }
}

/// The name that `value` consists of, if it is nothing more.
fn variable(value: &Expr) -> Option<&Ident> {
    match bare(value) {
        Expr::Path(path) => path.path.get_ident(),
        _ => None,
    }
}
