//! The statements that turn a test's keys into the runtime's `Plan`.

use super::buffer;
use super::expander::{Expander, own};
use super::expr::list_items;
use crate::attr::ResultAttr;
use crate::keys::{Language, Reference};
use crate::param::Param;
use crate::python::PythonFunction;
use crate::ty::Category;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Pat};

impl Expander<'_> {
    /// Declares the plan. The statements run when every parameter has its value.
    pub fn plan(&self) -> TokenStream {
        let Self { test, private, .. } = self;
        let plan = own("plan");
        let mut code = quote! {
            let mut #plan = <#private::Plan<'_> as ::core::default::Default>::default();
        };
        code.extend(self.program_spec());
        code.extend(self.type_defines());
        for (position, param) in test.params.iter().enumerate() {
            code.extend(self.value_define(param));
            if let Some(result) = &param.attrs.result
                && !test.is_asserted(param)
            {
                code.extend(self.comparison(position, param, result));
            }
        }
        code.extend(self.launches());
        code.extend(self.python_reference());
        // An early timeout is already among the test's needs.
        if let Some(seconds) = &test.keys.timeout
            && !test.is_early(seconds)
        {
            code.extend(quote! {
                #plan.timeout = ::core::option::Option::Some(#private::seconds(#seconds)?);
            });
        }
        code
    }

    /// What the program is built from: its sources, options and include folders.
    fn program_spec(&self) -> TokenStream {
        let keys = &self.test.keys;
        let mut code = TokenStream::new();
        for source in keys.source.iter().flat_map(list_items) {
            code.extend(self.append_to_program_spec(quote!(sources), self.source(source)));
        }
        for options in keys.options.iter().flat_map(list_items) {
            code.extend(self.append_to_program_spec(quote!(options), options));
        }
        for folder in keys.include.iter().flat_map(list_items) {
            code.extend(self.append_to_program_spec(quote!(include), folder));
        }
        code
    }

    fn append_to_program_spec(&self, field: TokenStream, value: impl ToTokens) -> TokenStream {
        let private = &self.private;
        let plan = own("plan");
        quote!(#private::OneOrMany::append_to(&(#value), &mut #plan.program_spec.#field);)
    }

    /// Lets `Source::file(..).map(f)` name a function whether it takes a `&str` or a `String`.
    fn source(&self, source: &Expr) -> TokenStream {
        if let Expr::MethodCall(call) = source
            && starts_at_source(source)
            && let Some(function) = call.args.first()
        {
            let receiver = self.source(&call.receiver);
            // A closure without a type needs the method's own signature to infer one.
            if is_untyped_closure(function) {
                return quote!(#receiver.map(#function));
            }
            let private = &self.private;
            let text = own("text");
            return quote!(#receiver.map(|#text| #private::Transform::transform(#function, #text)));
        }
        source.to_token_stream()
    }

    /// The macros that `#[define]` makes of type parameters.
    fn type_defines(&self) -> TokenStream {
        let mut code = TokenStream::new();
        for param in &self.test.type_params {
            for name in &param.defines {
                let layout = self.layout_of(&param.name);
                let spelled = match self.test.keys.language() {
                    Language::Cuda => quote!(#layout.cuda_name()),
                    // The back end for WGSL translates OpenCL C's names.
                    Language::OpenCl | Language::Wgsl => quote!(#layout.opencl_name()),
                };
                code.extend(self.define(name, spelled));
            }
        }
        code
    }

    /// The macro that `#[define]` makes of a parameter's value, if it has that attribute.
    fn value_define(&self, param: &Param) -> Option<TokenStream> {
        let private = &self.private;
        let define = param.attrs.define.as_ref()?;
        let variable = param.names.first()?;
        let language = self.language_kind();
        let text = quote!(#private::Define::spell(&#variable, #private::LanguageKind::#language));
        Some(
            define
                .names_or(variable)
                .iter()
                .map(|name| self.define(name, text.clone()))
                .collect(),
        )
    }

    fn define(&self, name: &Ident, text: TokenStream) -> TokenStream {
        let private = &self.private;
        let plan = own("plan");
        let name = name.unraw().to_string();
        quote!(#plan.program_spec.defines.push((#private::text(#name), #text));)
    }

    /// Asks the runner to compare the buffer at `position` with the reference.
    fn comparison(&self, position: usize, param: &Param, result: &ResultAttr) -> TokenStream {
        let plan = own("plan");
        let held = buffer::handle(position);
        let element = param.category.element();
        let tolerance = result.bounds.tolerance(&self.private);
        let mut code = match &result.bounds.with {
            Some(with) => quote!(#plan.compare_with::<#element>(#held.slot, #tolerance, #with);),
            None => quote!(#plan.compare(#held.slot, #tolerance);),
        };
        let (private, label) = (&self.private, param.label());
        for (name, closure) in &result.varying {
            let field = Ident::new(name, closure.span());
            let bound = match closure.inputs.first() {
                Some(Pat::Ident(_) | Pat::Wild(_)) => quote!(#private::by_index(#closure)),
                _ => quote!(#closure),
            };
            code.extend(
                quote!(#plan.vary(#label, &#held, |tolerance| &mut tolerance.#field, #bound)?;),
            );
        }
        code
    }

    /// `against = python(..)`.
    fn python_reference(&self) -> Option<TokenStream> {
        let Reference::Python(function) = self.test.keys.reference()? else {
            return None;
        };
        let plan = own("plan");
        let function = self.python_function(function, &self.test.params);
        Some(quote!(#plan.python = ::core::option::Option::Some(#function);))
    }

    /// The runtime's `PythonReference`, with those of `params` that are not buffers, which the
    /// function may take too.
    pub fn python_function(&self, function: &PythonFunction, params: &[Param]) -> TokenStream {
        let private = &self.private;
        let values = params
            .iter()
            .filter(|param| matches!(param.category, Category::Value { .. }))
            .flat_map(|param| &param.names);
        let values = values.map(|name| {
            let label = name.unraw().to_string();
            quote!((#label, (&#private::Probe(&#name)).kt_show()))
        });
        let file = self.path(&function.file);
        let name = self.text(&function.name);
        quote!(#private::PythonReference::new(#file, #name, ::std::vec![#(#values),*]))
    }

    /// The launches under test, and that of `against = launch(..)`.
    fn launches(&self) -> TokenStream {
        let keys = &self.test.keys;
        let plan = own("plan");
        let launches = keys.launches();
        let mut code = TokenStream::new();
        for launch in &launches {
            let launch = self.launch(launch, launch);
            code.extend(quote!(#plan.launches.push(#launch);));
        }
        if let Some(reference) = keys.reference_launch()
            && let Some(last) = launches.last()
        {
            // A reference without a `global` of its own has the sizes of the last launch.
            let sizes = if reference.global.is_some() {
                reference
            } else {
                last
            };
            let launch = self.launch(reference, sizes);
            code.extend(quote!(#plan.reference_launches.push(#launch);));
        }
        code
    }
}

/// Whether `value` is `Source::constructor(..)`, followed by any number of `.map(..)`.
fn starts_at_source(value: &Expr) -> bool {
    match value {
        Expr::MethodCall(call) => call.method == "map" && starts_at_source(&call.receiver),
        Expr::Call(call) => {
            let Expr::Path(function) = &*call.func else {
                return false;
            };
            let segments = &function.path.segments;
            segments.iter().any(|segment| segment.ident == "Source")
        }
        _ => false,
    }
}

fn is_untyped_closure(function: &Expr) -> bool {
    let Expr::Closure(closure) = function else {
        return false;
    };
    !matches!(closure.inputs.first(), Some(Pat::Type(_)))
}
