//! Walking through the cases of one test, within its budget, until one fails.

use super::bind::bind_all;
use super::kernel::KernelCase;
use super::tally::Tally;
use super::{Job, Mode, Outcome, Recording, Settings, Verdict, accuracy, host};
use crate::data::Array;
use crate::declare::{
    Body, Case, Form, Inputs, Plan, ReferenceKind, Role, Runner, Seeds, TestFunction, functions,
};
use crate::failure::catch;
use crate::failure::{Error, Failure, Kind, Result, Stop, counted};
use crate::generate::{CaseId, Effort, Pattern, PlannedCase, SizeRange, Space, plan_cases};
use crate::limits::SIMULATED_WORK;
use crate::opencl::{Context, Placement, Policy, Program};
use crate::progress::{self, Step};
use crate::source::Recipe;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Work is counted in elements, which misjudges a kernel with long loops. After this long, a
/// simulator runs only a test's essential cases.
const SIMULATED_TIME: Duration = Duration::from_secs(5);

/// Larger cases get few launches: they leave out the data sets that only refine others.
const REFINED_WORK: u64 = 512;

/// A case that failed, with the buffers that a report saves.
pub struct Failed {
    pub point: CaseId,
    pub ranges: Vec<SizeRange>,
    pub described: String,
    pub failure: Failure,
    pub buffers: Vec<(String, Rc<Array>)>,
}

/// What the last evaluation showed of its case.
#[derive(Default)]
struct Current {
    ranges: Vec<SizeRange>,
    sizes: Vec<u64>,
    work: u64,
    buffers: Vec<(String, Rc<Array>)>,
}

pub struct Explorer<'a> {
    pub job: &'a Job,
    pub record: &'static TestFunction,
    settings: &'a Settings,
    context: Option<&'static Context>,
    pub space: Space,
    effort: Effort,
    stream: u64,
    point: CaseId,
    current: Current,
    /// Evaluation stops at the sizes, to learn their ranges.
    probing: bool,
    /// The cases already tried. Shrinking may repeat them, so it clears this.
    pub seen: HashSet<CaseId>,
    /// For a test with one size: those that have passed.
    pub passed: Vec<u64>,
    /// The values and the timeout that the runner was last told of.
    described: Option<(Vec<u8>, Option<f64>)>,
    program: Option<(Recipe, Rc<Program>)>,
    tally: Tally,
    outcome: Outcome,
}

pub fn execute(job: &Job, settings: &Settings, context: Option<&'static Context>) -> Outcome {
    let record = functions()[job.record];
    // A snapshot must meet the same inputs under every flag.
    let (seed, thorough) = if record.reference == ReferenceKind::Snapshot {
        (0, false)
    } else {
        (settings.seed, settings.thorough)
    };
    let simulated = context.is_some_and(|context| context.queues[0].info.is_simulator());
    if let Some(context) = context {
        let (cache, mutant, allowed) = (
            settings.cache.clone(),
            job.mutant.clone(),
            job.allowed.clone(),
        );
        context.begin(Policy {
            cache,
            worst_case_builtins: settings.sanitize,
            mutant,
            allowed,
        });
    }
    let mut explorer = Explorer {
        job,
        record,
        settings,
        context,
        space: Space {
            ranges: Vec::new(),
            groups: job.groups.clone(),
            random: record.random,
            random_scalars: record.random_scalars,
        },
        effort: Effort {
            thorough,
            reduced: simulated || record.reference != ReferenceKind::Body,
        },
        stream: xxh3_64_with_seed(job.key.as_bytes(), seed),
        point: CaseId {
            sizes: Vec::new(),
            pattern: Pattern::Uniform,
            round: 0,
        },
        current: Current::default(),
        probing: false,
        seen: HashSet::new(),
        passed: Vec::new(),
        described: None,
        program: None,
        tally: Tally::default(),
        outcome: Outcome::default(),
    };
    let verdict = explorer.explore(simulated);
    let mut outcome = Outcome {
        verdict,
        worst: explorer.outcome.worst.or(explorer.tally.worst()),
        ..explorer.outcome
    };
    if let Some(context) = context {
        if job.survey && matches!(outcome.verdict, Verdict::Passed) {
            match context.mutants() {
                Ok(mutants) => outcome.mutants = mutants,
                Err(error) => outcome.verdict = error.into_failure().into(),
            }
        }
        outcome.warnings.extend(context.warnings.take());
        outcome.tainted = context.tainted.get();
    }
    outcome
}

impl Explorer<'_> {
    fn explore(&mut self, simulated: bool) -> Verdict {
        self.learn_ranges();
        if let Some(point) = &self.job.shrink_from {
            return self.shrink_crash(point);
        }
        let (started, mut spent, mut last_work) = (Instant::now(), 0u64, 0);
        let (mut discarded, mut unsupported) = (0, None);
        for PlannedCase { point, essential } in plan_cases(&self.space, self.effort, self.stream) {
            // Cases grow, so the last one is a fair guess at the next.
            let guess = point.volume().max(last_work);
            if guess > REFINED_WORK && point.pattern.is_refinement() && !self.effort.thorough {
                continue;
            }
            let late = simulated
                && self.record.reference == ReferenceKind::Body
                && !self.effort.thorough
                && started.elapsed() > SIMULATED_TIME;
            let affordable = !late && spent.saturating_add(guess) <= self.effort.budget();
            if self.outcome.cases > 0
                && (point.volume() > self.effort.largest_case() || !(essential || affordable))
            {
                continue;
            }
            match self.attempt(&point) {
                Ok(()) => {
                    last_work = self.current.work.max(point.volume());
                    spent = spent.saturating_add(last_work);
                    self.outcome.cases += 1;
                }
                Err(Ok(failed)) => return self.conclude_failure(*failed).into(),
                Err(Err(Stop::Discarded)) => discarded += 1,
                Err(Err(Stop::Unsupported(reason))) => unsupported = Some(reason),
                Err(Err(_)) => {}
            }
        }
        match (self.outcome.cases, unsupported) {
            (0, Some(reason)) => Verdict::Ignored(reason),
            (0, None) => Failure::new(
                Kind::Vacuous,
                format!("nothing ran: `assume` discarded every case ({} tried)", counted(discarded, "case")),
            )
            .hint("loosen the assumption, or make the sizes meet it, as `#[sizes(.., step = 4)]` does")
            .into(),
            _ => self.tally.conclude().map_or(Verdict::Passed, Verdict::from),
        }
    }

    /// A range may name an earlier size, so the ranges are taken at both extremes. If neither can be
    /// evaluated, the first case says why.
    fn learn_ranges(&mut self) {
        if self.record.sizes == 0 {
            return;
        }
        self.probing = true;
        let mut hull: Vec<SizeRange> = Vec::new();
        for extreme in [0, u64::MAX] {
            let _ = self.attempt(&CaseId {
                sizes: vec![extreme; self.record.sizes],
                pattern: Pattern::Uniform,
                round: 0,
            });
            for (axis, range) in self.current.ranges.iter().enumerate() {
                match hull.get_mut(axis) {
                    Some(known) if known.step == range.step => {
                        (known.low, known.high) =
                            (known.low.min(range.low), known.high.max(range.high))
                    }
                    Some(known) => {
                        *known = SizeRange {
                            low: known.low.min(range.low),
                            high: known.high.max(range.high),
                            step: 1,
                        }
                    }
                    None => hull.push(*range),
                }
            }
        }
        self.probing = false;
        hull.resize(
            self.record.sizes,
            SizeRange {
                low: 0,
                high: 4096,
                step: 1,
            },
        );
        self.space.ranges = hull;
    }

    /// Evaluates and checks one case. The inner error is a case that neither passed nor failed.
    pub fn attempt(&mut self, point: &CaseId) -> Result<(), Result<Box<Failed>, Stop>> {
        if !self.probing {
            progress::announce(Step::Case(point.clone()));
        }
        (self.point, self.current) = (point.clone(), Current::default());
        let (job, stream, evaluate) = (
            self.job,
            self.stream,
            self.record.variants[self.job.variant].evaluate,
        );
        let device = self.context.map(|context| &context.queues[0].info);
        let mut case = Case {
            picks: &job.picks,
            point,
            seeds: Seeds::new(stream, point),
            finite_only: job.finite_only,
            device,
            runner: self,
            ranges: Vec::new(),
            sizes: Vec::new(),
            inputs: Inputs::default(),
        };
        match catch(|| evaluate(&mut case)) {
            Ok(()) => {
                if let [size] = self.current.sizes[..] {
                    self.passed.push(size);
                }
                Ok(())
            }
            Err(Error(Stop::Failed(failure))) => {
                let described = case.inputs.describe();
                let Current {
                    ranges, buffers, ..
                } = std::mem::take(&mut self.current);
                Err(Ok(Box::new(Failed {
                    point: self.point.clone(),
                    ranges,
                    described,
                    failure: *failure,
                    buffers,
                })))
            }
            Err(Error(stop)) => Err(Err(stop)),
        }
    }

    fn conclude_failure(&mut self, failed: Failed) -> Failure {
        let (failure, buffers) = self.shrink(failed);
        if let Some((report, folder)) = self
            .settings
            .report
            .as_ref()
            .filter(|_| self.job.mutant.is_none())
        {
            for (name, array) in buffers {
                let file = format!(
                    "{folder}/{}/{name}.npy",
                    crate::files::file_name(&self.job.name)
                );
                match crate::npy::save(&report.join(&file), &array) {
                    Ok(()) => self.outcome.files.push(file),
                    Err(error) => self.outcome.warnings.push(format!(
                        "cannot save buffers in the report folder {}: {error}",
                        report.display()
                    )),
                }
            }
        }
        failure
    }

    /// The sources are read once for a test, not once for each case.
    fn program(&mut self, context: &Context, recipe: &Recipe) -> Result<Rc<Program>> {
        match &self.program {
            Some((known, program)) if known == recipe => Ok(program.clone()),
            _ => Ok(self
                .program
                .insert((recipe.clone(), context.build(recipe, &[0])?))
                .1
                .clone()),
        }
    }

    fn placement(&self) -> Placement {
        match self.point.pattern {
            // Two data sets watch the other end of each buffer.
            Pattern::Lowest | Pattern::Ties => Placement::Front,
            _ if self.job.aligned => Placement::Aligned,
            _ => Placement::Tight,
        }
    }

    fn check_kernel(
        &mut self,
        context: &'static Context,
        inputs: &Inputs,
        plan: &Plan,
        body: &mut Body,
    ) -> Result {
        for launch in plan.launches.iter().chain(&plan.reference_launches) {
            self.affords(launch.geometry.requested()?.0.count())?;
        }
        plan.rules
            .iter()
            .try_for_each(|(slot, rule)| rule.tolerance.validate(inputs.slots[*slot].spec.name))?;
        let program = self.program(context, &plan.recipe)?;
        let (mut exhibits, placement) = (Vec::new(), self.placement());
        let mut case = KernelCase {
            context,
            inputs,
            plan,
            launches: bind_all(context, &program, &plan.launches, inputs)?,
            against: bind_all(context, &program, &plan.reference_launches, inputs)?,
            body,
            placement,
            tally: &mut self.tally,
            diagnose: self.job.mutant.is_none(),
            exhibits: &mut exhibits,
        };
        let result = match &self.job.mode {
            Mode::Check => case.check(),
            Mode::Record => case.record(&self.point).map(|case| {
                self.outcome
                    .recording
                    .get_or_insert_with(Recording::default)
                    .cases
                    .push(case)
            }),
            Mode::Against(others) => case.check_against(
                &self.point,
                others,
                self.record.reference == ReferenceKind::Snapshot,
            ),
        };
        if result.is_err() {
            let given = inputs
                .slots
                .iter()
                .filter(|slot| !slot.poisoned)
                .map(|slot| (format!("{}.input", slot.spec.name), slot.initial.clone()));
            self.current.buffers = given
                .chain(
                    exhibits
                        .into_iter()
                        .map(|(name, array)| (name, Rc::new(array))),
                )
                .collect();
        }
        let unasserted = inputs
            .slots
            .iter()
            .find(|slot| slot.spec.role == Role::Asserted)
            .filter(|_| self.record.empty_body);
        result.and_then(|()| match unasserted {
            Some(slot) => Err(Failure::new(
                Kind::Vacuous,
                format!(
                    "the body is empty, so nothing is asserted of `{}`",
                    slot.spec.name
                ),
            )
            .into()),
            None => Ok(()),
        })
    }
}

impl Runner for Explorer<'_> {
    fn wants(&mut self, ranges: &[SizeRange], sizes: &[u64]) -> bool {
        (self.current.ranges, self.current.sizes, self.point.sizes) =
            (ranges.to_vec(), sizes.to_vec(), sizes.to_vec());
        !self.probing && self.seen.insert(self.point.clone())
    }

    fn affords(&mut self, elements: usize) -> Result {
        let work = elements as u64;
        self.current.work = self.current.work.max(work);
        let simulated = self
            .context
            .is_some_and(|context| context.queues[0].info.is_simulator());
        if self.outcome.cases > 0
            && work > self.effort.largest_case().saturating_mul(4)
            && !self.probing
        {
            return Err(Error(Stop::Unwanted));
        }
        if simulated && work > SIMULATED_WORK {
            return Err(Error::unsupported(format!(
                "above the {SIMULATED_WORK} elements that a simulator runs"
            )));
        }
        Ok(())
    }

    fn run(&mut self, inputs: &Inputs, plan: &Plan, body: &mut Body) -> Result {
        let values = (inputs.value_bytes(), plan.timeout);
        if self.described.as_ref().is_none_or(|known| *known != values) {
            progress::announce(Step::Described(inputs.describe(), plan.timeout));
            self.described = Some(values);
        }
        match (self.context, &plan.accuracy) {
            (Some(context), Some(accuracy)) => {
                let sampling = accuracy::Sampling {
                    stream: self.stream,
                    effort: self.effort,
                    finite_only: self.job.finite_only,
                };
                accuracy::measure(context, &plan.recipe, accuracy, sampling, &mut self.outcome)
            }
            (Some(context), None) if self.record.form == Form::Kernel => {
                self.check_kernel(context, inputs, plan, body)
            }
            _ => host::check(
                self.context,
                inputs,
                body,
                self.placement(),
                self.job.mutant.is_none(),
            ),
        }
    }
}
