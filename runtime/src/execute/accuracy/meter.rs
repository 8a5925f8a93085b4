//! The errors of a function's results, in ULPs, with the allowances of the conformance tests.

use crate::compare::{Bounds, Closeness, ulp_size};
use crate::data::{Array, Flushing, Layout, Number, Scalar, Shape};
use crate::declare::{FillRows, Operand, SharedFillRows};
use crate::failure::{Result, catch};
use crate::language::BoundAt;
use std::borrow::Borrow;
use std::cell::LazyCell;
use std::ops::Range;
use std::thread;

/// How many inputs one thread holds the references of at a time.
const BLOCK: usize = 1 << 14;

/// The function's result for one input.
#[derive(Clone)]
pub struct Sample {
    /// The input in words.
    pub operands: String,
    pub expected: f64,
    pub got: f64,
    pub ulps: f64,
}

/// What some inputs have shown.
#[derive(Default)]
pub struct Errors {
    pub count: u64,
    /// How many were outside the bounds.
    pub wrong: u64,
    /// The first few of those.
    pub listed: Vec<Sample>,
    pub worst: Option<Sample>,
    /// Whether some reference rules out a function that returns only zeros.
    pub rejects_zeros: bool,
}

impl Errors {
    /// Adds what later inputs have shown, and lists at most `listed` wrong ones.
    pub fn absorb(&mut self, later: Self, listed: usize) {
        self.count += later.count;
        self.wrong += later.wrong;
        self.rejects_zeros |= later.rejects_zeros;
        self.listed.extend(later.listed);
        self.listed.truncate(listed);
        if later
            .worst
            .as_ref()
            .is_some_and(|sample| sample.ulps > self.worst_ulps())
        {
            self.worst = later.worst;
        }
    }

    fn worst_ulps(&self) -> f64 {
        self.worst.as_ref().map_or(-1.0, |worst| worst.ulps)
    }
}

/// The error of one result.
#[derive(Clone, Copy)]
struct Distance {
    ulps: f64,
    is_within: bool,
}

const EXACT: Distance = Distance {
    ulps: 0.0,
    is_within: true,
};

pub struct Meter<'a> {
    pub operands: &'a [Operand],
    /// The type of the references.
    pub computes: &'static Layout,
    pub bounds: Bounds,
    /// Whether the build may assume that there is no NaN or infinity.
    pub finite_only: bool,
    /// A second bound that a result may meet instead.
    pub relaxed: Option<BoundAt>,
    /// How many wrong inputs to keep.
    pub listed: usize,
}

impl Meter<'_> {
    /// Measures the results of one launch, on every core.
    pub fn measure(
        &self,
        body: &SharedFillRows,
        columns: &[&Array],
        got: &Array,
    ) -> Result<Errors> {
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let share = got.len().div_ceil(threads).next_multiple_of(BLOCK).max(1);
        thread::scope(|scope| {
            let mut parts = Vec::new();
            for first in (0..got.len()).step_by(share) {
                let rows = first..got.len().min(first + share);
                parts.push(
                    scope.spawn(move || catch(|| Ok(self.measure_rows(body, columns, got, rows)))),
                );
            }
            let mut errors = Errors::default();
            for part in parts {
                errors.absorb(part.join().expect("panics are caught")?, self.listed);
            }
            Ok(errors)
        })
    }

    pub fn measure_rows(
        &self,
        body: &FillRows,
        columns: &[&Array],
        got: &Array,
        rows: Range<usize>,
    ) -> Errors {
        let mut errors = Errors::default();
        for first in rows.clone().step_by(BLOCK) {
            let block = first..rows.end.min(first + BLOCK);
            let columns: Vec<Array> = columns.iter().map(|column| cut(column, &block)).collect();
            self.measure_block(body, &columns, &widened(&cut(got, &block)), &mut errors);
        }
        errors
    }

    fn measure_block(&self, body: &FillRows, columns: &[Array], got: &[f64], errors: &mut Errors) {
        let expected = self.references(body, columns);
        let flushed = LazyCell::new(|| {
            let sets = self.bounds.flushing.operand_sets(columns);
            Vec::from_iter(sets.iter().map(|columns| self.references(body, columns)))
        });
        errors.count += got.len() as u64;
        errors.rejects_zeros = errors.rejects_zeros
            || expected
                .iter()
                .any(|&value| value.is_finite() && !self.distance(0.0, value).is_within);
        let mut worst = errors.worst_ulps();
        for (row, (&got, &expected)) in got.iter().zip(&expected).enumerate() {
            let mut distance = self.distance(got, expected);
            if !distance.is_within && self.bounds.flushing != Flushing::NONE {
                let mut others = flushed
                    .iter()
                    .map(|references| self.distance(got, references[row]));
                distance = others.find(|other| other.is_within).unwrap_or(distance);
            }
            let ulps = distance.ulps;
            let is_within =
                distance.is_within || self.meets_relaxed(&columns[0], row, got, expected);
            let sample = || Sample {
                operands: describe_row(self.operands, columns, row),
                expected,
                got,
                ulps,
            };
            if !is_within {
                errors.wrong += 1;
                if errors.listed.len() < self.listed {
                    errors.listed.push(sample());
                }
            }
            if ulps > worst {
                worst = ulps;
                errors.worst = Some(sample());
            }
        }
    }

    fn meets_relaxed(&self, first_operands: &Array, row: usize, got: f64, expected: f64) -> bool {
        let Some(bound_at) = self.relaxed else {
            return false;
        };
        let operand = first_operands.number(row, &first_operands.layout.leaves[0]);
        let relaxed = Self {
            bounds: Bounds {
                tolerance: bound_at(operand.to_f64()),
                ..self.bounds
            },
            ..*self
        };
        relaxed.distance(got, expected).is_within
    }

    fn references(&self, body: &FillRows, columns: &[Array]) -> Vec<f64> {
        let mut expected = Array::zeroed(self.computes, columns[0].shape);
        body(columns, &mut expected);
        widened(&expected)
    }

    #[inline]
    fn distance(&self, mut got: f64, expected: f64) -> Distance {
        let stored = self.bounds.stored;
        if !got.is_finite() || !expected.is_finite() {
            let rounded = stored.round(expected);
            if self.finite_only && !rounded.is_finite() {
                return EXACT;
            }
            // An infinity that comes too early stands for the value after the largest finite one.
            if got.is_infinite() && got != rounded && stored != Scalar::F64 {
                got = 2f64.powi(stored.float_format().1 + 1).copysign(got);
            }
        } else if got == 0.0 && self.may_flush(expected) {
            return EXACT;
        }
        match self
            .bounds
            .measure(Number::Float(got), Number::Float(expected))
        {
            Closeness::Same => EXACT,
            Closeness::Apart { error, within, .. } => Distance {
                ulps: error / ulp_size(stored, expected),
                is_within: within,
            },
            Closeness::Different => Distance {
                ulps: f64::INFINITY,
                is_within: false,
            },
        }
    }

    /// Whether some result within the bound is subnormal, and the device may give zero for that.
    fn may_flush(&self, expected: f64) -> bool {
        let Bounds {
            tolerance,
            stored,
            flushing,
            ..
        } = self.bounds;
        let slack = tolerance.ulp.unwrap_or(0.0) * ulp_size(stored, expected);
        flushing.applies_to(stored) && expected.abs() - slack < stored.least_normal()
    }
}

/// The operands of one row, in words.
pub fn describe_row(operands: &[Operand], columns: &[impl Borrow<Array>], row: usize) -> String {
    let mut named = Vec::new();
    for (column, (name, ..)) in columns.iter().zip(operands) {
        named.push(format!("{name} = {}", column.borrow().show(row)));
    }
    named.join(", ")
}

fn cut(array: &Array, rows: &Range<usize>) -> Array {
    let size = array.layout.size;
    let bytes = &array.bytes()[rows.start * size..rows.end * size];
    Array::from_bytes(array.layout, Shape::line(rows.len()), bytes)
}

fn widened(floats: &Array) -> Vec<f64> {
    let leaf = &floats.layout.leaves[0];
    if leaf.scalar == Scalar::F64 {
        return floats.as_slice().to_vec();
    }
    if leaf.scalar == Scalar::F32 {
        return floats
            .as_slice::<f32>()
            .iter()
            .map(|&value| value.into())
            .collect();
    }
    (0..floats.len())
        .map(|index| floats.number(index, leaf).to_f64())
        .collect()
}
