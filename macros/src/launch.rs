//! The keys that describe one launch of a kernel.

use crate::entry::{Entry, entries, set};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Error, Expr, Ident, Result, Token};

pub const KEYS: [&str; 6] = [
    "kernel",
    "global",
    "local",
    "offset",
    "exact_global",
    "args",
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

impl Launch {
    /// Takes `entry` if it is a launch key.
    pub fn accept(&mut self, entry: &Entry) -> Result<bool> {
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

    pub fn parse(list: &Entry) -> Result<Self> {
        let mut launch = Self::default();
        for entry in list.list(entries)? {
            if !launch.accept(&entry)? {
                return Err(entry.unknown("a key of `launch(..)`", &KEYS));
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
