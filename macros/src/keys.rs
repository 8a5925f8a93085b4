//! The keys of `#[kernel_test(..)]`.

use crate::bounds;
use crate::entry::{Entry, Value, comma_separated, entries, set};
use crate::exemption::{ALLOW, Exemption, FAILS, SKIP};
use crate::launch::{self, Launch};
use crate::python::PythonFunction;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Result, Token, Type, bracketed};

/// The keys besides those of a launch. An error suggests one of them for a misspelt key.
const OTHER_KEYS: [&str; 19] = [
    "source",
    "language",
    "launch",
    "options",
    "include",
    "types",
    "assume",
    "requires",
    "devices",
    "skip",
    "fails",
    "allow",
    "against",
    "timeout",
    "sub_group_size",
    "isolate",
    "function",
    "regressions",
    "sample",
];

/// Everything that `#[kernel_test(..)]` says. A key that may be repeated is a `Vec`.
#[derive(Default)]
pub struct Keys {
    /// One source of the program, or a list of them.
    pub source: Option<Expr>,
    /// What the key `language` says. [`Self::language`] also knows the default.
    language: Option<Language>,
    /// The name of the function that a `function` test checks.
    pub function: Option<Expr>,
    /// The launch keys outside any `launch(..)`.
    pub launch: Launch,
    /// Each `launch(..)`, in order.
    pub pipeline: Vec<Step>,
    /// Options for the kernels' compiler.
    pub options: Vec<Expr>,
    /// Folders in which `#include` looks.
    pub include: Vec<Expr>,
    /// The lists of `types(..)`.
    pub types: Vec<TypeList>,
    /// Conditions that a case must meet, or else be discarded.
    pub assume: Vec<Expr>,
    /// What a device must have, or else ignore the test.
    pub requires: Vec<Requirement>,
    /// The selector of the only devices to run on.
    pub devices: Option<Expr>,
    /// Where the test is ignored.
    pub skips: Vec<Exemption>,
    /// Where and how the test is known to fail.
    pub fails: Vec<Exemption>,
    /// The kinds of failure that do not fail the test.
    pub allows: Vec<Exemption>,
    /// What gives the expected results, if the body does not.
    pub against: Option<Against>,
    /// The words of the cases that run first.
    pub regressions: Vec<Expr>,
    /// How many of the combinations of values are listed.
    pub sample: Option<Expr>,
    /// The seconds that each case may take.
    pub timeout: Option<Expr>,
    /// The size of sub-group that the kernels are written for.
    pub sub_group_size: Option<Expr>,
    /// Whether each test gets a fresh process.
    pub isolate: bool,
    /// Every key, in the order written.
    pub all: Vec<Ident>,
}

/// The language of a test's kernels.
#[derive(Clone, Copy)]
pub enum Language {
    OpenCl,
    Cuda,
    Wgsl,
}

/// One `launch(..)` of a pipeline.
pub struct Step {
    /// The span of the word `launch`.
    pub span: Span,
    pub launch: Launch,
}

/// `T = [f32, f64]` in `types(..)`.
pub struct TypeList {
    /// The type parameter that takes each of the types in turn.
    pub name: Ident,
    pub types: Vec<Type>,
}

/// One entry of `requires(..)`.
pub enum Requirement {
    /// `fp64`, `images` or `spirv`, which is also the name of a field of the runtime's `Needs`.
    Flag(Ident),
    /// `fp16`, which stands for an extension.
    Fp16,
    /// `extension = ..`, with one name or several.
    Extension(Expr),
    /// `opencl = ..`, with the oldest version that will do.
    OpenCl(Expr),
}

/// `against = ..`.
pub struct Against {
    /// The span of the word `against`.
    pub span: Span,
    pub reference: Reference,
}

/// What gives the expected results in place of the body.
pub enum Reference {
    /// Another kernel on the same device.
    Launch(Box<Launch>),
    /// The same kernel on the other devices.
    Devices,
    /// A stored result.
    Snapshot,
    /// A function in a Python file.
    Python(Box<PythonFunction>),
}

impl Keys {
    pub fn parse(input: ParseStream) -> Result<Self> {
        let mut keys = Self::default();
        for entry in entries(input)? {
            keys.add(&entry)?;
            keys.all.push(entry.key);
        }
        Ok(keys)
    }

    fn add(&mut self, entry: &Entry) -> Result<()> {
        if self.launch.accept(entry)? {
            return Ok(());
        }
        match entry.key.to_string().as_str() {
            "source" => set(&mut self.source, entry, entry.value()?)?,
            "language" => set(&mut self.language, entry, Language::parse(entry)?)?,
            "function" => set(&mut self.function, entry, entry.value()?)?,
            "launch" => self.pipeline.push(Step::parse(entry)?),
            "options" => self.options.push(entry.value()?),
            "include" => self.include.push(entry.value()?),
            "types" => self.types.extend(entry.list(comma_separated::<TypeList>)?),
            "assume" => self.assume.push(entry.value()?),
            "requires" => {
                for required in entry.list(entries)? {
                    self.requires.push(Requirement::parse(&required)?);
                }
            }
            "devices" => set(&mut self.devices, entry, entry.value()?)?,
            "skip" => self.skips.push(Exemption::parse(entry, &SKIP)?),
            "fails" => self.fails.push(Exemption::parse(entry, &FAILS)?),
            "allow" => self.allows.push(Exemption::parse(entry, &ALLOW)?),
            "against" => set(&mut self.against, entry, Against::parse(entry)?)?,
            "regressions" => self.regressions.push(entry.value()?),
            "sample" => set(&mut self.sample, entry, entry.value()?)?,
            "sub_group_size" => set(&mut self.sub_group_size, entry, entry.value()?)?,
            "timeout" => set(&mut self.timeout, entry, entry.value()?)?,
            "isolate" => {
                entry.flag()?;
                self.isolate = true;
            }
            key if key == "spec" || bounds::NAMES.contains(&key) => {
                return Err(entry.error(format!(
                    "`{key}` belongs in `#[result(..)]`, on a parameter or on a `function` test \
                     itself"
                )));
            }
            _ => {
                let known = [&launch::KEYS[..], &OTHER_KEYS].concat();
                return Err(entry.unknown("a key of `#[kernel_test]`", &known));
            }
        }
        Ok(())
    }

    /// The language that `language` names, or else that of the first literal path in `source` whose
    /// extension tells one. The default is OpenCL C.
    pub fn language(&self) -> Language {
        self.language
            .or_else(|| {
                let literals = literals(self.source.to_token_stream());
                literals.iter().find_map(|path| Language::of_path(path))
            })
            .unwrap_or(Language::OpenCl)
    }

    /// The first key written that is one of `names`.
    pub fn first_of(&self, names: &[&str]) -> Option<&Ident> {
        self.all
            .iter()
            .find(|key| names.iter().any(|name| key == name))
    }

    /// The types that `types(..)` lists for the type parameter `name`.
    pub fn types_of(&self, name: &Ident) -> &[Type] {
        match self.types.iter().find(|list| list.name == *name) {
            Some(list) => &list.types,
            None => &[],
        }
    }

    /// The launches under test, in order.
    pub fn launches(&self) -> Vec<&Launch> {
        if self.source.is_some() && self.function.is_none() && self.pipeline.is_empty() {
            return vec![&self.launch];
        }
        self.pipeline.iter().map(|step| &step.launch).collect()
    }

    /// What `against` names.
    pub fn reference(&self) -> Option<&Reference> {
        self.against.as_ref().map(|against| &against.reference)
    }

    /// The launch of `against = launch(..)`.
    pub fn reference_launch(&self) -> Option<&Launch> {
        match self.reference()? {
            Reference::Launch(launch) => Some(launch),
            _ => None,
        }
    }
}

impl Step {
    fn parse(entry: &Entry) -> Result<Self> {
        Ok(Self {
            span: entry.key.span(),
            launch: Launch::parse(entry)?,
        })
    }
}

impl Parse for TypeList {
    fn parse(input: ParseStream) -> Result<Self> {
        let name = input.parse()?;
        input.parse::<Token![=]>()?;
        let list;
        let brackets = bracketed!(list in input);
        let types = comma_separated(&list)?;
        if types.is_empty() {
            return Err(Error::new(
                brackets.span.join(),
                "list at least one type, as in `types(T = [f32, f64])`",
            ));
        }
        Ok(Self { name, types })
    }
}

impl Requirement {
    const NAMES: [&str; 6] = ["fp64", "fp16", "images", "spirv", "extension", "opencl"];

    fn parse(entry: &Entry) -> Result<Self> {
        match entry.key.to_string().as_str() {
            "fp64" | "images" | "spirv" => {
                entry.flag()?;
                Ok(Self::Flag(entry.key.clone()))
            }
            "fp16" => {
                entry.flag()?;
                Ok(Self::Fp16)
            }
            "extension" => Ok(Self::Extension(entry.value()?)),
            "opencl" => Ok(Self::OpenCl(entry.value()?)),
            _ => Err(entry.unknown("a requirement", &Self::NAMES)),
        }
    }

    /// The user's expression, if the entry has one.
    pub fn value(&self) -> Option<&Expr> {
        match self {
            Self::Extension(value) | Self::OpenCl(value) => Some(value),
            Self::Flag(_) | Self::Fp16 => None,
        }
    }
}

impl Against {
    const USAGE: &str = "expected `against = launch(kernel = \"..\")`, `against = \
                         python(\"ref.py\", \"function\")`, `against = devices` or `against = \
                         snapshot`";

    fn parse(entry: &Entry) -> Result<Self> {
        let reference = match &entry.value {
            Value::List(_) => Reference::Launch(Box::new(Launch::parse(entry)?)),
            Value::Expr(Expr::Path(word)) if word.path.is_ident("devices") => Reference::Devices,
            Value::Expr(Expr::Path(word)) if word.path.is_ident("snapshot") => Reference::Snapshot,
            Value::Expr(other) => match PythonFunction::named_by(other) {
                Some(function) => Reference::Python(function),
                None => return Err(Error::new(other.span(), Self::USAGE)),
            },
            Value::Flag | Value::Type(_) => return Err(entry.error(Self::USAGE)),
        };
        Ok(Self {
            span: entry.key.span(),
            reference,
        })
    }
}

impl Language {
    fn parse(entry: &Entry) -> Result<Self> {
        match entry.value()?.to_token_stream().to_string().as_str() {
            "opencl" => Ok(Self::OpenCl),
            "cuda" => Ok(Self::Cuda),
            "wgsl" => Ok(Self::Wgsl),
            _ => Err(entry.error("expected `language = opencl`, `cuda` or `wgsl`")),
        }
    }

    /// `literal` is a path as it is written, with its quotes.
    fn of_path(literal: &str) -> Option<Self> {
        match literal.strip_suffix('"')?.rsplit_once('.')?.1 {
            "cu" | "cuh" => Some(Self::Cuda),
            "wgsl" => Some(Self::Wgsl),
            _ => None,
        }
    }
}

/// Every literal among some tokens, as it is written.
fn literals(tokens: TokenStream) -> Vec<String> {
    let within = |tree| match tree {
        TokenTree::Group(group) => literals(group.stream()),
        TokenTree::Literal(literal) => vec![literal.to_string()],
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(within).collect()
}
