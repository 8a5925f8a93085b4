//! The named tests of one function, and what each needs of a device, known before anything runs.

use crate::data::{Dims, Element, Extents, Numeric, Scalar, layout_of};
use crate::failure::{Kind, Result, bail};
use crate::generate::mix;
use crate::limits::TESTS_PER_FUNCTION;
use crate::source::{OneOrMany, assumes_finite};
use std::collections::{HashMap, HashSet};

/// A function with `sample` may have more combinations than the limit of tests. They are then drawn
/// at random until `assume` has kept this many, or twice the sample if that is more.
const ROWS_TO_CHOOSE_FROM: usize = 4096;
/// The drawing also ends after this many tries, since `assume` may keep almost none.
const MOST_DRAWS: usize = 1 << 20;

/// One `fails(..)`, with each of its keys that is given.
#[derive(Clone, Debug, Default)]
pub struct KnownFailure {
    /// The selector of the devices on which the test fails.
    pub on: Option<String>,
    pub kind: Option<Kind>,
    /// Text that the failure's report must hold.
    pub message: Option<String>,
    pub reason: Option<String>,
}

/// What one test needs of a device, and the other keys that are known when tests are listed.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub fp64: bool,
    pub images: bool,
    pub spirv: bool,
    pub extensions: Vec<String>,
    /// The least version of OpenCL, as the test spells it.
    pub opencl: Option<String>,
    /// The local sizes that no `#[sizes]` or `#[random]` parameter decides.
    pub groups: Vec<Extents>,
    /// Whether the build options promise the compiler that there is no NaN or infinity.
    pub finite_only: bool,
    /// The size of sub-group that the kernels are written for.
    pub sub_group_size: Option<usize>,
    /// The selector of the only devices that the test is for.
    pub devices: Option<String>,
    /// The selector, or none for everywhere, and the reason of each `skip(..)`.
    pub skips: Vec<(Option<String>, String)>,
    pub fails: Vec<KnownFailure>,
    /// The kind of each `allow(..)`.
    pub allowed: Vec<Kind>,
    /// The words of the cases that run first.
    pub regressions: Vec<String>,
    /// The seconds that each case may take.
    pub timeout: Option<f64>,
}

impl Needs {
    /// Notes what a device needs to hold elements of the type `T`.
    pub fn element<T: Element>(&mut self) {
        self.fp64 |= layout_of::<T>().holds(Scalar::F64);
    }

    /// Notes a work-group size. One that makes no sense is left out here, and reported when the
    /// test runs.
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
        self.timeout = Some(super::plan::seconds(seconds)?);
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

/// The combinations of one function's listed values, as generated code goes through them.
#[derive(Default)]
pub struct Listing {
    /// For each list of values, the part of a test's name that each value gives.
    axes: Vec<Vec<String>>,
    /// The number of the next combination.
    position: usize,
    /// How many combinations the function's `sample` keeps, if it has one.
    pub(super) sample: Option<usize>,
    /// The combinations that `assume` has kept.
    pub rows: Vec<Combination>,
}

impl Listing {
    /// Collects a list of values. It stops one past the limit, so that an endless iterator ends in
    /// an error.
    pub fn values<T>(values: impl Iterator<Item = T>) -> Vec<T> {
        values.take(TESTS_PER_FUNCTION + 1).collect()
    }

    /// Generated code calls this before it adds any list.
    pub fn sample(&mut self, count: i128) -> Result {
        if !(1..=TESTS_PER_FUNCTION as i128).contains(&count) {
            bail!("`sample = {count}` is not a number of tests from 1 to {TESTS_PER_FUNCTION}");
        }
        self.sample = Some(count as usize);
        Ok(())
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
        self.check_room_for(len)?;
        let mut repeats: HashMap<String, usize> = HashMap::new();
        let mut taken = HashSet::new();
        let mut labels = Vec::with_capacity(len);
        for index in 0..len {
            let written = written.get(index).filter(|_| names.len() == 1);
            let mut label = String::new();
            for (name, shown) in names.iter().zip(show(index)) {
                label += &match shown.or_else(|| Some(written?.replace(' ', ""))) {
                    Some(text) => format!("::{name}={}", tidy(&text)),
                    None => format!("::{name}=#{index}"),
                };
            }
            let count = repeats.entry(label.clone()).or_default();
            let mut unique = label.clone();
            // A value's own text may look like the name of a repeat.
            while !taken.insert(unique.clone()) {
                *count += 1;
                unique = format!("{label}#{}", *count + 1);
            }
            labels.push(unique);
        }
        self.axes.push(labels);
        Ok(())
    }

    /// Adds a list of values that the user has named.
    pub fn named_axis(&mut self, names: &[&str]) -> Result {
        self.check_room_for(names.len())?;
        self.axes
            .push(names.iter().map(|name| format!("::{name}")).collect());
        Ok(())
    }

    fn check_room_for(&self, len: usize) -> Result {
        let tests = if self.sample.is_some() {
            len
        } else {
            self.combinations().saturating_mul(len)
        };
        if tests > TESTS_PER_FUNCTION {
            bail!(
                "the listed values make more than the limit of {TESTS_PER_FUNCTION} tests for one \
                 function; list fewer, or use `sample` or `#[sizes]`"
            );
        }
        Ok(())
    }

    fn combinations(&self) -> usize {
        self.axes
            .iter()
            .map(Vec::len)
            .fold(1, usize::saturating_mul)
    }

    /// The next combination. Generated code pushes it to `rows` unless `assume` rejects it.
    pub fn next_row(&mut self) -> Option<Combination> {
        let picks = match self.combinations() {
            count if count > TESTS_PER_FUNCTION => self.draw()?,
            count if count == self.position => return None,
            _ => self.count_on(),
        };
        self.position += 1;
        Some(Combination {
            label: String::new(),
            picks,
            needs: Needs::default(),
        })
    }

    /// The picks of the combination with the number `position`. The last list changes fastest.
    fn count_on(&self) -> Vec<usize> {
        let mut picks = vec![0; self.axes.len()];
        let mut rest = self.position;
        for (pick, axis) in picks.iter_mut().zip(&self.axes).rev() {
            *pick = rest % axis.len();
            rest /= axis.len();
        }
        picks
    }

    /// There are too many combinations to go through, so a sample is chosen among some drawn ones.
    fn draw(&self) -> Option<Vec<usize>> {
        let enough = ROWS_TO_CHOOSE_FROM.max(2 * self.sample?);
        if self.rows.len() >= enough || self.position == MOST_DRAWS {
            return None;
        }
        let mut state = self.position as u64;
        let mut picks = Vec::with_capacity(self.axes.len());
        for axis in &self.axes {
            state = mix(state);
            picks.push((state % axis.len() as u64) as usize);
        }
        Some(picks)
    }

    /// Orders the rows and gives them their labels, once the generated code is done.
    pub(super) fn finish(&mut self) {
        self.rows.sort_by(|a, b| a.picks.cmp(&b.picks));
        self.rows.dedup_by(|a, b| a.picks == b.picks);
        for row in &mut self.rows {
            for (&pick, axis) in row.picks.iter().zip(&self.axes) {
                row.label += &axis[pick];
            }
        }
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
        None => text
            .replace(", ", ",")
            .replace(": ", ":")
            .replace(" { ", "{")
            .replace(" }", "}"),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_values_share_a_name() {
        let values = ["x#2", "x", "x", "x", "x#3"];
        let mut listing = Listing::default();
        let show = |index: usize| vec![Some(values[index].to_owned())];
        listing.axis(&["v"], &[], values.len(), &show).unwrap();
        assert_eq!(
            listing.axes[0],
            ["::v=x#2", "::v=x", "::v=x#3", "::v=x#4", "::v=x#3#2"]
        );
    }
}
