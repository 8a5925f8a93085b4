//! Launching a function on its samples, and concluding from the errors.

use super::caller::{Caller, Subject};
use super::meter::{Errors, Meter};
use crate::compare::{Bounds, Rule};
use crate::data::{Array, Layout, Number, Scalar, Shape, Tolerance, layout_of};
use crate::declare::{Accuracy, RowReference};
use crate::execute::job::{Outcome, Worst};
use crate::failure::{Detail, Failure, Kind, Result, bail};
use crate::text::{bounds, short};
use std::ops::Range;
use std::rc::Rc;

/// The most inputs in one launch of a sweep, which bounds its memory.
const CHUNK: u64 = 1 << 22;

/// Measures a function that returns one float. The worst error goes into `outcome`, whether or not
/// it is within the bounds.
pub fn measure(
    subject: Subject,
    returns: &'static Layout,
    rule: &Rule,
    outcome: &mut Outcome,
) -> Result {
    let Subject {
        test,
        session,
        program_spec,
        accuracy,
        ..
    } = subject;
    let name = &accuracy.function;
    let Tolerance {
        rel_to_max,
        nmse,
        outliers,
        bits,
        ..
    } = rule.tolerance;
    if rule.judge.is_some() || bits || rel_to_max.or(nmse).or(outliers).is_some() {
        bail!(
            "`{name}` returns one float, so its accuracy is bounded by `ulp`, `abs`, `rel` or \
             `spec`"
        );
    }
    let scalar = returns.leaves[0].scalar;
    let caller = Caller::new(subject, returns)?;
    let tolerance = tolerance(subject, scalar)?;

    let meter = Meter {
        operands: &accuracy.operands,
        computes: accuracy.computes,
        bounds: Bounds {
            tolerance,
            stored: scalar,
            wide: true,
            largest: 0.0,
            flushing: caller.flushing,
        },
        finite_only: subject.assumes_finite(),
        relaxed: spec_name(accuracy)
            .filter(|_| scalar == Scalar::F32)
            .and_then(|name| session.language().relaxed_bound(name, program_spec)),
        listed: session.policy.listed,
    };
    let samples = caller.samples()?;
    let launcher = Launcher {
        subject,
        caller,
        meter,
    };
    let (errors, extent) = match samples.every_f32 {
        Some(runs) if test.effort.thorough && !test.effort.reduced => {
            (launcher.sweep(&runs)?, "all ")
        }
        _ => (launcher.launch(samples.columns)?, ""),
    };
    let inputs = format!("{extent}{} inputs", errors.count);
    let rejects_zeros = errors.rejects_zeros;
    conclude(name, &launcher.meter, errors, &inputs, outcome)?;
    if !rejects_zeros && !session.allows(Kind::Vacuous) {
        let headline = format!("a `{name}` that returned only zeros would pass too");
        return Err(Failure::new(Kind::Vacuous, headline).into());
    }
    Ok(())
}

/// The operation whose bound in the specification applies, unless the test has only its own.
fn spec_name<'a>(accuracy: &'a Accuracy) -> Option<&'a str> {
    match &accuracy.spec {
        Some(name) => Some(name),
        None => accuracy.tolerance.is_exact().then_some(&accuracy.function),
    }
}

/// The test's bounds, with the specification's where it asks for those or gives none.
fn tolerance(
    Subject {
        accuracy, session, ..
    }: Subject,
    scalar: Scalar,
) -> Result<Tolerance> {
    let mut tolerance = accuracy.tolerance;
    tolerance.validate(&accuracy.function)?;
    let Some(name) = spec_name(accuracy) else {
        return Ok(tolerance);
    };
    let Some(bound) = session
        .language()
        .ulp_bound(name, scalar, &session.device().info)
    else {
        let ty = scalar.opencl_name();
        return Err(Failure::setup(format!(
            "the specification has no bound for `{name}` on `{ty}`"
        ))
        .suggest(name, session.language().builtins())
        .hint(
            "give one on the function: `#[result(ulp = 3)]`, or `#[result(spec = \"exp\")]` for \
             that of a built-in",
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

struct Launcher<'a> {
    subject: Subject<'a>,
    caller: Caller<'a>,
    meter: Meter<'a>,
}

impl Launcher<'_> {
    /// Measures the function on each row of the columns, of which there is one for each operand.
    fn launch(&self, columns: Vec<Array>) -> Result<Errors> {
        let columns: Vec<Rc<Array>> = columns.into_iter().map(Rc::new).collect();
        let got = self.caller.launch(&columns)?;
        let columns: Vec<&Array> = columns.iter().map(Rc::as_ref).collect();
        match &self.subject.accuracy.reference {
            RowReference::Shared(reference) => self.meter.measure(reference, &columns, &got),
            RowReference::Local(reference) => {
                Ok(self
                    .meter
                    .measure_rows(reference, &columns, &got, 0..got.len()))
            }
        }
    }

    /// Measures a function of one `f32` on every encoding in these runs.
    fn sweep(&self, runs: &[Range<u64>]) -> Result<Errors> {
        let total = runs.iter().map(|run| run.end - run.start).sum();
        let mut errors = Errors::default();
        for run in runs {
            for first in run.clone().step_by(CHUNK as usize) {
                self.subject.session.progress.swept(errors.count, total);
                let len = CHUNK.min(run.end - first) as usize;
                let mut column = Array::zeroed(layout_of::<f32>(), Shape::line(len));
                for (lane, bits) in column.as_mut_slice::<u32>().iter_mut().zip(first..) {
                    *lane = bits as u32;
                }
                errors.absorb(self.launch(vec![column])?, self.meter.listed);
            }
        }
        Ok(errors)
    }
}

/// Notes the worst error, and fails if any is out of bounds. `inputs` says how many were tried.
fn conclude(
    name: &str,
    meter: &Meter,
    errors: Errors,
    inputs: &str,
    outcome: &mut Outcome,
) -> Result {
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
        bail!("there are no inputs to measure");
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
    Ok(())
}
