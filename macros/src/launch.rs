//! The keys that describe one launch of a kernel.

use crate::entry::{Entry, comma_separated, entries, set};
use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, ExprRange, Ident, Result, Token};

/// The keys that a launch accepts.
pub const KEYS: [&str; 9] = [
    "kernel",
    "global",
    "local",
    "grid",
    "block",
    "shared",
    "offset",
    "exact_global",
    "args",
];

/// The keys of one `launch(..)`, or the same keys directly in `#[kernel_test(..)]`.
#[derive(Default)]
pub struct Launch {
    /// The kernel's name. The default is the test's name.
    pub kernel: Option<Expr>,
    /// The number of work-items, or of groups if it was given as `grid`.
    pub global: Option<Expr>,
    /// The span of the key `grid`, if that gave `global`.
    pub grid: Option<Span>,
    /// The bytes of dynamic shared memory.
    pub shared: Option<Expr>,
    /// The size of a work-group, which `block` also gives.
    pub local: Option<Expr>,
    /// The first global id.
    pub offset: Option<Expr>,
    /// Whether `global` stays as given, rather than being rounded up to a multiple of `local`.
    pub exact_global: bool,
    /// The arguments of `args(..)`. Either all of them have a name, or none has.
    pub args: Option<Vec<Arg>>,
    /// The expression of each `..pairs` in `args(..)`.
    pub spreads: Vec<Expr>,
    /// Every key, in the order written.
    pub keys: Vec<Ident>,
}

/// `value` or `name = value` in `args(..)`.
pub struct Arg {
    /// The kernel's parameter, without `r#`. An argument that has no name binds by position.
    pub name: Option<Ident>,
    pub value: Expr,
}

impl Launch {
    /// Parses `launch(..)` or `against = launch(..)`.
    pub fn parse(list: &Entry) -> Result<Self> {
        let mut launch = Self::default();
        for entry in list.list(entries)? {
            if !launch.accept(&entry)? {
                return Err(entry.unknown("a key of `launch(..)`", &KEYS));
            }
        }
        Ok(launch)
    }

    /// Takes `entry` if it is a launch key, and returns whether it was.
    pub fn accept(&mut self, entry: &Entry) -> Result<bool> {
        for (cuda, opencl) in [("grid", "global"), ("block", "local")] {
            let is_given = |name| entry.key == name || self.keys.iter().any(|key| key == name);
            if is_given(cuda) && is_given(opencl) {
                return Err(entry.error(format!(
                    "`{cuda}` stands in place of `{opencl}`; give one of them"
                )));
            }
        }
        match entry.key.to_string().as_str() {
            "kernel" => set(&mut self.kernel, entry, entry.value()?)?,
            "global" => set(&mut self.global, entry, dims(entry)?)?,
            "grid" => {
                set(&mut self.global, entry, dims(entry)?)?;
                self.grid = Some(entry.key.span());
            }
            "shared" => set(&mut self.shared, entry, entry.value()?)?,
            "local" | "block" => set(&mut self.local, entry, dims(entry)?)?,
            "offset" => set(&mut self.offset, entry, dims(entry)?)?,
            "exact_global" => {
                entry.flag()?;
                self.exact_global = true;
            }
            "args" => {
                let (args, spreads) = entry.list(args)?;
                set(&mut self.args, entry, args)?;
                self.spreads = spreads;
            }
            _ => return Ok(false),
        }
        self.keys.push(entry.key.clone());
        Ok(true)
    }
}

impl Parse for Arg {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut name = None;
        if input.peek(Ident::peek_any) && input.peek2(Token![=]) && !input.peek2(Token![==]) {
            name = Some(input.call(Ident::parse_any)?.unraw());
            input.parse::<Token![=]>()?;
        }
        let value = input.parse()?;
        Ok(Self { name, value })
    }
}

/// The value of a key that has one to three dimensions.
fn dims(entry: &Entry) -> Result<Expr> {
    let value = entry.value()?;
    if let Expr::Array(list) = &value
        && !(1..=3).contains(&list.elems.len())
    {
        return Err(Error::new_spanned(
            list,
            "a launch has one to three dimensions",
        ));
    }
    Ok(value)
}

/// Parses what `args(..)` holds into its arguments and the expressions of its `..pairs`.
fn args(input: ParseStream) -> Result<(Vec<Arg>, Vec<Expr>)> {
    let mut args = Vec::new();
    let mut spreads = Vec::new();
    for arg in comma_separated::<Arg>(input)? {
        match (&arg.name, &arg.value) {
            (
                None,
                Expr::Range(ExprRange {
                    start: None,
                    end: Some(pairs),
                    ..
                }),
            ) => spreads.push((**pairs).clone()),
            _ => args.push(arg),
        }
    }
    let by_name = !spreads.is_empty() || args.first().is_some_and(|arg| arg.name.is_some());
    for (position, arg) in args.iter().enumerate() {
        if arg.name.is_some() != by_name {
            return Err(Error::new_spanned(
                &arg.value,
                "`args(..)` binds by name or by position, not both; name every argument, or none",
            ));
        }
        if arg.name.as_ref().is_some_and(|name| name == "_") && !is_null(&arg.value) {
            return Err(Error::new_spanned(
                &arg.value,
                "the parameters that nothing else binds can only be null: write `_ = Null`",
            ));
        }
        let earlier = &args[..position];
        if let Some(name) = &arg.name
            && earlier.iter().any(|other| other.name == arg.name)
        {
            return Err(Error::new(
                name.span(),
                format!("`{name}` is bound twice; remove one"),
            ));
        }
    }
    Ok((args, spreads))
}

/// Whether `value` is a path that ends in `Null`.
fn is_null(value: &Expr) -> bool {
    let Expr::Path(value) = value else {
        return false;
    };
    let last = value.path.segments.last();
    last.is_some_and(|last| last.ident == "Null")
}
