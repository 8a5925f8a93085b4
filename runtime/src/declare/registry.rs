//! The registry of spec tests.

use super::{Case, Listing};
use crate::failure::Result;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// It has a `source`, and its body is the reference.
    Kernel,
    /// It measures a function's accuracy.
    Function,
    Device,
    Platform,
    Host,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReferenceKind {
    /// The body, or another kernel: something that the worker computes itself.
    Body,
    Devices,
    Snapshot,
}

/// One choice of `types(..)`.
pub struct Variant {
    pub label: &'static str,
    pub list: fn(&mut Listing) -> Result,
    pub evaluate: fn(&mut Case) -> Result,
}

pub struct TestFunction {
    pub module: &'static str,
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub form: Form,
    pub reference: ReferenceKind,
    pub variants: &'static [Variant],
    /// With its reason, which may be empty.
    pub ignore: Option<&'static str>,
    /// With the text that the panic must hold.
    pub should_panic: Option<&'static str>,
    pub isolate: bool,
    /// How many `#[sizes]` parameters it has.
    pub sizes: usize,
    pub random: bool,
    pub random_scalars: bool,
    pub empty_body: bool,
}

inventory::collect!(TestFunction);

impl TestFunction {
    /// `module::function`, without the crate's name.
    pub fn path(&self) -> String {
        match self.module.split_once("::") {
            Some((_, module)) => format!("{}::{}", module.replace("r#", ""), self.name),
            None => self.name.to_owned(),
        }
    }

    pub fn location(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

/// Every record, in an order that the runner and its workers agree on.
pub fn functions() -> &'static [&'static TestFunction] {
    static RECORDS: LazyLock<Vec<&TestFunction>> = LazyLock::new(|| {
        let mut functions: Vec<_> = inventory::iter::<TestFunction>.into_iter().collect();
        functions.sort_by_cached_key(|record| (record.path(), record.module, record.line));
        functions
    });
    &RECORDS
}

/// What `main!()` knows of the test target that it stands in.
#[derive(Clone, Copy)]
pub struct Target {
    pub package: &'static str,
    pub crate_name: &'static str,
}
