//! The named tests of one function, and what each needs of a device, known before anything runs.

use crate::data::{Dims, Element, Extents, Numeric, Scalar, layout_of};
use crate::failure::{Kind, Result, refuse};
use crate::limits::TESTS_PER_FUNCTION;
use crate::source::{OneOrMany, assumes_finite};
use std::collections::HashMap;

/// One `fails(..)`.
#[derive(Clone, Debug, Default)]
pub struct KnownFailure {
    pub on: Option<String>,
    pub kind: Option<Kind>,
    pub message: Option<String>,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub fp64: bool,
    pub images: bool,
    pub spirv: bool,
    pub extensions: Vec<String>,
    pub opencl: Option<String>,
    /// The local sizes that no `#[sizes]` or `#[random]` parameter decides.
    pub groups: Vec<Extents>,
    pub finite_only: bool,
    pub devices: Option<String>,
    /// A selector, or none for everywhere, and a reason.
    pub skips: Vec<(Option<String>, String)>,
    pub fails: Vec<KnownFailure>,
    pub allowed: Vec<Kind>,
    pub timeout: Option<f64>,
}

impl Needs {
    pub fn element<T: Element>(&mut self) {
        self.fp64 |= layout_of::<T>().holds(Scalar::F64);
    }

    /// Sizes that make no sense are reported when the test runs.
    pub fn local(&mut self, local: &dyn Dims) {
        self.groups
            .extend(Extents::new("local", &local.dims()).ok());
    }

    pub fn options(&mut self, options: &dyn OneOrMany<String>) {
        let mut list = Vec::new();
        options.append_to(&mut list);
        self.finite_only |= assumes_finite(&list);
    }

    pub fn timeout(&mut self, seconds: impl Numeric) -> Result {
        self.timeout = Some(super::seconds(seconds)?);
        Ok(())
    }
}

/// One combination of listed values.
#[derive(Debug)]
pub struct Combination {
    /// `::a=2.5::b=1`, or nothing.
    pub label: String,
    /// A position in each list of values.
    pub picks: Vec<usize>,
    pub needs: Needs,
}

#[derive(Default)]
pub struct Listing {
    axes: Vec<Vec<String>>,
    /// Of the next combination.
    position: usize,
    pub rows: Vec<Combination>,
}

impl Listing {
    /// An endless iterator ends here in an error.
    pub fn values<T>(values: impl Iterator<Item = T>) -> Vec<T> {
        values.take(TESTS_PER_FUNCTION + 1).collect()
    }

    /// Adds a list of values. `show` gives the text of a value for each of `names`, if it has one;
    /// `written` is its source text, if it has that.
    pub fn axis(
        &mut self,
        names: &[&str],
        written: &[&str],
        len: usize,
        show: &dyn Fn(usize) -> Vec<Option<String>>,
    ) -> Result {
        if self.combinations().saturating_mul(len) > TESTS_PER_FUNCTION {
            refuse!(
                "the listed values make more than the limit of {TESTS_PER_FUNCTION} tests for one function; list fewer, or use `#[sizes]`"
            );
        }
        let mut repeats: HashMap<String, usize> = HashMap::new();
        let label = |index: usize| {
            let part = |(name, shown): (&&str, Option<String>)| {
                let written = written
                    .get(index)
                    .filter(|_| names.len() == 1)
                    .map(|text| text.replace(' ', ""));
                format!(
                    "::{name}={}",
                    shown
                        .or(written)
                        .map_or_else(|| format!("#{index}"), |text| tidy(&text))
                )
            };
            let label: String = names.iter().zip(show(index)).map(part).collect();
            match *repeats
                .entry(label.clone())
                .and_modify(|count| *count += 1)
                .or_insert(1)
            {
                1 => label,
                nth => format!("{label}#{nth}"),
            }
        };
        self.axes.push((0..len).map(label).collect());
        Ok(())
    }

    fn combinations(&self) -> usize {
        self.axes.iter().map(Vec::len).product()
    }

    /// The next combination. Those that are not kept make no test.
    pub fn next_row(&mut self) -> Option<Combination> {
        if self.position == self.combinations() {
            return None;
        }
        let (mut picks, mut rest) = (vec![0; self.axes.len()], self.position);
        for (pick, axis) in picks.iter_mut().zip(&self.axes).rev() {
            (*pick, rest) = (rest % axis.len(), rest / axis.len());
        }
        self.position += 1;
        let label = picks
            .iter()
            .zip(&self.axes)
            .map(|(&pick, axis)| axis[pick].as_str())
            .collect();
        Some(Combination {
            label,
            picks,
            needs: Needs::default(),
        })
    }
}

/// A value's text as a part of a test's name: no spaces, no `::`, and not too long.
fn tidy(text: &str) -> String {
    const LONGEST: usize = 60;
    if text.len() <= LONGEST
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-'))
    {
        return text.to_owned();
    }
    let unquoted = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .filter(|inner| !inner.is_empty());
    let tight = match unquoted {
        Some(string) => string.replace("\\\"", "\""),
        None => [(", ", ","), (": ", ":"), (" { ", "{"), (" }", "}")]
            .iter()
            .fold(text.to_owned(), |text, (from, to)| text.replace(from, to)),
    };
    let tidy = tight
        .replace("::", ".")
        .replace(|c: char| c.is_whitespace() || c.is_control(), "_");
    match tidy.char_indices().nth(LONGEST) {
        Some((end, _)) => format!(
            "{}~{:06x}",
            &tidy[..end],
            xxhash_rust::xxh3::xxh3_64(text.as_bytes()) >> 40
        ),
        None => tidy,
    }
}
