//! The registry of the functions that are marked `#[kernel_test]`.

use super::case::Case;
use super::listing::{Combination, Listing};
use super::sample::choose;
use crate::device::LanguageKind;
use crate::failure::{Result, catch};
use std::sync::LazyLock;

/// How a test is written, which decides where it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// The test has a `source`, and the runner launches its kernels.
    Kernel,
    /// The test measures a function's accuracy.
    Function,
    /// The test takes a `&Device`.
    Device,
    /// The test takes a `&Platform`.
    Platform,
    /// The test has no device.
    Host,
}

impl Form {
    /// Whether the body drives a device itself.
    pub(crate) fn has_host_code(self) -> bool {
        matches!(self, Self::Device | Self::Platform)
    }
}

/// What a test's `against` key says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReferenceKind {
    /// The host computes the reference: with the body, with Python, or from files.
    Body,
    /// `against = launch(..)`.
    Kernel,
    /// `against = devices`.
    Devices,
    /// `against = snapshot`.
    Snapshot,
}

/// One choice of `types(..)`.
pub struct Variant {
    /// `::T=f32`, or nothing.
    pub label: &'static str,
    pub list: fn(&mut Listing) -> Result,
    pub evaluate: fn(&mut Case) -> Result,
}

/// What is known of a test function at compile time.
pub struct TestFunction {
    /// The path of its module, which starts with the crate's name.
    pub module: &'static str,
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub form: Form,
    pub language: LanguageKind,
    pub reference: ReferenceKind,
    pub variants: &'static [Variant],
    /// The reason of its `#[ignore]`, which may be empty.
    pub ignore: Option<&'static str>,
    /// The text that its `#[should_panic]` expects, which may be empty.
    pub should_panic: Option<&'static str>,
    /// Whether each of its tests needs a fresh process.
    pub isolate: bool,
    /// The names of its `#[sizes]` parameters.
    pub sizes: &'static [&'static str],
    /// Whether it has a `#[random]` parameter, so that data sets make a difference.
    pub random: bool,
    /// Whether one of those is a single value.
    pub random_scalars: bool,
    /// Whether its body is empty, although no other reference takes its place.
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

    /// The combinations of values of each variant, or the reason why it has none.
    pub fn list(&self) -> Vec<Result<Vec<Combination>>> {
        let mut lists = Vec::new();
        let mut sample = None;
        for variant in self.variants {
            let mut listing = Listing::default();
            let listed = catch(|| (variant.list)(&mut listing));
            listing.finish();
            sample = listing.sample;
            lists.push(listed.map(|()| listing.rows));
        }
        if let Some(count) = sample {
            keep_sample(&mut lists, count);
        }
        lists
    }

    pub fn location(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// Whether its reference is results that another run has kept.
    pub fn uses_recordings(&self) -> bool {
        matches!(
            self.reference,
            ReferenceKind::Devices | ReferenceKind::Snapshot
        )
    }
}

/// Cuts the lists of all variants down to `count` combinations in all. The choice of types counts
/// as one more list of values.
fn keep_sample(lists: &mut [Result<Vec<Combination>>], count: usize) {
    let mut rows = Vec::new();
    for (variant, list) in lists.iter().enumerate() {
        for combination in list.iter().flatten() {
            rows.push([&[variant], &combination.picks[..]].concat());
        }
    }
    let chosen = choose(&rows, count);
    let mut position = 0;
    for list in lists.iter_mut().flatten() {
        list.retain(|_| {
            position += 1;
            chosen.binary_search(&(position - 1)).is_ok()
        });
    }
}

/// Every test function, in an order that the runner and its workers agree on.
pub fn functions() -> &'static [&'static TestFunction] {
    static FUNCTIONS: LazyLock<Vec<&TestFunction>> = LazyLock::new(|| {
        let mut functions: Vec<_> = inventory::iter::<TestFunction>.into_iter().collect();
        functions.sort_by_cached_key(|function| (function.path(), function.module, function.line));
        functions
    });
    &FUNCTIONS
}

/// The languages of the tests that need a device. A target without any such test lists OpenCL's
/// devices.
pub fn languages() -> Vec<LanguageKind> {
    let is_used = |language: &LanguageKind| {
        functions()
            .iter()
            .any(|function| function.form != Form::Host && function.language == *language)
    };
    let used: Vec<_> = [LanguageKind::OpenCl, LanguageKind::Cuda, LanguageKind::Wgsl]
        .into_iter()
        .filter(is_used)
        .collect();
    if used.is_empty() {
        vec![LanguageKind::OpenCl]
    } else {
        used
    }
}
