//! Launching a function on its samples, and concluding from the errors.

use super::meter::{Errors, Meter};
use super::spec;
use crate::compare::Bounds;
use crate::data::{Array, Layout, Number, Scalar, Shape, Tolerance, layout_of};
use crate::declare::Accuracy;
use crate::diagnose::{Placement, Poison};
use crate::execute::outcome::{Outcome, Worst};
use crate::execute::test::Test;
use crate::failure::{Detail, Error, Failure, Kind, Result, refuse};
use crate::generate::{Constant, operand_samples};
use crate::geometry::Geometry;
use crate::opencl::{Argument, Kernel, Memory, MemorySpec, Permission, Session};
use crate::progress::Stage;
use crate::source::Edition;
use crate::source::{Recipe, Source, assumes_finite};
use crate::text::{bounds, short};
use std::ops::Range;
use std::rc::Rc;
use std::slice;

/// The most inputs in one launch of a sweep, which bounds its memory.
const CHUNK: u64 = 1 << 22;
const WRAPPER: &str = "kt_measure";

/// Puts the worst error in `outcome`, whether or not it is within the bounds.
pub fn measure(
    test: &Test,
    session: &Session,
    recipe: &Recipe,
    accuracy: &Accuracy,
    stream: u64,
    outcome: &mut Outcome,
) -> Result {
    let device = &session.queue().info;
    let returns = return_type(accuracy)?;
    let scalar = returns.leaves[0].scalar;
    let needs_half = scalar == Scalar::F16
        || accuracy
            .operands
            .iter()
            .any(|(_, layout, _)| layout.holds(Scalar::F16));
    if needs_half && !device.has_extension("cl_khr_fp16") {
        return Err(Error::unsupported("needs cl_khr_fp16"));
    }
    let tolerance = tolerance(accuracy, scalar, device.embedded_profile)?;
    let mut recipe = recipe.clone();
    recipe
        .sources
        .push(Source::generated(wrapper(accuracy, returns, needs_half)));
    let program = session.build(&recipe, slice::from_ref(session.queue()))?;
    let kernel = session.kernel(&program, WRAPPER)?;
    let finite_only = assumes_finite(&recipe.options);
    let is_relaxed = scalar == Scalar::F32 && recipe.relaxes_math();
    let relaxed = spec_name(accuracy)
        .filter(|_| is_relaxed)
        .and_then(spec::relaxed_bound);
    let meter = Meter {
        accuracy,
        bounds: Bounds {
            tolerance,
            stored: scalar,
            wide: true,
            largest: 0.0,
            flushing: program.flushing,
        },
        finite_only,
        relaxed,
        listed: session.policy.listed,
    };
    let constants = Constant::distinct(kernel.constants());
    let launcher = Launcher {
        session,
        kernel,
        accuracy,
        returns,
        meter,
    };

    let name = &accuracy.function;
    let samples = operand_samples(
        &accuracy.operands,
        test.effort,
        finite_only,
        &constants,
        stream,
    )
    .map_err(|problem| {
        Failure::setup(format!("`#[random]` on an operand of `{name}`: {problem}"))
    })?;
    let (errors, extent) = match samples.every_f32 {
        Some(runs) if test.effort.thorough && !test.effort.reduced => {
            (launcher.sweep(&runs)?, "all ")
        }
        _ => (launcher.launch(samples.columns)?, ""),
    };
    let inputs = format!("{extent}{} inputs", errors.count);
    conclude(&launcher.meter, errors, &inputs, outcome)
}

/// The type that the function returns, which is that of its first float operand unless it is given.
fn return_type(accuracy: &Accuracy) -> Result<&'static Layout> {
    let is_scalar = |layout: &Layout| matches!(layout.builtin, Some((_, 1)));
    let is_float = |layout: &Layout| layout.leaves[0].scalar.is_float();
    let mut operands = accuracy.operands.iter().map(|&(_, layout, _)| layout);
    if operands.clone().all(is_scalar)
        && let Some(returns) = accuracy
            .returns
            .or(operands.find(|layout| is_float(layout)))
        && is_scalar(returns)
        && is_float(returns)
    {
        return Ok(returns);
    }
    refuse!(
        "`{}` must take scalars and return a float; name its return type with \
         `#[result(stored_as = f32)]`",
        accuracy.function
    );
}

/// The operation whose bound in the specification applies, unless the test has only its own.
fn spec_name<'a>(accuracy: &'a Accuracy) -> Option<&'a str> {
    match &accuracy.spec {
        Some(name) => Some(name),
        None => accuracy.tolerance.is_exact().then_some(&accuracy.function),
    }
}

/// The test's bounds, with the specification's where it asks for those or gives none.
fn tolerance(accuracy: &Accuracy, scalar: Scalar, embedded: bool) -> Result<Tolerance> {
    let mut tolerance = accuracy.tolerance;
    tolerance.validate(&accuracy.function)?;
    let Some(name) = spec_name(accuracy) else {
        return Ok(tolerance);
    };
    let Some(bound) = spec::bound(name, scalar, embedded) else {
        let ty = scalar.opencl_name();
        return Err(Failure::setup(format!(
            "the specification has no bound for `{name}` on `{ty}`"
        ))
        .suggest(name, spec::names())
        .hint(
            "give one on the function: `#[result(ulp = 3)]`, or `#[result(spec = \"exp\")]` \
                 for that of a built-in",
        )
        .into());
    };
    // An `f64` reference is no wider than a `double`, and the host's own may be an ULP off.
    let slack = if scalar == Scalar::F64 && bound > 0.5 {
        1.0
    } else {
        0.0
    };
    tolerance.ulp = Some(bound + slack);
    Ok(tolerance)
}

/// A kernel that calls the function once in each work-item.
fn wrapper(accuracy: &Accuracy, returns: &Layout, needs_half: bool) -> String {
    let mut params = String::new();
    let mut values = Vec::new();
    for (nth, (_, layout, _)) in accuracy.operands.iter().enumerate() {
        params += &format!("__global const {} *kt_in{nth}, ", layout.opencl_name());
        values.push(format!("kt_in{nth}[get_global_id(0)]"));
    }
    let mut text = String::new();
    if needs_half {
        text += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
    }
    text += &format!(
        "__kernel void {WRAPPER}({params}__global {} *kt_out) {{\n",
        returns.opencl_name()
    );
    text += &format!(
        "    kt_out[get_global_id(0)] = {}({});\n}}\n",
        accuracy.function,
        values.join(", ")
    );
    text
}

struct Launcher<'a> {
    session: &'a Session,
    kernel: Rc<Kernel>,
    accuracy: &'a Accuracy<'a>,
    returns: &'static Layout,
    meter: Meter<'a>,
}

impl Launcher<'_> {
    /// Measures the function on each row of the columns, of which there is one for each operand.
    fn launch(&self, columns: Vec<Array>) -> Result<Errors> {
        let queue = self.session.queue();
        let shape = columns[0].shape;
        let allocate = |name, contents: &Rc<Array>, permission| {
            let spec = MemorySpec {
                name,
                permission,
                image: None,
                placement: Placement::Aligned,
                strided: None,
                is_sliceable: false,
            };
            Memory::new(queue, contents, spec)
        };
        let columns: Vec<Rc<Array>> = columns.into_iter().map(Rc::new).collect();
        let mut arguments = Vec::new();
        for (column, (name, ..)) in columns.iter().zip(&self.accuracy.operands) {
            arguments.push(Argument::Memory(
                allocate(name, column, Permission::ReadOnly)?,
                None,
            ));
        }
        let poison = Rc::new(Poison::First.array(self.returns, shape));
        let result = allocate("result", &poison, Permission::Writable)?;
        arguments.push(Argument::Memory(result.clone(), None));

        let geometry = Geometry {
            global: Some(vec![shape.count() as i128]),
            ..Geometry::default()
        };
        self.session.launch(
            queue,
            &self.kernel,
            &geometry,
            &arguments,
            Edition::AsWritten,
        )?;
        self.session.progress.enter(Stage::Rust);
        let columns: Vec<&Array> = columns.iter().map(Rc::as_ref).collect();
        self.meter.measure(&columns, &result.read()?)
    }

    /// Measures a function of one `f32` on every encoding in these runs.
    fn sweep(&self, runs: &[Range<u64>]) -> Result<Errors> {
        let total = runs.iter().map(|run| run.end - run.start).sum();
        let mut errors = Errors::default();
        for run in runs {
            for first in run.clone().step_by(CHUNK as usize) {
                self.session.progress.swept(errors.count, total);
                let len = CHUNK.min(run.end - first) as usize;
                let mut column = Array::zeroed(layout_of::<f32>(), Shape::line(len));
                for (lane, bits) in column.as_mut_slice::<u32>().iter_mut().zip(first..) {
                    *lane = bits as u32;
                }
                errors.absorb(self.launch(vec![column])?, self.session.policy.listed);
            }
        }
        Ok(errors)
    }
}

/// `inputs` says how many were tried.
fn conclude(meter: &Meter, errors: Errors, inputs: &str, outcome: &mut Outcome) -> Result {
    let name = &meter.accuracy.function;
    let Bounds {
        tolerance,
        stored: scalar,
        ..
    } = meter.bounds;
    let mut allowed = bounds(&tolerance.named_bounds());
    if meter.relaxed.is_some() {
        allowed += ", or the bound for relaxed math";
    }
    let Some(worst) = errors.worst else {
        refuse!("there are no inputs to measure");
    };
    let ulps = if worst.ulps < 1e6 {
        format!("{:.3}", worst.ulps)
    } else {
        short(worst.ulps)
    };
    let summary = format!(
        "worst error {ulps} ULP at {} ({inputs}; allowed {allowed})",
        worst.operands
    );
    outcome.note = Some(summary.clone());
    if let Some(allowed) = tolerance.ulp.filter(|&allowed| worst.ulps <= allowed) {
        outcome.worst = Some(Worst {
            result: format!("{name}, in ULPs"),
            error: worst.ulps,
            allowed,
        });
    }
    if errors.wrong > 0 {
        let mut rows = Vec::new();
        for sample in errors.listed {
            let got = scalar.show(scalar.encode(Number::Float(sample.got)));
            let got = format!("{got} ({} ULP)", short(sample.ulps));
            rows.push([sample.operands, format!("{:?}", sample.expected), got]);
        }
        let headline = format!(
            "`{name}` is outside its bounds for {} of {inputs}",
            errors.wrong
        );
        return Err(Failure::new(Kind::Mismatch, headline)
            .detail(Detail::table(
                ["input", "expected", "got"],
                rows,
                errors.wrong as usize,
            ))
            .detail(summary)
            .into());
    }
    if !errors.rejects_zeros {
        let headline = format!("a `{name}` that returned only zeros would pass too");
        return Err(Failure::new(Kind::Vacuous, headline).into());
    }
    Ok(())
}
