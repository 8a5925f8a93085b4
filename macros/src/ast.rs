//! A test, with the user's tokens kept for errors to point at.
//!
//! A test's expressions are evaluated at two times. The runner first lists the tests, and only the
//! *early* parameters have a value then. The *late* ones get theirs when a case runs.

use crate::attr::{Attrs, Origin, ResultAttr};
use crate::error::Errors;
use crate::keys::{Keys, Reference};
use crate::mention::mention;
use crate::param::Param;
use crate::ty::{Category, INTEGERS, is_named};
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use std::slice;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, Expr, FnArg, GenericParam, Generics, Ident, ItemFn, Lit, Meta, MetaNameValue,
    Result, ReturnType, Type,
};

/// A function with `#[kernel_test]`. It is parsed, and may still break the rules of `valid`.
pub struct Test {
    pub name: Ident,
    pub form: Form,
    pub keys: Keys,
    pub params: Vec<Param>,
    pub type_params: Vec<TypeParam>,
    /// The `#[result(..)]` on the function itself, which bounds a `function` test.
    pub result: Option<ResultAttr>,
    /// The reason of `#[ignore]`, as a string literal that may be empty.
    pub ignore: Option<TokenStream>,
    /// The expected text of `#[should_panic]`, as a string literal that may be empty.
    pub should_panic: Option<TokenStream>,
    /// The span of the body's first statement. An empty body has none.
    pub body: Option<Span>,
    /// The return type, if the function declares one.
    pub return_type: Option<Type>,
    /// The names of the parameters that have no value yet when tests are listed.
    late_names: Vec<Ident>,
    /// The statements of the body.
    body_tokens: TokenStream,
    /// The arguments of every parameter's attributes, and then the keys.
    attribute_tokens: TokenStream,
}

/// What a test runs. The first variant that fits is its form.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// The test has `function = ".."`, and checks that function of the kernel's language.
    Function,
    /// The test has a `source`, and the runner launches its kernels.
    Kernel,
    /// The test takes a `&Device`, and runs as written on each device.
    Device,
    /// The test takes a `&Platform`, and runs as written on each platform.
    Platform,
    /// The test runs once, without a device.
    Host,
}

/// A type parameter of the test, which takes each type that `types(..)` lists for it.
pub struct TypeParam {
    pub name: Ident,
    /// The macros that `#[define]` defines as the type.
    pub defines: Vec<Ident>,
    /// Whether it must be `Real` or `Integer`, so that numbers can convert to it.
    is_numeric: bool,
}

impl Test {
    pub fn parse(keys: TokenStream, function: &ItemFn) -> Result<Self> {
        let signature = &function.sig;
        if let Some(token) = &signature.asyncness {
            return Err(Error::new_spanned(
                token,
                "a test cannot be `async`; block on the future in its body",
            ));
        }
        let attribute_tokens = attribute_tokens(function, &keys);

        let mut errors = Errors::default();
        let keys = errors.keep(Keys::parse.parse2(keys)).unwrap_or_default();
        let mut params = Vec::new();
        for input in &signature.inputs {
            params.extend(errors.keep(Param::parse(input)));
        }
        errors.finish()?;

        let mut type_params = Vec::new();
        for param in &signature.generics.params {
            type_params.push(TypeParam::parse(param, &signature.generics)?);
        }
        Ok(Self {
            name: signature.ident.clone(),
            form: Form::of(&keys, &params),
            late_names: find_late_names(&mut params),
            keys,
            params,
            type_params,
            result: Attrs::parse(attrs_named(function, "result"))?.result,
            ignore: attr_text(function, "ignore")?,
            should_panic: attr_text(function, "should_panic")?,
            body: function.block.stmts.first().map(Spanned::span),
            return_type: match &signature.output {
                ReturnType::Type(_, ty) => Some((**ty).clone()),
                ReturnType::Default => None,
            },
            body_tokens: function.block.to_token_stream(),
            attribute_tokens,
        })
    }

    /// Whether `ty` is a type parameter that must be `Real` or `Integer`.
    pub fn is_numeric(&self, ty: &Type) -> bool {
        self.type_params
            .iter()
            .any(|param| param.is_numeric && is_named(ty, &[&param.name.to_string()]))
    }

    /// Whether `param` is an operand of the function whose accuracy is measured.
    pub fn is_operand(&self, param: &Param) -> bool {
        self.form == Form::Function
            && !param.is_device_or_platform()
            && matches!(param.origin(), None | Some(Origin::Random(_)))
    }

    /// Whether `param` is a result that the body only reads and asserts on, so nothing compares it.
    pub fn is_asserted(&self, param: &Param) -> bool {
        param.attrs.result.is_some()
            && !param.category.is_mutable_buffer()
            && self.body_is_reference()
    }

    /// Whether the kernel may leave elements of the result `param` unwritten.
    ///
    /// An ordinary body or a Python function decides by itself which elements are written. A
    /// `GlobalId` body or another launch could share a mistake of the launch under test, so there,
    /// as with any other reference, the result must say `partial`.
    pub fn may_be_partial(&self, param: &Param) -> bool {
        let reference_decides = match self.keys.reference() {
            None => !self.is_asserted(param) && !self.takes_global_id(),
            Some(reference) => matches!(reference, Reference::Python(_)),
        };
        let result = param.attrs.result.as_ref();
        reference_decides || result.is_some_and(|result| result.partial.is_some())
    }

    /// Whether the body takes a `GlobalId`, and so runs once for each work-item.
    pub fn takes_global_id(&self) -> bool {
        self.params
            .iter()
            .any(|param| matches!(param.category, Category::GlobalId))
    }

    /// The `&Device` parameter of a test whose launches the runner makes.
    pub fn device_beside_source(&self) -> Option<&Param> {
        if !matches!(self.form, Form::Kernel | Form::Function) {
            return None;
        }
        self.params
            .iter()
            .find(|param| matches!(param.category, Category::Device))
    }

    /// The parameters whose values, sizes or layouts depend on [`Self::device_beside_source`],
    /// directly or through another parameter.
    pub fn decided_by_device(&self) -> Vec<&Param> {
        let mut decided = Vec::new();
        let Some(device) = self.device_beside_source() else {
            return decided;
        };
        let mut names = device.names.clone();
        for param in &self.params {
            if mention(&param.attrs.data_tokens(), &names).is_some() {
                names.extend_from_slice(&param.names);
                decided.push(param);
            }
        }
        decided
    }

    /// Whether neither `against` nor a file gives the expected results.
    pub fn body_is_reference(&self) -> bool {
        self.keys.against.is_none()
            && self
                .params
                .iter()
                .all(|param| param.expected_file().is_none())
    }

    /// Whether the keys or the attributes of any parameter mention `param`.
    pub fn is_mentioned(&self, param: &Param) -> bool {
        mention(&self.attribute_tokens, &param.names).is_some()
    }

    /// Whether the body mentions `param`.
    pub fn is_used_by_body(&self, param: &Param) -> bool {
        mention(&self.body_tokens, &param.names).is_some()
    }

    /// The first place where `tokens` mentions a late parameter.
    pub fn late_mention(&self, tokens: &impl ToTokens) -> Option<Ident> {
        mention(tokens, &self.late_names)
    }

    /// Whether `value` can be evaluated when tests are listed.
    pub fn is_early(&self, value: &Expr) -> bool {
        self.late_mention(value).is_none()
    }
}

impl Form {
    fn of(keys: &Keys, params: &[Param]) -> Self {
        let is_device = |param: &Param| matches!(param.category, Category::Device);
        let is_platform = |param: &Param| matches!(param.category, Category::Platform);
        if keys.function.is_some() {
            Self::Function
        } else if keys.source.is_some() {
            Self::Kernel
        } else if params.iter().any(is_device) {
            Self::Device
        } else if params.iter().any(is_platform) {
            Self::Platform
        } else {
            Self::Host
        }
    }
}

impl TypeParam {
    fn parse(param: &GenericParam, generics: &Generics) -> Result<Self> {
        match param {
            GenericParam::Type(param) => {
                let name = &param.ident;
                let define = Attrs::parse(&param.attrs)?.define;
                Ok(Self {
                    name: name.clone(),
                    defines: define.map_or(Vec::new(), |define| define.names_or(name)),
                    is_numeric: has_numeric_trait(param, generics),
                })
            }
            GenericParam::Const(param) => Err(Error::new_spanned(
                param,
                "a test takes no const parameter; use `#[values(..)] #[define(NAME)]` on an \
                 ordinary one",
            )),
            GenericParam::Lifetime(param) => Err(Error::new_spanned(
                param,
                "a test takes no lifetime parameter; leave it out",
            )),
        }
    }
}

/// Whether `Real` or `Integer` is required of `param`, where it is declared or after `where`.
fn has_numeric_trait(param: &syn::TypeParam, generics: &Generics) -> bool {
    let traits = ["Real", "Integer"].map(|name| Ident::new(name, Span::call_site()));
    if let Some(clause) = &generics.where_clause {
        for predicate in &clause.predicates {
            if mention(predicate, slice::from_ref(&param.ident)).is_some()
                && mention(predicate, &traits).is_some()
            {
                return true;
            }
        }
    }
    mention(&param.bounds, &traits).is_some()
}

/// Marks the early parameters, and returns the names of the others.
fn find_late_names(params: &mut [Param]) -> Vec<Ident> {
    let mut late_names = Vec::new();
    for param in params {
        param.is_early = match param.origin() {
            Some(Origin::Init(value)) => {
                is_named(&param.ty, &INTEGERS)
                    && is_arithmetic(value)
                    && mention(value, &late_names).is_none()
            }
            _ => param.is_listed(),
        };
        if !param.is_early {
            late_names.extend_from_slice(&param.names);
        }
    }
    late_names
}

/// Whether `value` only combines literals and names, so that evaluating it again does no harm.
fn is_arithmetic(value: &Expr) -> bool {
    match value {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Binary(binary) => is_arithmetic(&binary.left) && is_arithmetic(&binary.right),
        Expr::Unary(unary) => is_arithmetic(&unary.expr),
        Expr::Paren(paren) => is_arithmetic(&paren.expr),
        Expr::Cast(cast) => is_arithmetic(&cast.expr),
        _ => false,
    }
}

/// The arguments of every parameter's attributes, and then the keys.
fn attribute_tokens(function: &ItemFn, keys: &TokenStream) -> TokenStream {
    let mut tokens = TokenStream::new();
    for input in &function.sig.inputs {
        let FnArg::Typed(typed) = input else {
            continue;
        };
        for attr in &typed.attrs {
            if let Meta::List(list) = &attr.meta {
                list.tokens.to_tokens(&mut tokens);
            }
        }
    }
    keys.to_tokens(&mut tokens);
    tokens
}

/// The attributes called `name` on the function itself.
pub fn attrs_named<'a>(function: &'a ItemFn, name: &str) -> impl Iterator<Item = &'a Attribute> {
    let attrs = function.attrs.iter();
    attrs.filter(move |attr| attr.path().is_ident(name))
}

/// The text of `#[name = ".."]` or `#[name(key = "..")]` on the function. A bare `#[name]` has the
/// empty text.
fn attr_text(function: &ItemFn, name: &str) -> Result<Option<TokenStream>> {
    let Some(attr) = attrs_named(function, name).next() else {
        return Ok(None);
    };
    let value = match &attr.meta {
        Meta::Path(_) => return Ok(Some("".to_token_stream())),
        Meta::NameValue(pair) => pair.value.clone(),
        Meta::List(list) => list.parse_args::<MetaNameValue>()?.value,
    };
    if let Expr::Lit(literal) = &value
        && let Lit::Str(text) = &literal.lit
    {
        return Ok(Some(text.to_token_stream()));
    }
    Err(Error::new_spanned(value, "expected a string"))
}
