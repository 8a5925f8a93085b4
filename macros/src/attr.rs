//! The attributes of a parameter.

use crate::bounds::{self, Bounds};
use crate::entry::{Entry, Value, entries, entries_of, set};
use crate::error::unknown;
use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Ident, Meta, Result, Token, Type};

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
