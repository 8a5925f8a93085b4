//! Rust names for what a kernel's source has named.

use crate::run::scaffold::naming::words;
use crate::run::scaffold::shapes::{DraftExtent, Size};
use crate::signature::{Param, Signature};

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
                        extern false final fn for gen if impl in let loop macro match mod move \
                        mut override priv pub ref return static struct trait true try type typeof \
                        unsafe unsized use virtual where while yield";

/// Names that cannot be raw identifiers, or that mean something else in a test file.
const RESERVED: [&str; 6] = ["self", "super", "crate", "main", "rng", "ggml_axes"];

/// The names in one test.
pub struct Names {
    /// One for each of the kernel's parameters.
    params: Vec<String>,
    /// The name that each of the test's own sizes would like, and the one that it has.
    own: Vec<(&'static str, String)>,
}

impl Names {
    pub fn new(signature: &Signature, sizes: &[(Size, usize)]) -> Self {
        // Binding ignores letter case, but not underscores.
        let params = distinct(&signature.names(), |name| {
            let lower = name.to_lowercase().replace('$', "_");
            let parts: Vec<&str> = lower.split('_').filter(|part| !part.is_empty()).collect();
            parts.join("_")
        });
        let mut taken = params.clone();
        let mut own = Vec::new();
        for &(size, _) in sizes {
            if let Size::Own(wanted) = size {
                own.push((wanted, take(wanted, &mut taken)));
            }
        }
        Self { params, own }
    }

    pub fn param(&self, position: usize) -> &str {
        &self.params[position]
    }

    pub fn size(&self, size: Size) -> &str {
        match size {
            Size::Param(position) => self.param(position),
            Size::Own(wanted) => {
                let found = self.own.iter().find(|(known, _)| *known == wanted);
                &found.expect("every size is listed").1
            }
        }
    }

    pub fn extent(&self, extent: &DraftExtent) -> String {
        let mut factors = Vec::new();
        for &size in &extent.sizes {
            factors.push(self.size(size).to_owned());
        }
        if extent.factor != 1 || factors.is_empty() {
            factors.push(extent.factor.to_string());
        }
        factors.join(" * ")
    }
}

/// A distinct name for each test or field.
pub fn snake_case(names: &[&str]) -> Vec<String> {
    distinct(names, |name| words(name).join("_"))
}

pub fn struct_name(param: &Param) -> String {
    let mut name = String::new();
    for word in words(param.type_name.trim_start_matches("struct ")) {
        let mut letters = word.chars();
        name.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        name.extend(letters);
    }
    if !name.starts_with(char::is_alphabetic) {
        name.insert_str(0, "The");
    }
    // The suffix keeps it apart from the types of the prelude.
    name + "Struct"
}

/// An identifier for each name. Those that `respell` leaves as they are have the first pick.
fn distinct(names: &[&str], respell: impl Fn(&str) -> String) -> Vec<String> {
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.sort_by_key(|&at| respell(names[at]) != names[at]);
    let mut taken = Vec::new();
    let mut identifiers = vec![String::new(); names.len()];
    for at in order {
        identifiers[at] = take(&respell(names[at]), &mut taken);
    }
    identifiers
}

/// An identifier like `wanted` that is not among `taken`, which gains it.
fn take(wanted: &str, taken: &mut Vec<String>) -> String {
    let is_reserved = RESERVED.contains(&wanted) || wanted.starts_with("unwrapped");
    let base = match wanted {
        "" => "unnamed".to_owned(),
        _ if is_reserved || !wanted.starts_with(char::is_alphabetic) => format!("the_{wanted}"),
        _ => wanted.to_owned(),
    };
    let mut name = base.clone();
    if KEYWORDS.split_whitespace().any(|keyword| keyword == base) {
        name.insert_str(0, "r#");
    }
    let mut number = 1;
    while taken.contains(&name) {
        number += 1;
        name = format!("{base}_{number}");
    }
    taken.push(name.clone());
    name
}
