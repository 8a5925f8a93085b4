//! A test, with the user's tokens kept for errors to point at.

use crate::attr::{Attrs, Origin, ResultAttr};
use crate::keys::Keys;
use crate::mention::mention;
use crate::param::Param;
use crate::ty::{INTEGERS, is_named};
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::parse::Parser;
use syn::{Error, Expr, ExprLit, FnArg, GenericParam, Ident, ItemFn, Lit, Meta, Result, Type};

pub struct Test {
    pub name: Ident,
    pub keys: Keys,
    pub params: Vec<Param>,
    /// Each type parameter, and the macro that it defines.
    pub type_params: Vec<(Ident, Option<Ident>)>,
    /// The `#[result(..)]` on a function whose accuracy is measured.
    pub result: Option<ResultAttr>,
    pub ignore: Option<TokenStream>,
    pub should_panic: Option<TokenStream>,
    pub body: Option<Span>,
    pub returns_value: bool,
    numeric_params: Vec<Ident>,
    /// The arguments of every attribute.
    attribute_tokens: TokenStream,
}

impl Test {
    pub fn parse(keys: TokenStream, function: &ItemFn) -> Result<Self> {
        if let Some(token) = &function.sig.asyncness {
            return Err(Error::new_spanned(
                token,
                "a test cannot be `async`; block on the future in its body",
            ));
        }
        // Mistakes in the keys and in each parameter are independent, so they are reported together.
        let mut errors = Vec::new();
        let attrs = function.sig.inputs.iter().flat_map(|input| {
            if let FnArg::Typed(typed) = input {
                &typed.attrs[..]
            } else {
                &[]
            }
        });
        let lists = attrs
            .filter_map(|attr| attr.meta.require_list().ok())
            .map(|list| list.tokens.clone());
        let attribute_tokens = lists.chain([keys.clone()]).collect();
        let keys = Keys::parse
            .parse2(keys)
            .map_err(|error| errors.push(error))
            .unwrap_or_default();
        let params = function
            .sig
            .inputs
            .iter()
            .filter_map(|input| Param::parse(input).map_err(|error| errors.push(error)).ok())
            .collect();
        crate::error::together(errors)?;

        let type_param = |param: &GenericParam| match param {
            GenericParam::Type(param) => Some(Attrs::parse(&param.attrs).map(|attrs| {
                (
                    param.ident.clone(),
                    attrs
                        .define
                        .map(|define| define.name.unwrap_or(param.ident.clone())),
                )
            })),
            GenericParam::Const(param) => Some(Err(Error::new_spanned(
                param,
                "a test takes no const parameter; use `#[values(..)] #[define(NAME)]` on an ordinary one",
            ))),
            GenericParam::Lifetime(param) => Some(Err(Error::new_spanned(
                param,
                "a test takes no lifetime parameter; leave it out",
            ))),
        };
        let named = |name: &'static str| {
            function
                .attrs
                .iter()
                .filter(move |attr| attr.path().is_ident(name))
        };
        let text = |name: &'static str| {
            named(name)
                .next()
                .map(|attr| message(&attr.meta))
                .transpose()
        };
        let (generics, numeric) = (
            &function.sig.generics,
            ["Real", "Integer"].map(|name| Ident::new(name, Span::call_site())),
        );
        let is_numeric = |param: &&syn::TypeParam| {
            let clauses = generics
                .where_clause
                .iter()
                .flat_map(|clause| &clause.predicates)
                .filter(|clause| mention(clause, &[&param.ident]).is_some());
            clauses
                .map(ToTokens::to_token_stream)
                .chain([param.bounds.to_token_stream()])
                .any(|bounds| mention(&bounds, &numeric.each_ref()).is_some())
        };
        Ok(Self {
            numeric_params: generics
                .type_params()
                .filter(is_numeric)
                .map(|param| param.ident.clone())
                .collect(),
            attribute_tokens,
            name: function.sig.ident.clone(),
            keys,
            params,
            type_params: function
                .sig
                .generics
                .params
                .iter()
                .filter_map(type_param)
                .collect::<Result<_>>()?,
            result: Attrs::parse(named("result"))?.result,
            ignore: text("ignore")?,
            should_panic: text("should_panic")?,
            body: function
                .block
                .stmts
                .first()
                .map(syn::spanned::Spanned::span),
            returns_value: matches!(function.sig.output, syn::ReturnType::Type(..)),
        })
    }

    /// Whether it is a type parameter bounded by `Real` or `Integer`.
    pub fn is_numeric(&self, ty: &Type) -> bool {
        self.numeric_params
            .iter()
            .any(|name| is_named(ty, &[&name.to_string()]))
    }

    /// Whether the keys or another parameter's attributes name this parameter.
    pub fn is_mentioned(&self, position: usize) -> bool {
        mention(
            &self.attribute_tokens,
            &self.params[position].names.iter().collect::<Vec<_>>(),
        )
        .is_some()
    }

    /// Whether a parameter has its value when tests are listed: it is listed, or a plain constant.
    pub fn is_early(&self, position: usize) -> bool {
        fn is_plain(value: &Expr) -> bool {
            match value {
                Expr::Lit(_) | Expr::Path(_) => true,
                Expr::Binary(binary) => is_plain(&binary.left) && is_plain(&binary.right),
                Expr::Unary(syn::ExprUnary { expr, .. })
                | Expr::Paren(syn::ExprParen { expr, .. })
                | Expr::Cast(syn::ExprCast { expr, .. }) => is_plain(expr),
                _ => false,
            }
        }
        let param = &self.params[position];
        match param.origin() {
            Some(Origin::Init(value)) if is_named(&param.ty, &INTEGERS) && is_plain(value) => {
                let late: Vec<_> = (0..position)
                    .filter(|&earlier| !self.is_early(earlier))
                    .flat_map(|earlier| &self.params[earlier].names)
                    .collect();
                mention(value, &late).is_none()
            }
            _ => param.is_listed(),
        }
    }

    /// Where `tokens` names a parameter that has no value when tests are listed.
    pub fn late_mention(&self, tokens: &impl ToTokens) -> Option<Ident> {
        let late: Vec<_> = (0..self.params.len())
            .filter(|&position| !self.is_early(position))
            .flat_map(|position| &self.params[position].names)
            .collect();
        mention(tokens, &late)
    }

    /// Whether it is an operand of the function whose accuracy is measured.
    pub fn is_operand(&self, param: &Param) -> bool {
        self.keys.function.is_some() && matches!(param.origin(), None | Some(Origin::Random(_)))
    }
}

/// The text of `#[ignore = ".."]` or `#[should_panic(expected = "..")]`, which may be empty.
fn message(meta: &Meta) -> Result<TokenStream> {
    let value = match meta {
        Meta::Path(_) => return Ok("".to_token_stream()),
        Meta::NameValue(pair) => pair.value.clone(),
        Meta::List(list) => list.parse_args::<syn::MetaNameValue>()?.value,
    };
    match value {
        Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Ok(text.to_token_stream()),
        other => Err(Error::new_spanned(other, "expected a string")),
    }
}
