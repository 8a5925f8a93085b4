//! What the keys of `#[kernel_test(..)]` and the bounds of its results come to in one case.

use super::args::ArgSource;
use super::function::Accuracy;
use super::{TypedBuffer, float};
use crate::compare::Rule;
use crate::data::{Element, Judge, Numeric, Tolerance, from_bytes};
use crate::failure::{Result, bail};
use crate::geometry::Geometry;
use crate::python::Function;
use crate::source::ProgramSpec;
use crate::text::counted;
use std::path::PathBuf;

/// One launch of a pipeline.
#[derive(Default)]
pub struct Launch {
    /// The kernel's name.
    pub kernel: String,
    /// Whether `kernel` gives that name, which is otherwise the test's.
    pub names_kernel: bool,
    pub geometry: Geometry,
    /// Every argument, if `args(..)` gives them by position.
    pub positional: Option<Vec<ArgSource>>,
    /// The arguments that `args(..)` gives by name.
    pub named: Vec<(&'static str, ArgSource)>,
    /// Whether `_ = Null` binds every parameter that nothing else does.
    pub nulls_the_rest: bool,
    /// The names and integers of every `..pairs` there, in order.
    pub spread: Vec<(String, i128)>,
}

/// What to build, launch and compare in one case.
#[derive(Default)]
pub struct Plan<'a> {
    pub program_spec: ProgramSpec,
    pub launches: Vec<Launch>,
    /// The launches of `against = launch(..)`.
    pub reference_launches: Vec<Launch>,
    /// The position of each compared result among the buffer parameters, and how it is compared.
    pub rules: Vec<(usize, Rule<'a>)>,
    /// The case's seconds, if they depend on its values.
    pub timeout: Option<f64>,
    /// What `against = python(..)` says.
    pub python: Option<PythonReference>,
    /// What to call, for a `function` test. Its bounds are the only rule.
    pub accuracy: Option<Accuracy<'a>>,
}

/// A `python(..)` in `against` or in `#[init]`, with the values that it may be given.
pub struct PythonReference {
    pub function: Function,
    /// Each parameter that is not a buffer, with its value as `Debug` prints it, if it has that.
    pub values: Vec<(&'static str, Option<String>)>,
}

impl PythonReference {
    pub fn new(file: PathBuf, name: String, values: Vec<(&'static str, Option<String>)>) -> Self {
        Self {
            function: Function { file, name },
            values,
        }
    }
}

impl<'a> Plan<'a> {
    pub fn kernel_names(&self) -> Vec<&str> {
        self.launches
            .iter()
            .chain(&self.reference_launches)
            .map(|launch| launch.kernel.as_str())
            .collect()
    }

    /// Has the buffer at `slot` compared with the reference.
    pub fn compare(&mut self, slot: usize, tolerance: Tolerance) {
        self.add_rule(slot, tolerance, None);
    }

    /// As [`Self::compare`], for a result that has `with = f`.
    pub fn compare_with<T: Element>(
        &mut self,
        slot: usize,
        tolerance: Tolerance,
        with: impl Fn(&T, &T) -> bool + 'a,
    ) {
        let judge =
            move |got: &[u8], expected: &[u8]| with(&from_bytes(got), &from_bytes(expected));
        self.add_rule(slot, tolerance, Some(Box::new(judge)));
    }

    fn add_rule(&mut self, slot: usize, tolerance: Tolerance, judge: Option<Box<Judge<'a>>>) {
        let rule = Rule {
            tolerance,
            judge,
            varying: Vec::new(),
        };
        self.rules.push((slot, rule));
    }

    /// Makes one bound of the last rule depend on the coordinates of each element of `result`.
    pub fn vary<T, const RANK: usize, N: Numeric>(
        &mut self,
        name: &str,
        result: &TypedBuffer<T>,
        field: fn(&mut Tolerance) -> &mut Option<f64>,
        bound: impl Fn([usize; RANK]) -> N + 'a,
    ) -> Result {
        let shape = result.shape();
        if shape.rank != RANK {
            bail!(
                "a bound of `{name}` takes {}, and `{name}` has the shape {:?}",
                counted(RANK, "coordinate"),
                shape.as_slice()
            );
        }
        let (_, rule) = self.rules.last_mut().expect("the rule has just been added");
        rule.varying.push(Box::new(move |index, tolerance| {
            *field(tolerance) = float(bound(shape.coordinates(index)))
        }));
        Ok(())
    }
}

/// The value of a `timeout` key.
pub fn seconds(timeout: impl Numeric) -> Result<f64> {
    let seconds = timeout.to_number().to_f64();
    if seconds.is_nan() || seconds <= 0.0 {
        bail!("`timeout = {seconds}` is not a positive number of seconds");
    }
    Ok(seconds)
}
