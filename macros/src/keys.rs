//! The keys of `#[kernel_test(..)]`.

use crate::entry::{Entry, Value, entries, set};
use crate::error::unknown;
use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, Ident, Lit, Result, Token, Type, bracketed};

const LAUNCH_KEYS: [&str; 6] = [
    "kernel",
    "global",
    "local",
    "offset",
    "exact_global",
    "args",
];
const OTHER_KEYS: [&str; 15] = [
    "source", "launch", "options", "include", "types", "assume", "requires", "devices", "skip",
    "fails", "allow", "against", "timeout", "isolate", "function",
];
const KINDS: [&str; 16] = [
    "mismatch",
    "unwritten",
    "out-of-bounds",
    "input-modified",
    "signature",
    "build",
    "launch",
    "race",
    "divergence",
    "uninitialised",
    "sanitizer",
    "vacuous",
    "crash",
    "timeout",
    "panic",
    "setup",
];
const FINDINGS: [&str; 5] = [
    "race",
    "divergence",
    "uninitialised",
    "out-of-bounds",
    "sanitizer",
];

pub struct Arg {
    pub name: Option<Ident>,
    pub value: Expr,
}

#[derive(Default)]
pub struct Launch {
    pub kernel: Option<Expr>,
    pub global: Option<Expr>,
    pub local: Option<Expr>,
    pub offset: Option<Expr>,
    pub exact_global: bool,
    pub args: Option<Vec<Arg>>,
    /// Every key, in the order written.
    pub keys: Vec<Ident>,
}

pub enum Against {
    Launch(Box<Launch>),
    Devices,
    Snapshot,
}

/// One `skip(..)`, `fails(..)` or `allow(..)`.
#[derive(Default)]
pub struct Note {
    pub on: Option<Expr>,
    /// The runtime's name for it.
    pub kind: Option<Ident>,
    pub message: Option<Expr>,
    pub reason: Option<Expr>,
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
    pub skips: Vec<Note>,
    pub fails: Vec<Note>,
    pub allows: Vec<Note>,
    pub against: Option<(Span, Against)>,
    pub timeout: Option<Expr>,
    pub isolate: bool,
    /// Every key, in the order written.
    pub all: Vec<Ident>,
}

impl Launch {
    /// Takes `entry` if it is a launch key.
    fn accept(&mut self, entry: &Entry) -> Result<bool> {
        let dims = || match entry.value()? {
            Expr::Array(list) if !(1..=3).contains(&list.elems.len()) => Err(Error::new_spanned(
                list,
                "a launch has one to three dimensions",
            )),
            value => Ok(value),
        };
        match entry.key.to_string().as_str() {
            "kernel" => set(&mut self.kernel, entry, entry.value()?)?,
            "global" => set(&mut self.global, entry, dims()?)?,
            "local" => set(&mut self.local, entry, dims()?)?,
            "offset" => set(&mut self.offset, entry, dims()?)?,
            "exact_global" => self.exact_global = entry.flag().map(|()| true)?,
            "args" => set(&mut self.args, entry, entry.list(args)?)?,
            _ => return Ok(false),
        }
        self.keys.push(entry.key.clone());
        Ok(true)
    }

    fn parse(list: &Entry) -> Result<Self> {
        let mut launch = Self::default();
        for entry in list.list(entries)? {
            if !launch.accept(&entry)? {
                return Err(entry.unknown("a key of `launch(..)`", &LAUNCH_KEYS));
            }
        }
        Ok(launch)
    }
}

fn args(input: ParseStream) -> Result<Vec<Arg>> {
    let arg = |input: ParseStream| {
        let is_named =
            input.peek(Ident::peek_any) && input.peek2(Token![=]) && !input.peek2(Token![==]);
        let name = is_named
            .then(|| {
                input
                    .call(Ident::parse_any)
                    .and_then(|name| input.parse::<Token![=]>().map(|_| name.unraw()))
            })
            .transpose()?;
        Ok(Arg {
            name,
            value: input.parse()?,
        })
    };
    let args: Vec<Arg> = input
        .parse_terminated(arg, Token![,])?
        .into_iter()
        .collect();
    for (position, arg) in args.iter().enumerate() {
        if arg.name.is_some() != args[0].name.is_some() {
            return Err(Error::new_spanned(
                &arg.value,
                "`args(..)` binds by name or by position, not both; name every argument, or none",
            ));
        }
        if let Some(name) = arg.name.as_ref().filter(|_| {
            args[..position]
                .iter()
                .any(|earlier| earlier.name == arg.name)
        }) {
            return Err(Error::new(
                name.span(),
                format!("`{name}` is bound twice; remove one"),
            ));
        }
    }
    Ok(args)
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

impl Note {
    fn parse(list: &Entry, allowed: &[&str], required: &[&str], kinds: &[&str]) -> Result<Self> {
        let given = if matches!(list.value, Value::Flag) {
            Vec::new()
        } else {
            list.list(entries)?
        };
        let mut note = Self::default();
        for entry in &given {
            match entry.key.to_string().as_str() {
                key if !allowed.contains(&key) => {
                    return Err(entry.unknown(&format!("a key of `{}(..)`", list.key), allowed));
                }
                "on" => set(&mut note.on, entry, entry.value()?)?,
                "kind" => set(&mut note.kind, entry, kind(&entry.value()?, kinds)?)?,
                "message" => set(&mut note.message, entry, entry.value()?)?,
                _ => set(&mut note.reason, entry, entry.value()?)?,
            }
        }
        match required
            .iter()
            .find(|key| given.iter().all(|entry| entry.key != key))
        {
            Some(missing) => {
                Err(list.error(format!("`{}(..)` needs `{missing} = \"..\"`", list.key)))
            }
            None => Ok(note),
        }
    }
}

fn kind(value: &Expr, known: &[&str]) -> Result<Ident> {
    let Expr::Lit(ExprLit {
        lit: Lit::Str(text),
        ..
    }) = value
    else {
        return Err(Error::new_spanned(
            value,
            "a kind is a string, such as `\"race\"`",
        ));
    };
    if !known.contains(&text.value().as_str()) {
        return Err(unknown(
            &text.value(),
            text.span(),
            "a kind that can be named here",
            known,
        ));
    }
    let capitalised: String = text
        .value()
        .split('-')
        .map(|word| word[..1].to_uppercase() + &word[1..])
        .collect();
    Ok(Ident::new(&capitalised, Span::call_site()))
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
                "skip" => keys
                    .skips
                    .push(Note::parse(entry, &["on", "reason"], &["reason"], &[])?),
                "fails" => keys.fails.push(Note::parse(
                    entry,
                    &["on", "kind", "message", "reason"],
                    &[],
                    &KINDS,
                )?),
                "allow" => keys.allows.push(Note::parse(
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
                        &[&LAUNCH_KEYS[..], &OTHER_KEYS].concat(),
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
