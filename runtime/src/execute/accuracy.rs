//! Measuring a function's error against a wider reference, through a generated kernel.

use super::{Outcome, Worst, spec};
use crate::compare::{listed_at_most, ulp_size};
use crate::data::{Array, Extents, Layout, Number, Scalar, Tolerance, layout_of};
use crate::declare::{Accuracy, flush_subnormals};
use crate::failure::catch;
use crate::failure::{Error, Failure, Kind, Result, refuse};
use crate::generate::{Effort, Poison, operand_samples};
use crate::geometry::Geometry;
use crate::opencl::{Argument, Conditions, Context, Memory, Placement, Purpose};
use crate::progress::{self, Stage, Step};
use crate::source::{Recipe, Source};
use crate::text::short;
use std::rc::Rc;
use std::thread;

/// Inputs in one launch of a sweep, which bounds its memory.
const CHUNK: u64 = 1 << 22;
/// Inputs whose references one thread holds at a time.
const BLOCK: usize = 1 << 14;
const WRAPPER: &str = "kt_measure";

#[derive(Clone, Copy)]
pub struct Sampling {
    pub stream: u64,
    pub effort: Effort,
    pub finite_only: bool,
}

#[derive(Clone)]
struct Sample {
    operands: String,
    expected: f64,
    got: f64,
    ulps: f64,
}

#[derive(Default)]
struct Measured {
    count: u64,
    wrong: u64,
    /// The first few that are wrong.
    listed: Vec<Sample>,
    worst: Option<Sample>,
    /// Some reference rules out a function that returns only zeros.
    rejects_zeros: bool,
}

impl Measured {
    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.wrong += other.wrong;
        self.rejects_zeros |= other.rejects_zeros;
        self.listed.extend(other.listed);
        self.listed.truncate(listed_at_most());
        self.worst = [other.worst, self.worst.take()]
            .into_iter()
            .flatten()
            .max_by(|a, b| a.ulps.total_cmp(&b.ulps));
    }
}

struct Meter<'a> {
    accuracy: &'a Accuracy<'a>,
    scalar: Scalar,
    tolerance: Tolerance,
    flushes: bool,
    finite_only: bool,
}

pub fn measure(
    context: &'static Context,
    recipe: &Recipe,
    accuracy: &Accuracy,
    sampling: Sampling,
    outcome: &mut Outcome,
) -> Result {
    let (info, name) = (&context.queues[0].info, &accuracy.function);
    let operands = || accuracy.operands.iter().map(|operand| operand.1);
    let is_scalar = |layout: &Layout| matches!(layout.builtin, Some((_, 1)));
    let returns = accuracy
        .returns
        .or(operands().find(|layout| layout.leaves[0].scalar.is_float()));
    let Some(returns) = returns.filter(|layout| {
        is_scalar(layout) && layout.leaves[0].scalar.is_float() && operands().all(is_scalar)
    }) else {
        refuse!(
            "`{name}` must take scalars and return a float; name its return type with `#[result(stored_as = f32)]`"
        );
    };
    let scalar = returns.leaves[0].scalar;
    let needs_half = operands()
        .chain([returns])
        .any(|layout| layout.holds(Scalar::F16));
    if needs_half && !info.has_extension("cl_khr_fp16") {
        return Err(Error::unsupported("needs cl_khr_fp16".to_owned()));
    }
    let tolerance = tolerance(accuracy, scalar, info.embedded_profile)?;
    let meter = Meter {
        accuracy,
        scalar,
        tolerance,
        flushes: scalar == Scalar::F32 && (!info.subnormals || recipe.allows_flushing()),
        finite_only: sampling.finite_only,
    };

    let mut recipe = recipe.clone();
    recipe
        .sources
        .push(Source::generated(wrapper(accuracy, returns, needs_half)));
    let kernel = context.build(&recipe, &[0])?.kernel(context, WRAPPER)?;
    context.conditions.set(Conditions {
        poison: Poison::First,
        placement: Placement::Aligned,
    });
    let mut measured = Measured::default();
    let mut run = |columns: Vec<Array>| -> Result {
        let shape = columns[0].shape;
        let columns: Vec<_> = columns.into_iter().map(Rc::new).collect();
        let input = |(column, operand): (&Rc<Array>, &(&str, _, _))| {
            Memory::new(context, 0, operand.0, column, Purpose::Input, None)
        };
        let mut memories = columns
            .iter()
            .zip(&accuracy.operands)
            .map(input)
            .collect::<Result<Vec<_>>>()?;
        memories.push(Memory::new(
            context,
            0,
            "result",
            &Rc::new(Poison::First.array(returns, shape)),
            Purpose::Writable,
            None,
        )?);
        let arguments: Vec<_> = memories
            .iter()
            .map(|memory| Argument::Memory(memory.clone(), None))
            .collect();
        kernel.launch(
            context,
            0,
            &Geometry {
                global: Some(vec![shape.count() as i128]),
                ..Geometry::default()
            },
            &arguments,
        )?;
        progress::enter(Stage::Rust);
        measured.absorb(meter.judge(
            &columns.iter().map(|column| &**column).collect::<Vec<_>>(),
            &memories[columns.len()].read()?,
        )?);
        Ok(())
    };

    let samples = operand_samples(
        &accuracy.operands,
        sampling.effort,
        sampling.finite_only,
        sampling.stream,
    )
    .map_err(|problem| {
        Failure::setup(format!("`#[random]` on an operand of `{name}`: {problem}"))
    })?;
    let exhaustive = samples
        .every_f32
        .filter(|_| sampling.effort.thorough && !sampling.effort.reduced);
    match &exhaustive {
        None => run(samples.columns)?,
        Some(runs) => {
            let (mut done, total) = (0, runs.iter().map(|run| run.end - run.start).sum());
            for (first, end) in runs.iter().flat_map(|run| {
                run.clone()
                    .step_by(CHUNK as usize)
                    .map(|first| (first, run.end.min(first + CHUNK)))
            }) {
                progress::announce(Step::Swept(done, total));
                let mut column =
                    Array::zeroed(layout_of::<f32>(), Extents::line((end - first) as usize));
                column.edit(|lanes: &mut [u32]| {
                    lanes
                        .iter_mut()
                        .zip(first..end)
                        .for_each(|(lane, bits)| *lane = bits as u32)
                });
                run(vec![column])?;
                done += end - first;
            }
        }
    }
    meter.conclude(measured, exhaustive.is_some(), outcome)
}

fn tolerance(accuracy: &Accuracy, scalar: Scalar, embedded: bool) -> Result<Tolerance> {
    let mut tolerance = accuracy.tolerance;
    tolerance.validate(&accuracy.function)?;
    if let Some(name) = accuracy
        .spec
        .as_ref()
        .or(tolerance.is_exact().then_some(&accuracy.function))
    {
        let bound = spec::bound(name, scalar, embedded).ok_or_else(|| {
            Failure::setup(format!("the specification has no bound for `{name}` on `{}`", scalar.opencl_name()))
                .suggest(name, spec::names())
                .hint("give one on the function: `#[result(ulp = 3)]`, or `#[result(spec = \"exp\")]` for that of a built-in")
        })?;
        // An `f64` reference is no wider than a `double`, and the host's own may be an ULP off.
        tolerance.ulp = Some(if scalar == Scalar::F64 && bound > 0.5 {
            bound + 1.0
        } else {
            bound
        });
    }
    Ok(tolerance)
}

fn wrapper(accuracy: &Accuracy, returns: &Layout, needs_half: bool) -> String {
    let operands = accuracy.operands.iter().enumerate();
    let params: String = operands
        .clone()
        .map(|(i, operand)| format!("__global const {} *kt_in{i}, ", operand.1.opencl_name()))
        .collect();
    let values: Vec<_> = operands
        .map(|(i, _)| format!("kt_in{i}[get_global_id(0)]"))
        .collect();
    let pragma = if needs_half {
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    } else {
        ""
    };
    let (result, function, values) = (returns.opencl_name(), &accuracy.function, values.join(", "));
    format!(
        "{pragma}__kernel void {WRAPPER}({params}__global {result} *kt_out) {{\n    kt_out[get_global_id(0)] = {function}({values});\n}}\n"
    )
}

impl Meter<'_> {
    /// Judges one launch, on every core.
    fn judge(&self, columns: &[&Array], got: &Array) -> Result<Measured> {
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let share = got.len().div_ceil(threads).next_multiple_of(BLOCK);
        thread::scope(|scope| {
            let part = |first: usize| {
                scope.spawn(move || {
                    let mut measured = Measured::default();
                    for start in (first..got.len().min(first + share)).step_by(BLOCK) {
                        let cut = |array: &Array| {
                            let (len, size) = (BLOCK.min(got.len() - start), array.layout.size);
                            Array::from_bytes(
                                array.layout,
                                Extents::line(len),
                                &array.bytes()[start * size..][..len * size],
                            )
                        };
                        let columns: Vec<_> = columns.iter().map(|column| cut(column)).collect();
                        catch(|| {
                            self.judge_block(&columns, &cut(got), &mut measured);
                            Ok(())
                        })?;
                    }
                    Ok(measured)
                })
            };
            let parts: Vec<_> = (0..got.len()).step_by(share.max(1)).map(part).collect();
            parts
                .into_iter()
                .try_fold(Measured::default(), |mut all, part| {
                    let part: Result<Measured> = part.join().expect("panics are catch");
                    all.absorb(part?);
                    Ok(all)
                })
        })
    }

    fn judge_block(&self, columns: &[Array], got: &Array, measured: &mut Measured) {
        let references = |columns: &[Array]| {
            let mut expected = vec![0.0; got.len()];
            (self.accuracy.reference)(columns, &mut expected);
            expected
        };
        let expected = references(columns);
        let got: Vec<f64> = match self.scalar {
            Scalar::F32 => got
                .as_slice::<f32>()
                .iter()
                .map(|&value| value.into())
                .collect(),
            _ => (0..got.len())
                .map(|index| got.number(index, &got.layout.leaves[0]).to_f64())
                .collect(),
        };
        // A device may flush any subset of its operands; each alone and all together are tried.
        let flushed = std::cell::LazyCell::new(|| {
            let flush = |only: Option<usize>| {
                let column = |(i, column): (usize, &Array)| {
                    flush_subnormals(column)
                        .filter(|_| only.is_none_or(|only| only == i))
                        .unwrap_or_else(|| column.clone())
                };
                references(&columns.iter().enumerate().map(column).collect::<Vec<_>>())
            };
            (0..columns.len())
                .filter(|_| columns.len() > 1)
                .map(Some)
                .chain([None])
                .map(flush)
                .collect::<Vec<_>>()
        });
        measured.count += got.len() as u64;
        measured.rejects_zeros = measured.rejects_zeros
            || expected
                .iter()
                .any(|&expected| expected.is_finite() && !self.error(0.0, expected).1);
        let mut worst = measured.worst.as_ref().map_or(-1.0, |worst| worst.ulps);
        for (index, (&got, &expected)) in got.iter().zip(&expected).enumerate() {
            let (mut ulps, mut right) = self.error(got, expected);
            if !right && self.flushes {
                (ulps, right) = flushed
                    .iter()
                    .map(|other| self.error(got, other[index]))
                    .find(|other| other.1)
                    .unwrap_or((ulps, right));
            }
            measured.wrong += u64::from(!right);
            let listed = !right && measured.listed.len() < listed_at_most();
            if listed || ulps > worst {
                let shown = |(column, operand): (&Array, &(&str, _, _))| {
                    format!("{} = {}", operand.0, column.show(index))
                };
                let operands = columns
                    .iter()
                    .zip(&self.accuracy.operands)
                    .map(shown)
                    .collect::<Vec<_>>()
                    .join(", ");
                let sample = Sample {
                    operands,
                    expected,
                    got,
                    ulps,
                };
                measured.listed.extend(listed.then(|| sample.clone()));
                if ulps > worst {
                    (worst, measured.worst) = (ulps, Some(sample));
                }
            }
        }
    }

    /// The error in ULPs, as the conformance tests count it, and whether it is within the bounds.
    #[inline]
    fn error(&self, got: f64, expected: f64) -> (f64, bool) {
        if got == expected || (got.is_nan() && expected.is_nan()) {
            return (0.0, true);
        }
        let bound = self.tolerance.ulp.unwrap_or(0.0);
        let mut got = got;
        if !got.is_finite() || !expected.is_finite() {
            let overflows = self.scalar.round(expected).is_infinite();
            if got == self.scalar.round(expected)
                || (self.finite_only && (overflows || expected.is_nan()))
            {
                return (0.0, true);
            }
            if got.is_nan() || !expected.is_finite() || self.scalar == Scalar::F64 {
                return (f64::INFINITY, false);
            }
            // An infinity stands for the value that would follow the largest finite one.
            got = 2f64.powi(self.scalar.float_format().1 + 1).copysign(got);
        }
        let (error, unit) = ((got - expected).abs(), ulp_size(self.scalar, expected));
        if self.flushes && got == 0.0 && expected.abs() - bound * unit < f32::MIN_POSITIVE.into() {
            return (0.0, true);
        }
        let mixed =
            self.tolerance.abs.unwrap_or(0.0) + self.tolerance.rel.unwrap_or(0.0) * expected.abs();
        (
            error / unit,
            error <= bound * unit || error <= mixed || got == self.scalar.round(expected),
        )
    }

    fn conclude(&self, measured: Measured, exhaustive: bool, outcome: &mut Outcome) -> Result {
        let (name, Some(worst)) = (&self.accuracy.function, measured.worst) else {
            refuse!("there are no inputs to measure")
        };
        let bounds: Vec<_> = self
            .tolerance
            .named_bounds()
            .into_iter()
            .map(|(name, bound)| format!("{name} = {}", short(bound)))
            .collect();
        let inputs = format!(
            "{}{} inputs",
            if exhaustive { "all " } else { "" },
            measured.count
        );
        let summary = format!(
            "worst error {:.3} ULP at {} ({inputs}; allowed {})",
            worst.ulps,
            worst.operands,
            bounds.join(", ")
        );
        outcome.note = Some(summary.clone());
        let allowed = self.tolerance.ulp.filter(|&allowed| worst.ulps <= allowed);
        outcome.worst = allowed.map(|allowed| Worst {
            result: format!("{name}, in ULPs"),
            error: worst.ulps,
            allowed,
        });
        if measured.wrong > 0 {
            let row = |sample: &Sample| {
                let got = self
                    .scalar
                    .show(self.scalar.encode(Number::Float(sample.got)));
                [
                    sample.operands.clone(),
                    format!("{:?}", sample.expected),
                    format!("{got} ({} ULP)", short(sample.ulps)),
                ]
            };
            return Err(Failure::new(
                Kind::Mismatch,
                format!(
                    "`{name}` is outside its bounds for {} of {inputs}",
                    measured.wrong
                ),
            )
            .detail(crate::failure::Detail::table(
                ["input", "expected", "got"],
                measured.listed.iter().map(row).collect(),
                measured.wrong as usize,
            ))
            .detail(summary)
            .into());
        }
        match measured.rejects_zeros {
            true => Ok(()),
            false => Err(Failure::new(
                Kind::Vacuous,
                format!("a `{name}` that returned only zeros would pass too"),
            )
            .into()),
        }
    }
}
