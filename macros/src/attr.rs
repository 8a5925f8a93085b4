//! The attributes of a parameter.

use crate::bounds::{self, Bounds};
use crate::entry::{Entry, Value, comma_separated, entries, entries_of, has_arguments, set};
use crate::error::unknown;
use crate::mention::mention;
use crate::python::PythonFunction;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, ExprClosure, Ident, Meta, Result, Token, Type};

/// The attributes that the macro reads on a parameter.
const NAMES: [&str; 13] = [
    "values",
    "values_in",
    "sizes",
    "init",
    "random",
    "file",
    "result",
    "scratch",
    "local",
    "define",
    "unchecked",
    "normalized",
    "layout",
];

/// The attributes that Rust itself allows on a parameter.
const BUILTINS: [&str; 7] = [
    "cfg", "cfg_attr", "allow", "warn", "deny", "forbid", "expect",
];

pub fn is_ours(attr: &Attribute) -> bool {
    NAMES.iter().any(|name| attr.path().is_ident(name))
}

pub fn is_builtin(attr: &Attribute) -> bool {
    BUILTINS.iter().any(|name| attr.path().is_ident(name))
}

/// Everything that the attributes of one parameter say. Each span is that of an attribute's name.
#[derive(Default)]
pub struct Attrs {
    pub origin: Option<OriginAttr>,
    /// The name of each value in `#[values(name = value, ..)]`. It is empty if they have no names.
    pub row_names: Vec<Ident>,
    pub result: Option<ResultAttr>,
    /// `#[scratch]`: kernels may write the buffer, and nothing compares it.
    pub scratch: Option<Span>,
    pub extent: Option<Extent>,
    pub define: Option<DefineAttr>,
    /// `#[unchecked]`: the kernel gets the bytes, whatever type it declares.
    pub unchecked: Option<Span>,
    /// `#[normalized]`: the kernel sees the image's integer channels as floats.
    pub normalized: Option<Span>,
    pub layout: Option<LayoutAttr>,
}

/// The one attribute that gives a parameter its value.
pub struct OriginAttr {
    pub span: Span,
    pub origin: Origin,
}

/// Where a parameter's value comes from.
pub enum Origin {
    /// `#[values(a, b)]` makes one test for each value.
    Values(Vec<Expr>),
    /// `#[values_in(list)]` makes one test for each item of an array or an iterator.
    ValuesIn(Expr),
    /// `#[sizes(range, step = n)]` tries several sizes within one test.
    Sizes {
        range: Expr,
        step: Option<Box<Expr>>,
    },
    /// `#[init(expr)]` evaluates the expression once for each case.
    Init(Expr),
    /// `#[init(python(file, function))]` has a Python function make the contents.
    Python(Box<PythonFunction>),
    /// `#[random(..)]` generates seeded data.
    Random(Domain),
    /// `#[file(path)]` reads the contents when the test runs.
    File(Expr),
    /// `#[local(..)]` reserves `__local` memory, which has a size and no contents.
    Local,
}

/// The values that `#[random]` chooses from.
pub enum Domain {
    /// No key says, so the runtime chooses.
    Default,
    /// `range = a..b`.
    Range(Expr),
    /// Every finite float.
    Finite,
    /// Every value of the type.
    Any,
}

/// `#[result(..)]`, on a parameter or on a `function` test itself.
pub struct ResultAttr {
    pub span: Span,
    pub bounds: Bounds,
    /// The bounds that are closures of an element's coordinates, each with its name.
    pub varying: Vec<(&'static str, ExprClosure)>,
    /// The input that the kernel lets this result overwrite.
    pub may_alias: Option<Expr>,
    /// The type on the device, where the body computes in a wider one.
    pub stored_as: Option<Type>,
    /// The file that holds the expected values.
    pub file: Option<Expr>,
    /// The built-in whose bound in the OpenCL specification applies to a `function` test.
    pub spec: Option<Expr>,
    /// `partial`: the kernel may leave elements unwritten.
    pub partial: Option<Span>,
}

/// `len = ..` or `shape = [..]`, which several attributes can hold.
pub struct Extent {
    /// The word `len` or `shape`.
    pub key: Ident,
    pub value: Expr,
    /// The name of the attribute that holds it.
    pub attr: String,
}

/// `#[define]`, `#[define(NAME)]` or `#[define(A, B)]`.
pub struct DefineAttr {
    pub span: Span,
    /// The names of the macros. The default is the parameter's name.
    names: Vec<Ident>,
}

impl DefineAttr {
    /// The names of the macros, or that of the `parameter` if the attribute gives none.
    pub fn names_or(&self, parameter: &Ident) -> Vec<Ident> {
        if self.names.is_empty() {
            vec![parameter.clone()]
        } else {
            self.names.clone()
        }
    }
}

impl Attrs {
    pub fn parse<'a>(attrs: impl IntoIterator<Item = &'a Attribute>) -> Result<Self> {
        let mut parsed = Self::default();
        let mut seen = Vec::new();
        for attr in attrs {
            if is_builtin(attr) {
                continue;
            }
            let name = name_of(attr);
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

    /// Whether the attributes say anything that only a buffer can have.
    pub fn describe_a_buffer(&self) -> bool {
        self.extent.is_some()
            || self.layout.is_some()
            || self.result.is_some()
            || self.scratch.is_some()
            || matches!(
                self.origin,
                Some(OriginAttr {
                    origin: Origin::File(_) | Origin::Python(_),
                    ..
                })
            )
    }

    /// For a parameter of the type `Option<..>`: whether the attributes give what it holds, rather
    /// than the `Option` itself.
    pub fn give_contents(&self) -> bool {
        let makes_option =
            ["Some", "None", "then", "then_some"].map(|name| Ident::new(name, Span::call_site()));
        match self.origin.as_ref().map(|attr| &attr.origin) {
            Some(Origin::Init(value)) => mention(value, &makes_option).is_none(),
            _ => self.describe_a_buffer(),
        }
    }

    /// The expressions that decide the parameter's contents. Its bounds are not among them.
    pub fn data_tokens(&self) -> TokenStream {
        let extent = self.extent.as_ref().map(|extent| &extent.value);
        let layout = self
            .layout
            .as_ref()
            .map(|LayoutAttr { align, order, .. }| quote!(#align, #order));
        let origin = match self.origin.as_ref().map(|attr| &attr.origin) {
            Some(Origin::Sizes { range, step }) => quote!(#range, #step),
            Some(
                Origin::Init(value) | Origin::File(value) | Origin::Random(Domain::Range(value)),
            ) => quote!(#value),
            _ => TokenStream::new(),
        };
        quote!(#origin, #extent, #layout)
    }

    fn add(&mut self, name: &str, attr: &Attribute) -> Result<()> {
        if let Some(origin) = self.parse_origin(name, attr)? {
            return self.set_origin(attr, origin);
        }
        let span = attr.path().span();
        match name {
            "result" => self.result = Some(self.parse_result(attr)?),
            "scratch" => {
                self.parse_extent(name, &entries_of(attr)?)?;
                self.scratch = Some(span);
            }
            "layout" => self.layout = Some(LayoutAttr::parse(attr)?),
            "define" => self.define = Some(parse_define(attr)?),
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

    /// Parses `attr` if it is one of those that give a value.
    fn parse_origin(&mut self, name: &str, attr: &Attribute) -> Result<Option<Origin>> {
        let origin = match name {
            "values" => {
                let rows = Rows::parse(attr)?;
                self.row_names = rows.names;
                Origin::Values(rows.values)
            }
            "values_in" => parse_values_in(attr)?,
            "sizes" => parse_sizes(attr)?,
            "init" => {
                let arguments = ExprThenEntries::of(attr, "vec![0; n]")?;
                self.parse_extent(name, &arguments.rest)?;
                match PythonFunction::named_by(&arguments.first) {
                    Some(function) => Origin::Python(function),
                    None => Origin::Init(arguments.first),
                }
            }
            "file" => {
                let arguments = ExprThenEntries::of(attr, "\"data/x.npy\"")?;
                self.parse_extent(name, &arguments.rest)?;
                Origin::File(arguments.first)
            }
            "random" => Origin::Random(self.parse_random(attr)?),
            "local" => {
                self.parse_extent(name, &entries_of(attr)?)?;
                Origin::Local
            }
            _ => return Ok(None),
        };
        Ok(Some(origin))
    }

    fn set_origin(&mut self, attr: &Attribute, origin: Origin) -> Result<()> {
        if self.origin.is_some() {
            return Err(Error::new_spanned(
                attr,
                "this parameter already has a value; keep one of `#[values]`, `#[values_in]`, \
                 `#[sizes]`, `#[init]`, `#[random]`, `#[file]` and `#[local]`",
            ));
        }
        let span = attr.path().span();
        self.origin = Some(OriginAttr { span, origin });
        Ok(())
    }

    fn parse_random(&mut self, attr: &Attribute) -> Result<Domain> {
        let mut domain = None;
        for entry in &entries_of(attr)? {
            if self.accept_extent("random", entry)? {
                continue;
            }
            if domain.replace(parse_domain(entry)?).is_some() {
                return Err(entry.error(
                    "the values are already chosen; keep one of `range`, `finite` and `any`",
                ));
            }
        }
        Ok(domain.unwrap_or(Domain::Default))
    }

    fn parse_result(&mut self, attr: &Attribute) -> Result<ResultAttr> {
        let mut result = ResultAttr {
            span: attr.path().span(),
            bounds: Bounds::default(),
            varying: Vec::new(),
            may_alias: None,
            stored_as: None,
            spec: None,
            file: None,
            partial: None,
        };
        for entry in &entries_of(attr)? {
            if self.accept_extent("result", entry)? || result.bounds.accept(entry)? {
                continue;
            }
            if let Value::Type(ty) = &entry.value {
                set(&mut result.stored_as, entry, ty.clone())?;
            } else if entry.key == "file" {
                set(&mut result.file, entry, entry.value()?)?;
            } else if entry.key == "may_alias" {
                set(&mut result.may_alias, entry, entry.value()?)?;
            } else if entry.key == "partial" {
                entry.flag()?;
                set(&mut result.partial, entry, entry.key.span())?;
            } else if entry.key == "spec" {
                set(&mut result.spec, entry, entry.value()?)?;
            } else {
                let known = [
                    &["len", "shape", "stored_as", "file", "partial", "may_alias"][..],
                    &bounds::NAMES,
                ]
                .concat();
                return Err(entry.unknown("a key of `#[result]`", &known));
            }
        }
        result.varying = result.bounds.take_closures();
        Ok(result)
    }

    /// Parses the entries of an attribute that takes only `len` or `shape`.
    fn parse_extent(&mut self, attr: &str, entries: &[Entry]) -> Result<()> {
        for entry in entries {
            if !self.accept_extent(attr, entry)? {
                return Err(entry.unknown(&format!("a key of `#[{attr}]`"), &["len", "shape"]));
            }
        }
        Ok(())
    }

    /// Takes `entry` if it is `len` or `shape`, and returns whether it was.
    fn accept_extent(&mut self, attr: &str, entry: &Entry) -> Result<bool> {
        if entry.key != "len" && entry.key != "shape" {
            return Ok(false);
        }
        let extent = Extent {
            key: entry.key.clone(),
            value: entry.value()?,
            attr: attr.to_owned(),
        };
        if let Some(earlier) = self.extent.replace(extent) {
            return Err(entry.error(format!(
                "the size is already given by `{}` in `#[{}]`; remove one",
                earlier.key, earlier.attr
            )));
        }
        Ok(true)
    }
}

/// The arguments of an attribute that starts with an expression: `#[name(first, rest..)]`.
struct ExprThenEntries {
    first: Expr,
    rest: Vec<Entry>,
}

impl ExprThenEntries {
    /// `example` is the argument that the error shows if there is none.
    fn of(attr: &Attribute, example: &str) -> Result<Self> {
        if !has_arguments(attr) {
            let name = name_of(attr);
            return Err(Error::new_spanned(
                attr,
                format!("`#[{name}]` needs an argument, as in `#[{name}({example})]`"),
            ));
        }
        attr.parse_args()
    }
}

impl Parse for ExprThenEntries {
    fn parse(input: ParseStream) -> Result<Self> {
        let first = input.parse()?;
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
        let rest = entries(input)?;
        Ok(Self { first, rest })
    }
}

/// The attribute's name, which is empty for a path of several segments.
fn name_of(attr: &Attribute) -> String {
    let name = attr.path().get_ident();
    name.map(Ident::to_string).unwrap_or_default()
}

fn parse_values_in(attr: &Attribute) -> Result<Origin> {
    let arguments = ExprThenEntries::of(attr, "POINTS")?;
    if let Some(extra) = arguments.rest.first() {
        return Err(extra.error(
            "`#[values_in]` takes one array or iterator; list single values with `#[values(..)]`",
        ));
    }
    Ok(Origin::ValuesIn(arguments.first))
}

fn parse_sizes(attr: &Attribute) -> Result<Origin> {
    let arguments = ExprThenEntries::of(attr, "1..=4096").map_err(|error| {
        Error::new(
            error.span(),
            "`#[sizes]` takes a range, as in `#[sizes(1..=4096)]`; list single sizes with \
             `#[values(..)]`",
        )
    })?;
    let mut step = None;
    for entry in &arguments.rest {
        if entry.key != "step" {
            return Err(entry.unknown("a key of `#[sizes]`", &["step"]));
        }
        set(&mut step, entry, Box::new(entry.value()?))?;
    }
    let range = arguments.first;
    Ok(Origin::Sizes { range, step })
}

fn parse_domain(entry: &Entry) -> Result<Domain> {
    match entry.key.to_string().as_str() {
        "range" => Ok(Domain::Range(entry.value()?)),
        "finite" => entry.flag().map(|()| Domain::Finite),
        "any" => entry.flag().map(|()| Domain::Any),
        _ => Err(entry.unknown(
            "a key of `#[random]`",
            &["len", "shape", "range", "finite", "any"],
        )),
    }
}

fn parse_define(attr: &Attribute) -> Result<DefineAttr> {
    let span = attr.path().span();
    if matches!(attr.meta, Meta::Path(_)) {
        return Ok(DefineAttr {
            span,
            names: Vec::new(),
        });
    }
    let list = |input: ParseStream| input.parse_terminated(Ident::parse_any, Token![,]);
    match attr.parse_args_with(list) {
        Ok(names) => Ok(DefineAttr {
            span,
            names: names.into_iter().collect(),
        }),
        Err(error) => Err(Error::new(
            error.span(),
            "`#[define]` takes the macro's name, as in `#[define(TILE)]`",
        )),
    }
}

/// The arguments of `#[values(..)]`.
#[derive(Default)]
pub struct Rows {
    /// The name of each value. It is empty if the values have no names.
    pub names: Vec<Ident>,
    pub values: Vec<Expr>,
}

impl Rows {
    pub fn parse(attr: &Attribute) -> Result<Self> {
        if !has_arguments(attr) {
            return Err(Error::new_spanned(
                attr,
                "`#[values]` needs at least one value, as in `#[values(1, 2)]`",
            ));
        }
        let mut rows = Self::default();
        let mut first_unnamed = None;
        for row in attr.parse_args_with(comma_separated::<Expr>)? {
            if let Expr::Assign(named) = row {
                rows.add_name(&named.left)?;
                rows.values.push(*named.right);
            } else {
                first_unnamed.get_or_insert(rows.values.len());
                rows.values.push(row);
            }
        }
        if let Some(position) = first_unnamed
            && !rows.names.is_empty()
        {
            return Err(Error::new_spanned(
                &rows.values[position],
                "other rows have names; name this one too, as in `small = 1`",
            ));
        }
        Ok(rows)
    }

    fn add_name(&mut self, written: &Expr) -> Result<()> {
        let name: Ident = syn::parse2(quote!(#written)).map_err(|_| {
            Error::new_spanned(written, "a row's name is one word, as in `small = 1`")
        })?;
        if self.names.contains(&name) {
            return Err(Error::new_spanned(
                name,
                "another row has this name; choose a new one",
            ));
        }
        self.names.push(name);
        Ok(())
    }
}

/// `#[layout(..)]`: the layouts of a tensor that the kernel claims to handle.
pub struct LayoutAttr {
    pub span: Span,
    /// Whether the data may start anywhere in its buffer.
    pub offset: bool,
    /// Whether every axis but the innermost may be padded.
    pub pitch: bool,
    /// Whether the innermost axis may skip elements too.
    pub stride: bool,
    /// The number of elements that offsets and outer strides are multiples of.
    pub align: Option<Expr>,
    /// The axes from outermost to innermost.
    pub order: Option<Expr>,
}

impl LayoutAttr {
    pub fn parse(attr: &Attribute) -> Result<Self> {
        let mut layout = Self {
            span: attr.path().span(),
            offset: false,
            pitch: false,
            stride: false,
            align: None,
            order: None,
        };
        for entry in &entries_of(attr)? {
            match entry.key.to_string().as_str() {
                "offset" => layout.offset = entry.flag().map(|()| true)?,
                "pitch" => layout.pitch = entry.flag().map(|()| true)?,
                "stride" => layout.stride = entry.flag().map(|()| true)?,
                "align" => set(&mut layout.align, entry, entry.value()?)?,
                "order" => set(&mut layout.order, entry, entry.value()?)?,
                _ => {
                    return Err(entry.unknown(
                        "a key of `#[layout]`",
                        &["offset", "pitch", "stride", "align", "order"],
                    ));
                }
            }
        }
        Ok(layout)
    }
}
