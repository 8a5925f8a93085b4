//! The attributes of a parameter, and the `key = value` lists that all our attributes hold.

use crate::bounds::{self, Bounds};
use proc_macro2::{Span, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Ident, Meta, Result, Token, Type, parenthesized, token};

const NAMES: [&str; 11] = [
    "values",
    "values_in",
    "sizes",
    "init",
    "random",
    "result",
    "scratch",
    "local",
    "define",
    "unchecked",
    "normalized",
];

pub fn is_ours(attr: &Attribute) -> bool {
    NAMES.iter().any(|name| attr.path().is_ident(name))
}

/// Those that Rust itself allows on a parameter.
pub fn is_builtin(attr: &Attribute) -> bool {
    [
        "cfg", "cfg_attr", "allow", "warn", "deny", "forbid", "expect",
    ]
    .iter()
    .any(|name| attr.path().is_ident(name))
}

pub enum Value {
    Flag,
    Expr(Expr),
    Type(Type),
    /// `key(..)`, or `key = name(..)` for the keys whose value is a list of entries.
    List(TokenStream),
}

/// `key`, `key = value` or `key(..)`.
pub struct Entry {
    pub key: Ident,
    pub value: Value,
}

impl Parse for Entry {
    fn parse(input: ParseStream) -> Result<Self> {
        let key = input
            .call(Ident::parse_any)
            .map_err(|error| Error::new(error.span(), "expected `key = value` here"))?;
        let is_assigned = input.parse::<Option<Token![=]>>()?.is_some();
        let is_launch = is_assigned
            && key == "against"
            && input.peek2(token::Paren)
            && input.parse::<Ident>()? == "launch";
        let value = if is_launch || (!is_assigned && input.peek(token::Paren)) {
            let list;
            parenthesized!(list in input);
            Value::List(list.parse()?)
        } else if is_assigned && key == "stored_as" {
            Value::Type(input.parse()?)
        } else if is_assigned {
            Value::Expr(input.parse()?)
        } else {
            Value::Flag
        };
        Ok(Self { key, value })
    }
}

pub fn entries(input: ParseStream) -> Result<Vec<Entry>> {
    Ok(Punctuated::<Entry, Token![,]>::parse_terminated(input)?
        .into_iter()
        .collect())
}

pub fn entries_of(attr: &Attribute) -> Result<Vec<Entry>> {
    if matches!(attr.meta, Meta::Path(_)) {
        Ok(Vec::new())
    } else {
        attr.parse_args_with(entries)
    }
}

/// An error that suggests the nearest of `known`, or else lists them.
pub fn unknown(name: &str, span: Span, what: &str, known: &[&str]) -> Error {
    let distance = |other: &&&str| strsim::osa_distance(name, other);
    let advice = match known.iter().min_by_key(distance).filter(|nearest| {
        distance(nearest) <= name.len().div_ceil(3) || name.starts_with(**nearest)
    }) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("expected one of `{}`", known.join("`, `")),
    };
    Error::new(span, format!("`{name}` is not {what}; {advice}"))
}

impl Entry {
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(self.key.span(), message)
    }

    pub fn unknown(&self, what: &str, known: &[&str]) -> Error {
        unknown(&self.key.to_string(), self.key.span(), what, known)
    }

    pub fn value(&self) -> Result<Expr> {
        match &self.value {
            Value::Expr(value) => Ok(value.clone()),
            _ => Err(self.error(format!("`{0}` needs a value: `{0} = ..`", self.key))),
        }
    }

    pub fn flag(&self) -> Result<()> {
        if matches!(self.value, Value::Flag) {
            Ok(())
        } else {
            Err(self.error(format!("`{0}` takes no value; write just `{0}`", self.key)))
        }
    }

    pub fn list<T>(&self, parser: impl Parser<Output = T>) -> Result<T> {
        match &self.value {
            Value::List(tokens) => parser.parse2(tokens.clone()),
            _ => Err(self.error(format!("`{0}` takes a list: `{0}(..)`", self.key))),
        }
    }
}

pub fn set<T>(slot: &mut Option<T>, entry: &Entry, value: T) -> Result<()> {
    if slot.replace(value).is_some() {
        Err(entry.error(format!("`{}` is given twice; remove one", entry.key)))
    } else {
        Ok(())
    }
}

pub enum Domain {
    Default,
    Range(Expr),
    Finite,
    Any,
}

/// Where a parameter's value comes from.
pub enum Origin {
    Values(Vec<Expr>),
    ValuesIn(Expr),
    Sizes(Expr, Option<Box<Expr>>),
    Init(Expr),
    Random(Domain),
    Local,
}

#[derive(Default)]
pub struct ResultAttr {
    pub bounds: Bounds,
    pub stored_as: Option<Type>,
    /// Only on a function: the built-in whose bound in the specification applies.
    pub spec: Option<Expr>,
}

/// Everything that the attributes of one parameter say, each part with the span to blame.
#[derive(Default)]
pub struct Attrs {
    pub origin: Option<(Span, Origin)>,
    pub result: Option<(Span, ResultAttr)>,
    pub scratch: Option<Span>,
    /// `len` or `shape`, with the name of the attribute that holds it.
    pub extent: Option<(Ident, Expr, String)>,
    pub define: Option<(Span, Option<Ident>)>,
    pub unchecked: Option<Span>,
    pub normalized: Option<Span>,
}

impl Attrs {
    pub fn parse<'a>(attrs: impl IntoIterator<Item = &'a Attribute>) -> Result<Self> {
        let mut parsed = Self::default();
        let mut seen: Vec<String> = Vec::new();
        for attr in attrs.into_iter().filter(|attr| !is_builtin(attr)) {
            let name = attr
                .path()
                .get_ident()
                .map(Ident::to_string)
                .unwrap_or_default();
            if seen.contains(&name) {
                return Err(Error::new_spanned(
                    attr,
                    format!("`#[{name}]` is given twice; merge the two"),
                ));
            }
            parsed.add(&name, attr)?;
            seen.push(name);
        }
        Ok(parsed)
    }

    fn add(&mut self, name: &str, attr: &Attribute) -> Result<()> {
        let span = attr.path().span();
        let leading = |example: &str| {
            let usage = || {
                Error::new_spanned(
                    attr,
                    format!("`#[{name}]` needs an argument, as in `#[{name}({example})]`"),
                )
            };
            attr.meta
                .require_list()
                .ok()
                .filter(|list| !list.tokens.is_empty())
                .ok_or_else(usage)?
                .parse_args_with(|input: ParseStream| {
                    let first: Expr = input.parse()?;
                    Ok((
                        first,
                        if input.is_empty() {
                            Vec::new()
                        } else {
                            input.parse::<Token![,]>().and_then(|_| entries(input))?
                        },
                    ))
                })
        };
        let origin = match name {
            "values" => {
                let values = attr
                    .meta
                    .require_list()
                    .ok()
                    .map(|list| {
                        list.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)
                    })
                    .transpose()?;
                let values = values.filter(|values| !values.is_empty());
                Origin::Values(
                    values
                        .ok_or_else(|| {
                            Error::new_spanned(
                                attr,
                                "`#[values]` needs at least one value, as in `#[values(1, 2)]`",
                            )
                        })?
                        .into_iter()
                        .collect(),
                )
            }
            "values_in" => match leading("POINTS")? {
                (points, rest) if rest.is_empty() => Origin::ValuesIn(points),
                (_, rest) => {
                    return Err(rest[0]
                        .error("`#[values_in]` takes one array or iterator; list single values with `#[values(..)]`"));
                }
            },
            "sizes" => {
                let (range, rest) = leading("1..=4096").map_err(|error| {
                    Error::new(
                        error.span(),
                        "`#[sizes]` takes a range, as in `#[sizes(1..=4096)]`; list single sizes with `#[values(..)]`",
                    )
                })?;
                let mut step = None;
                for entry in &rest {
                    if entry.key != "step" {
                        return Err(entry.unknown("a key of `#[sizes]`", &["step"]));
                    }
                    set(&mut step, entry, Box::new(entry.value()?))?;
                }
                Origin::Sizes(range, step)
            }
            "init" => {
                let (value, rest) = leading("vec![0; n]")?;
                self.only_extent(name, &rest)?;
                Origin::Init(value)
            }
            "random" => Origin::Random(self.random(&entries_of(attr)?)?),
            "local" => self
                .only_extent(name, &entries_of(attr)?)
                .map(|()| Origin::Local)?,
            _ => return self.add_role(name, attr),
        };
        match self.origin.replace((span, origin)) {
            Some(_) => Err(Error::new_spanned(
                attr,
                "this parameter already has a value; keep one of `#[values]`, `#[values_in]`, `#[sizes]`, `#[init]`, `#[random]` and `#[local]`",
            )),
            None => Ok(()),
        }
    }

    fn add_role(&mut self, name: &str, attr: &Attribute) -> Result<()> {
        let span = attr.path().span();
        match name {
            "result" => self.result = Some((span, self.result_attr(&entries_of(attr)?)?)),
            "scratch" => {
                self.scratch = Some(self.only_extent(name, &entries_of(attr)?).map(|()| span)?)
            }
            "define" if matches!(attr.meta, Meta::Path(_)) => self.define = Some((span, None)),
            "define" => {
                let name = attr.parse_args_with(Ident::parse_any).map_err(|error| {
                    Error::new(
                        error.span(),
                        "`#[define]` takes the macro's name, as in `#[define(TILE)]`",
                    )
                })?;
                self.define = Some((span, Some(name)));
            }
            "unchecked" => self.unchecked = Some(attr.meta.require_path_only()?.span()),
            "normalized" => self.normalized = Some(attr.meta.require_path_only()?.span()),
            _ => {
                return Err(unknown(
                    name,
                    span,
                    "an attribute of a test's parameter",
                    &NAMES,
                ));
            }
        }
        Ok(())
    }

    /// Takes `entry` if it is `len` or `shape`.
    fn accept_extent(&mut self, attr: &str, entry: &Entry) -> Result<bool> {
        if entry.key != "len" && entry.key != "shape" {
            return Ok(false);
        }
        match self
            .extent
            .replace((entry.key.clone(), entry.value()?, attr.to_owned()))
        {
            Some((earlier, _, holder)) => Err(entry.error(format!(
                "the size is already given by `{earlier}` in `#[{holder}]`; remove one"
            ))),
            None => Ok(true),
        }
    }

    fn only_extent(&mut self, attr: &str, entries: &[Entry]) -> Result<()> {
        for entry in entries {
            if !self.accept_extent(attr, entry)? {
                return Err(entry.unknown(&format!("a key of `#[{attr}]`"), &["len", "shape"]));
            }
        }
        Ok(())
    }

    fn random(&mut self, entries: &[Entry]) -> Result<Domain> {
        let mut domain = None;
        for entry in entries {
            let given = match entry.key.to_string().as_str() {
                "range" => Domain::Range(entry.value()?),
                "finite" => entry.flag().map(|()| Domain::Finite)?,
                "any" => entry.flag().map(|()| Domain::Any)?,
                _ if self.accept_extent("random", entry)? => continue,
                _ => {
                    return Err(entry.unknown(
                        "a key of `#[random]`",
                        &["len", "shape", "range", "finite", "any"],
                    ));
                }
            };
            if domain.replace(given).is_some() {
                return Err(entry.error(
                    "the values are already chosen; keep one of `range`, `finite` and `any`",
                ));
            }
        }
        Ok(domain.unwrap_or(Domain::Default))
    }

    fn result_attr(&mut self, entries: &[Entry]) -> Result<ResultAttr> {
        let mut result = ResultAttr::default();
        for entry in entries {
            match &entry.value {
                Value::Type(ty) => set(&mut result.stored_as, entry, ty.clone())?,
                _ if entry.key == "spec" => set(&mut result.spec, entry, entry.value()?)?,
                _ if self.accept_extent("result", entry)? || result.bounds.accept(entry)? => {}
                _ => {
                    return Err(entry.unknown(
                        "a key of `#[result]`",
                        &[&["len", "shape", "stored_as"][..], &bounds::NAMES].concat(),
                    ));
                }
            }
        }
        Ok(result)
    }
}
