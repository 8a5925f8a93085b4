//! A test and its parameters, with the user's tokens kept for errors to point at.

use crate::attr::{Attrs, Origin, ResultAttr};
use crate::keys::Keys;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{
    Error, Expr, ExprLit, FnArg, GenericArgument, GenericParam, Ident, ItemFn, Lit, Meta, Pat,
    PathArguments, Result, Type,
};

/// What a parameter's type says about it.
pub enum Shape {
    Slice {
        element: Type,
        mutable: bool,
    },
    /// `borrow` is whether the reference is mutable, if it is a reference.
    Image {
        pixel: Type,
        rank: usize,
        borrow: Option<bool>,
    },
    GlobalId,
    Device,
    Platform,
    /// Anything else. A reference to a fixture is made from an owned value.
    Value {
        borrow: Option<bool>,
    },
}

pub struct Param {
    /// Without `mut`.
    pub pattern: Pat,
    /// Every name that the pattern binds.
    pub names: Vec<Ident>,
    pub ty: Type,
    pub shape: Shape,
    pub attrs: Attrs,
}

pub struct Test {
    pub name: Ident,
    pub keys: Keys,
    pub params: Vec<Param>,
    /// Each type parameter, and the macro that it defines.
    pub type_params: Vec<(Ident, Option<Ident>)>,
    /// The `#[result(..)]` on a function whose accuracy is measured.
    pub result: Option<(Span, ResultAttr)>,
    pub ignore: Option<TokenStream>,
    pub should_panic: Option<TokenStream>,
    pub body: Option<Span>,
    pub returns_value: bool,
    numeric_params: Vec<Ident>,
    /// The arguments of every attribute.
    attribute_tokens: TokenStream,
}

fn last_segment(ty: &Type) -> Option<(String, Option<&Type>)> {
    let segment = match ty {
        Type::Path(path) => path.path.segments.last()?,
        Type::Group(group) => return last_segment(&group.elem),
        _ => return None,
    };
    let argument = match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => arguments.args.first(),
        _ => None,
    };
    Some((
        segment.ident.to_string(),
        if let Some(GenericArgument::Type(ty)) = argument {
            Some(ty)
        } else {
            None
        },
    ))
}

pub fn is_named(ty: &Type, names: &[&str]) -> bool {
    last_segment(ty).is_some_and(|(name, _)| names.contains(&name.as_str()))
}

pub const INTEGERS: [&str; 10] = [
    "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "isize", "usize",
];

impl Shape {
    fn of(ty: &Type, has_origin: bool) -> Self {
        let (inner, borrow) = match ty {
            Type::Group(group) => return Self::of(&group.elem, has_origin),
            Type::Reference(reference) => (&*reference.elem, Some(reference.mutability.is_some())),
            owned => (owned, None),
        };
        if let (Type::Slice(slice), Some(mutable)) = (inner, borrow) {
            return Self::Slice {
                element: (*slice.elem).clone(),
                mutable,
            };
        }
        let (name, argument) = last_segment(inner).unwrap_or_default();
        let rank = ["Image1dBuffer", "Image2d", "Image3d"]
            .iter()
            .position(|image| *image == name);
        match (name.as_str(), rank.zip(argument), borrow) {
            (_, Some((rank, pixel)), _) => Self::Image {
                pixel: pixel.clone(),
                rank: rank + 1,
                borrow,
            },
            ("GlobalId", _, None) => Self::GlobalId,
            ("Device", _, Some(false)) if !has_origin => Self::Device,
            ("Platform", _, Some(false)) if !has_origin => Self::Platform,
            _ => Self::Value { borrow },
        }
    }

    /// For a buffer or an image: its element type, and whether the body may write it.
    pub fn memory(&self) -> Option<(&Type, bool)> {
        match self {
            Self::Slice { element, mutable } => Some((element, *mutable)),
            Self::Image { pixel, borrow, .. } => Some((pixel, *borrow == Some(true))),
            _ => None,
        }
    }
}

/// Collects the names that `pattern` binds, and takes their `mut` away.
fn bind(pattern: &mut Pat, names: &mut Vec<Ident>) -> Result<()> {
    match pattern {
        Pat::Ident(name) => {
            name.mutability = None;
            names.push(name.ident.clone());
        }
        Pat::Tuple(tuple) => tuple
            .elems
            .iter_mut()
            .try_for_each(|inner| bind(inner, names))?,
        Pat::Slice(list) => list
            .elems
            .iter_mut()
            .try_for_each(|inner| bind(inner, names))?,
        Pat::Wild(_) => {}
        other => {
            return Err(Error::new_spanned(
                other,
                "a test's parameter is a name, or a tuple of names",
            ));
        }
    }
    Ok(())
}

impl Param {
    fn parse(input: &FnArg) -> Result<Self> {
        let FnArg::Typed(typed) = input else {
            return Err(Error::new_spanned(
                input,
                "a test is a free function; remove `self`",
            ));
        };
        let (attrs, mut pattern, mut names) = (
            Attrs::parse(&typed.attrs)?,
            (*typed.pat).clone(),
            Vec::new(),
        );
        bind(&mut pattern, &mut names)?;
        Ok(Self {
            pattern,
            names,
            shape: Shape::of(&typed.ty, attrs.origin.is_some()),
            ty: (*typed.ty).clone(),
            attrs,
        })
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.attrs.origin.as_ref().map(|(_, origin)| origin)
    }

    pub fn is_listed(&self) -> bool {
        matches!(self.origin(), Some(Origin::Values(_) | Origin::ValuesIn(_)))
    }

    /// The name that reports use.
    pub fn label(&self) -> String {
        self.names
            .first()
            .map_or("_".to_owned(), |name| name.unraw().to_string())
    }

    /// The `T` of a `Local<T>`.
    pub fn local_element(&self) -> Option<&Type> {
        last_segment(&self.ty)
            .filter(|(name, _)| name == "Local")?
            .1
    }

    /// The element type on the device, for a buffer or an image.
    pub fn stored_type(&self) -> Option<&Type> {
        self.attrs
            .result
            .as_ref()
            .and_then(|(_, result)| result.stored_as.as_ref())
            .or(self.shape.memory().map(|memory| memory.0))
    }
}

/// Where `tokens` first names one of `names`, also inside a format string.
pub fn mention(tokens: &impl ToTokens, names: &[&Ident]) -> Option<Ident> {
    let mut dots = 0;
    tokens.to_token_stream().into_iter().find_map(|token| {
        // One dot leads to a field or a method; two are a range.
        let is_field = dots == 1;
        dots = if matches!(&token, TokenTree::Punct(dot) if dot.as_char() == '.') {
            dots + 1
        } else {
            0
        };
        match &token {
            TokenTree::Ident(word) if !is_field => names.contains(&word).then(|| word.clone()),
            TokenTree::Group(group) => mention(&group.stream(), names),
            TokenTree::Literal(literal) => {
                let is_formatted = |name: &&&Ident| {
                    ['}', ':']
                        .iter()
                        .any(|end| literal.to_string().contains(&format!("{{{name}{end}")))
                };
                names
                    .iter()
                    .find(is_formatted)
                    .map(|name| Ident::new(&name.unraw().to_string(), literal.span()))
            }
            _ => None,
        }
    })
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
                        .map(|(_, name)| name.unwrap_or(param.ident.clone())),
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
    pub fn is_named_by_others(&self, position: usize) -> bool {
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
