//! `#[layout(..)]`: the layouts of a tensor that its kernel claims to handle.

use crate::entry::{entries_of, set};
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Ident, Result};

pub struct LayoutAttr {
    pub span: Span,
    /// Those of `offset`, `pitch` and `stride` that are given.
    pub freedoms: Vec<Ident>,
    /// The number of elements that offsets and outer strides are multiples of.
    pub align: Option<Expr>,
    /// The axes from outermost to innermost.
    pub order: Option<Expr>,
}

impl LayoutAttr {
    pub fn parse(attr: &Attribute) -> Result<Self> {
        let mut layout = Self {
            span: attr.path().span(),
            freedoms: Vec::new(),
            align: None,
            order: None,
        };
        for entry in &entries_of(attr)? {
            match entry.key.to_string().as_str() {
                "offset" | "pitch" | "stride" => {
                    entry.flag()?;
                    layout.freedoms.push(entry.key.clone());
                }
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

    pub fn has(&self, freedom: &str) -> bool {
        self.freedoms.iter().any(|given| given == freedom)
    }
}
