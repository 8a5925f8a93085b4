//! The keys of `#[kernel_test(..)]`.

use crate::entry::{Entry, Value, entries, set};
use crate::exemption::{Exemption, FINDINGS, KINDS};
use crate::launch::{self, Launch};
use proc_macro2::Span;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Result, Token, Type, bracketed};

const OTHER_KEYS: [&str; 15] = [
    "source", "launch", "options", "include", "types", "assume", "requires", "devices", "skip",
    "fails", "allow", "against", "timeout", "isolate", "function",
];

pub enum Against {
    Launch(Box<Launch>),
    Devices,
    Snapshot,
}

#[derive(Default)]
pub struct Keys {
    pub source: Option<Expr>,
    pub function: Option<Expr>,
    /// The launch keys at the top level.
    pub launch: Launch,
    pub pipeline: Vec<(Span, Launch)>,
    pub options: Vec<Expr>,
    pub include: Vec<Expr>,
    pub types: Vec<(Ident, Vec<Type>)>,
    pub assume: Vec<Expr>,
    pub requires: Vec<Entry>,
    pub devices: Option<Expr>,
    pub skips: Vec<Exemption>,
    pub fails: Vec<Exemption>,
    pub allows: Vec<Exemption>,
    pub against: Option<(Span, Against)>,
    pub timeout: Option<Expr>,
    pub isolate: bool,
    /// Every key, in the order written.
    pub all: Vec<Ident>,
}

fn types(input: ParseStream) -> Result<Vec<(Ident, Vec<Type>)>> {
    let choice = |input: ParseStream| {
        let name: Ident = input.parse()?;
        input.parse::<Token![=]>()?;
        let list;
        let brackets = bracketed!(list in input);
        let types = Punctuated::<Type, Token![,]>::parse_terminated(&list)?;
        if types.is_empty() {
            return Err(Error::new(
                brackets.span.join(),
                "list at least one type, as in `types(T = [f32, f64])`",
            ));
        }
        Ok((name, types.into_iter().collect()))
    };
    Ok(input
        .parse_terminated(choice, Token![,])?
        .into_iter()
        .collect())
}

impl Keys {
    pub fn parse(input: ParseStream) -> Result<Self> {
        let mut keys = Self::default();
        for entry in &entries(input)? {
            match entry.key.to_string().as_str() {
                "source" => set(&mut keys.source, entry, entry.value()?)?,
                "function" => set(&mut keys.function, entry, entry.value()?)?,
                "launch" => keys
                    .pipeline
                    .push((entry.key.span(), Launch::parse(entry)?)),
                "options" => keys.options.push(entry.value()?),
                "include" => keys.include.push(entry.value()?),
                "types" => keys.types.extend(entry.list(types)?),
                "assume" => keys.assume.push(entry.value()?),
                "requires" => keys.requires.extend(requirements(entry)?),
                "devices" => set(&mut keys.devices, entry, entry.value()?)?,
                "skip" => keys.skips.push(Exemption::parse(
                    entry,
                    &["on", "reason"],
                    &["reason"],
                    &[],
                )?),
                "fails" => keys.fails.push(Exemption::parse(
                    entry,
                    &["on", "kind", "message", "reason"],
                    &[],
                    &KINDS,
                )?),
                "allow" => keys.allows.push(Exemption::parse(
                    entry,
                    &["kind", "reason"],
                    &["kind", "reason"],
                    &FINDINGS,
                )?),
                "against" => set(
                    &mut keys.against,
                    entry,
                    (entry.key.span(), against(entry)?),
                )?,
                "timeout" => set(&mut keys.timeout, entry, entry.value()?)?,
                "isolate" => keys.isolate = entry.flag().map(|()| true)?,
                key if key == "spec" || crate::bounds::NAMES.contains(&key) => {
                    return Err(entry.error(format!(
                        "`{key}` belongs in `#[result(..)]`, on a parameter or on a `function` test itself"
                    )));
                }
                _ if keys.launch.accept(entry)? => {}
                _ => {
                    return Err(entry.unknown(
                        "a key of `#[kernel_test]`",
                        &[&launch::KEYS[..], &OTHER_KEYS].concat(),
                    ));
                }
            }
            keys.all.push(entry.key.clone());
        }
        Ok(keys)
    }

    /// The launches under test, in order.
    pub fn launches(&self) -> Vec<&Launch> {
        match (&self.source, &self.function, &self.pipeline[..]) {
            (Some(_), None, []) => vec![&self.launch],
            (.., pipeline) => pipeline.iter().map(|(_, launch)| launch).collect(),
        }
    }

    pub fn reference_launch(&self) -> Option<&Launch> {
        if let Some((_, Against::Launch(launch))) = &self.against {
            Some(launch)
        } else {
            None
        }
    }
}

fn requirements(list: &Entry) -> Result<Vec<Entry>> {
    let given = list.list(entries)?;
    for entry in &given {
        match entry.key.to_string().as_str() {
            "fp64" | "fp16" | "images" | "spirv" => entry.flag()?,
            "extension" | "opencl" => drop(entry.value()?),
            _ => {
                return Err(entry.unknown(
                    "a requirement",
                    &["fp64", "fp16", "images", "spirv", "extension", "opencl"],
                ));
            }
        }
    }
    Ok(given)
}

fn against(entry: &Entry) -> Result<Against> {
    match &entry.value {
        Value::List(_) => Ok(Against::Launch(Box::new(Launch::parse(entry)?))),
        Value::Expr(Expr::Path(word)) if word.path.is_ident("devices") => Ok(Against::Devices),
        Value::Expr(Expr::Path(word)) if word.path.is_ident("snapshot") => Ok(Against::Snapshot),
        other => {
            let span = if let Value::Expr(value) = other {
                value.span()
            } else {
                entry.key.span()
            };
            Err(Error::new(
                span,
                "expected `against = launch(kernel = \"..\")`, `against = devices` or `against = snapshot`",
            ))
        }
    }
}
