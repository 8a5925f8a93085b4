//! Running one case: evaluating the test's parameters, and handing them to the test's form.

use super::budget::Reach;
use super::declarative::DeclarativeCase;
use super::declarative::reproducer;
use super::job::{Outcome, Purpose, Verdict};
use super::test::TestContext;
use super::timing::Timing;
use super::vacuity::Tally;
use super::{accuracy, body, imperative, timing};
use crate::api::{Attempt, Device, Platform};
use crate::data::{Array, Layout, Shape};
use crate::declare::PythonReference;
use crate::declare::{Body, Case, CaseHandler, Form, Inputs, Plan, Seeds};
use crate::device::LanguageKind;
use crate::diagnose::{Conditions, Diagnosis, Placement};
use crate::export;
use crate::export::ExportRequest;
use crate::failure::{Detail, Error, Failure, Kind, Label, Result, Stop, catch};
use crate::formats::read_file;
use crate::generate::{CaseId, Choice, Pattern, SizeRange, Space};
use crate::session::Session;
use crate::source::assumes_finite;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// How one case ended.
pub enum CaseEnd {
    Passed {
        /// The case, with its sizes as they were fitted to their ranges.
        id: CaseId,
        /// The length of its longest buffer, or the size of its largest launch.
        work: u64,
    },
    Failed(Box<FailedCase>),
    /// `assume` rejected it.
    Discarded,
    /// The device cannot run it, for this reason.
    Unsupported(String),
    /// The case has run before, or cannot have the sizes that are fixed.
    Repeated,
    /// The case needs more than `most_work`.
    TooLarge,
}

pub struct FailedCase {
    /// The case, with its sizes as they were fitted to their ranges.
    pub id: CaseId,
    /// The range of each size in this case.
    pub ranges: Vec<SizeRange>,
    /// Its values in words.
    pub described: String,
    /// Its data set in words.
    pub data: String,
    pub failure: Failure,
    /// What was chosen for the layouts of its tensors.
    pub layout_choices: Vec<Choice>,
    /// The buffers that a report saves, each with the stem of its file's name.
    pub buffers: Vec<(String, Rc<Array>)>,
}

/// Runs the cases of one test, and keeps what they add up to.
pub struct CaseRunner<'a> {
    pub test: &'a TestContext<'a>,
    pub tally: Tally,
    pub reach: Reach,
    /// A case with a longer buffer or a larger launch than this is left out.
    pub most_work: u64,
    /// The size that `--case` fixes on each axis, if any. A case that cannot have it is left out.
    pub fixed_sizes: Vec<Option<u64>>,
    /// The sizes that `--case` names past their ranges, with their axes. The test is only timed
    /// there.
    pub sizes_to_time: Vec<(usize, u64)>,
    /// Everything but the verdict.
    pub outcome: Outcome,
    /// The values of the last case that passed, without its buffers.
    pub last_inputs: Inputs,

    /// The data files that have been read, by their path and the name of their parameter.
    files: HashMap<(PathBuf, String), Rc<Array>>,
    /// The cases that have been started.
    seen: HashSet<CaseId>,
}

/// How far an evaluation goes.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// The evaluation stops once the ranges of the sizes are known.
    RangesOnly,
    /// The evaluation stops there if the case has been seen before.
    UnlessSeen,
    Whole,
}

impl<'a> CaseRunner<'a> {
    pub fn new(test: &'a TestContext<'a>) -> Self {
        Self {
            test,
            tally: Tally::default(),
            outcome: Outcome::default(),
            last_inputs: Inputs::default(),
            fixed_sizes: Vec::new(),
            sizes_to_time: Vec::new(),

            files: HashMap::new(),
            seen: HashSet::new(),
            reach: Reach::default(),
            most_work: u64::MAX,
        }
    }

    pub fn into_outcome(self, verdict: Verdict) -> Outcome {
        let worst = self.outcome.worst.or(self.tally.worst());
        Outcome {
            verdict,
            worst,
            ..self.outcome
        }
    }

    /// Runs a case, unless it comes to the same sizes and data as one before it.
    pub fn run_once(&mut self, id: &CaseId) -> CaseEnd {
        self.run(id, Depth::UnlessSeen)
    }

    pub fn run_again(&mut self, id: &CaseId) -> CaseEnd {
        self.run(id, Depth::Whole)
    }

    /// What can vary between the test's cases.
    pub fn space(&mut self) -> Space {
        Space {
            ranges: self.size_ranges(),
            groups: self.test.job.group_sizes.clone(),
            random: self.test.function.random,
            random_scalars: self.test.function.random_scalars,
        }
    }

    /// The first axis whose range does not hold its one of these sizes, with that range. A range is
    /// missing if the sizes before it leave it empty, or if `assume` rejects them.
    pub fn size_out_of_range(&mut self, sizes: &[u64]) -> Option<(usize, Option<SizeRange>)> {
        if sizes.is_empty() {
            return None;
        }
        let ranges = self.ranges_at(sizes);
        if ranges.is_empty() {
            return Some((0, None));
        }
        let axis = (0..sizes.len()).find(|&axis| ranges[axis].fit(sizes[axis]) != sizes[axis])?;
        Some((axis, Some(ranges[axis])))
    }

    /// A range may name an earlier size, so the ranges are taken at both extremes and joined.
    fn size_ranges(&mut self) -> Vec<SizeRange> {
        let count = self.test.function.sizes.len();
        let mut joined: Vec<SizeRange> = Vec::new();
        if count == 0 {
            return joined;
        }
        for extreme in [0, u64::MAX] {
            for (axis, range) in self
                .ranges_at(&vec![extreme; count])
                .into_iter()
                .enumerate()
            {
                let Some(known) = joined.get_mut(axis) else {
                    joined.push(range);
                    continue;
                };
                known.low = known.low.min(range.low);
                known.high = known.high.max(range.high);
                if known.step != range.step {
                    known.step = 1;
                }
            }
        }
        // If neither extreme can be evaluated, any range will do, and the first case says why.
        joined.resize(
            count,
            SizeRange {
                low: 0,
                high: 4096,
                step: 1,
            },
        );
        joined
    }

    /// The range of each size, when the sizes before it are as near to these as they can be. It is
    /// empty if they cannot be evaluated.
    fn ranges_at(&mut self, sizes: &[u64]) -> Vec<SizeRange> {
        let id = self.with_stream(CaseId::new(sizes, Pattern::Uniform, 0));
        let mut evaluation = Evaluation::new(self, &id, Depth::RangesOnly);
        let _ = evaluation.evaluate(&id);
        evaluation.ranges
    }

    fn with_stream(&self, id: CaseId) -> CaseId {
        CaseId {
            stream: id.stream.or(Some(self.test.stream)),
            ..id
        }
    }

    fn run(&mut self, id: &CaseId, extent: Depth) -> CaseEnd {
        let id = &self.with_stream(id.clone());
        self.test.progress.begin_case(id);
        let mut evaluation = Evaluation::new(self, id, extent);
        let finite_only = evaluation.finite_only;
        let (mut result, mut inputs) = evaluation.evaluate(id);
        // Options that name a late parameter are known only after the data has been drawn.
        if evaluation.finite_only != finite_only {
            evaluation.extent = Depth::Whole;
            (result, inputs) = evaluation.evaluate(id);
        }
        let Evaluation {
            id,
            ranges,
            work,
            buffers,
            first_wrong,
            ..
        } = evaluation;
        match result {
            Ok(()) => {
                self.reach.note_pass(id.sizes.clone());
                inputs.buffers.clear();
                self.last_inputs = inputs;
                CaseEnd::Passed { id, work }
            }
            Err(Error(Stop::Failed(failure))) => CaseEnd::Failed(Box::new(FailedCase {
                data: id.describe_data(&inputs.draws),
                id,
                ranges,
                described: inputs.describe(),
                failure: with_inputs(*failure, &inputs, first_wrong),
                layout_choices: inputs.layout_choices,
                buffers,
            })),
            Err(Error(Stop::Discarded)) => CaseEnd::Discarded,
            Err(Error(Stop::Unsupported(reason))) => CaseEnd::Unsupported(reason),
            Err(Error(Stop::Unwanted)) if work > self.most_work => CaseEnd::TooLarge,
            Err(Error(Stop::Unwanted)) => CaseEnd::Repeated,
        }
    }
}

/// One case, while the generated code evaluates its parameters and calls back with them.
struct Evaluation<'r, 'a> {
    runner: &'r mut CaseRunner<'a>,
    extent: Depth,
    /// The case, with its sizes fitted to their ranges once those are known.
    id: CaseId,
    ranges: Vec<SizeRange>,
    work: u64,
    /// Whether `any` means `finite`, because of the build options.
    finite_only: bool,
    /// Whether every parameter has been evaluated.
    has_started: bool,
    /// The shape of its first wrong result, and the index of the first wrong element.
    first_wrong: Option<(Shape, usize)>,
    /// The buffers to save, if the case has failed.
    buffers: Vec<(String, Rc<Array>)>,
}

impl<'r, 'a> Evaluation<'r, 'a> {
    fn new(runner: &'r mut CaseRunner<'a>, id: &CaseId, extent: Depth) -> Self {
        Self {
            finite_only: runner.test.job.finite_only
                || runner.test.function.language == LanguageKind::Wgsl,
            runner,
            extent,
            id: id.clone(),
            ranges: Vec::new(),
            work: 0,
            has_started: false,
            first_wrong: None,
            buffers: Vec::new(),
        }
    }

    /// Also returns the parameters, as far as they were evaluated.
    fn evaluate(&mut self, id: &CaseId) -> (Result, Inputs) {
        let test = self.runner.test;
        let mut case = Case {
            picks: &test.job.picks,
            id,
            seeds: Seeds::new(id),
            finite_only: self.finite_only,
            may_exceed_ranges: matches!(test.job.purpose, Purpose::Time(_)),
            device: test.device(),
            runner: self,

            ranges: Vec::new(),
            sizes: Vec::new(),
            inputs: Inputs::default(),
        };
        let evaluate = test.function.variants[test.job.variant].evaluate;
        let mut result = catch(|| evaluate(&mut case));
        let inputs = case.inputs;
        // A panic before the case is handed over comes from an attribute or a key.
        if !self.has_started && id.has_far_offset() && matches!(result, Err(Error(Stop::Failed(_))))
        {
            // A key has refused to narrow the offset.
            result = Err(Error(Stop::Discarded));
        } else if !self.has_started {
            result = result.map_err(|error| error.amend(Failure::in_test));
        }
        (result, inputs)
    }
}

fn with_inputs(
    mut failure: Failure,
    inputs: &Inputs,
    first_wrong: Option<(Shape, usize)>,
) -> Failure {
    if !failure.kind.depends_on_data() {
        return failure;
    }
    let layouts = inputs.describe_layouts();
    if !layouts.is_empty() {
        failure = failure.fact(Label::Layout, layouts.join("\n"));
    }
    let shown = inputs.show(first_wrong);
    if shown.is_empty() {
        return failure;
    }
    failure.detail(Detail::Inputs(shown))
}

impl CaseHandler for Evaluation<'_, '_> {
    fn wants(&mut self, ranges: &[SizeRange], sizes: &[u64]) -> bool {
        self.ranges = ranges.to_vec();
        if self.extent == Depth::RangesOnly {
            return false;
        }
        if self
            .runner
            .fixed_sizes
            .iter()
            .zip(sizes)
            .any(|(fixed, size)| fixed.is_some_and(|fixed| fixed != *size))
        {
            return false;
        }
        if self.id.sizes != sizes {
            self.id.sizes = sizes.to_vec();
            self.runner.test.progress.begin_case(&self.id);
        }
        self.extent == Depth::Whole || self.runner.seen.insert(self.id.clone())
    }

    fn afford(&mut self, elements: usize) -> Result {
        let test = self.runner.test;
        let work = elements as u64;
        self.work = self.work.max(work);
        if work > self.runner.most_work {
            return Err(Error(Stop::Unwanted));
        }
        if let Some(slow) = test.capabilities.slow
            && work > slow.largest_case
        {
            let limit = slow.largest_case;
            return Err(Error::unsupported(format!(
                "above the {limit} elements that a simulator runs"
            )));
        }
        Ok(())
    }

    fn file(
        &mut self,
        path: &Path,
        parameter: &str,
        layouts: &[&'static Layout],
    ) -> Result<Rc<Array>> {
        let key = (path.to_owned(), parameter.to_owned());
        if let Some(contents) = self.runner.files.get(&key) {
            return Ok(contents.clone());
        }
        let contents = Rc::new(read_file(path, parameter, layouts)?);
        self.runner.files.insert(key, contents.clone());
        Ok(contents)
    }

    fn python(
        &mut self,
        maker: &PythonReference,
        earlier: &Inputs,
        seed: u64,
        parameter: &str,
        layout: &'static Layout,
    ) -> Result<Array> {
        body::make_in_python(self.runner.test, maker, earlier, seed, parameter, layout)
    }

    fn device(&self) -> Device {
        let session = self
            .runner
            .test
            .session
            .clone()
            .expect("a test with a source has a device");
        let attempt = Attempt::new(session, Conditions::first(Placement::Aligned));
        Platform::of(&attempt).devices()[0].clone()
    }

    fn run(&mut self, inputs: &Inputs, plan: &Plan, body: &mut Body) -> Result {
        let test = self.runner.test;
        if !self.finite_only && assumes_finite(&plan.program_spec.options) {
            self.finite_only = true;
            return Err(Error(Stop::Unwanted));
        }
        self.has_started = true;
        test.progress
            .values(inputs.value_bytes(), plan.timeout, || inputs.describe());
        let Some(session) = &test.session else {
            return body::call(body, inputs, body::Call::default()).map(drop);
        };
        if let Some(accuracy) = &plan.accuracy {
            let subject = accuracy::Subject {
                test,
                session,
                program_spec: &plan.program_spec,
                accuracy,
                stream: self.id.stream.unwrap_or_default(),
            };
            return accuracy::check(subject, &plan.rules[0].1, &mut self.runner.outcome);
        }
        if let Purpose::Export(request) = &test.job.purpose {
            return self.export(session, inputs, plan, body, request);
        }
        if let Purpose::Time(_) = test.job.purpose {
            return self.time(session, inputs, plan, body);
        }
        match test.function.form {
            Form::Kernel => self.check_declarative(session, inputs, plan, body),
            _ => imperative::check(
                &self.diagnosis(session),
                session,
                inputs,
                body,
                self.placement(),
            ),
        }
    }
}

impl Evaluation<'_, '_> {
    fn placement(&self) -> Placement {
        match self.id.pattern {
            // These two data sets watch the other end of each buffer.
            Pattern::Lowest | Pattern::Ties => Placement::Front,
            _ if self.runner.test.job.aligned || self.id.wants_aligned_buffers() => {
                Placement::Aligned
            }
            _ => Placement::Tight,
        }
    }

    fn diagnosis(&self, session: &Session) -> Diagnosis {
        let work = self.work.max(self.id.volume());
        self.runner
            .test
            .diagnosis(session, work, self.runner.outcome.cases == 0)
    }

    fn export(
        &mut self,
        session: &Session,
        inputs: &Inputs,
        plan: &Plan,
        body: &mut Body,
        request: &ExportRequest,
    ) -> Result {
        let test = self.runner.test;
        if test.function.language == LanguageKind::Wgsl {
            return Err(Error::unsupported("a test of WGSL cannot be exported"));
        }
        let mut reproducer = reproducer(test, &plan.program_spec, request)?;
        if request.failure.kind != Kind::Build {
            let program = session.build_with(&plan.program_spec, &plan.kernel_names())?;
            let tally = &mut self.runner.tally;
            DeclarativeCase::bind(test, &self.id, &program, inputs, plan, body, tally)?
                .add_to(&mut reproducer)?;
        }
        export::write(Path::new(&request.folder), &reproducer)
    }

    fn time(
        &mut self,
        session: &Rc<Session>,
        inputs: &Inputs,
        plan: &Plan,
        body: &mut Body,
    ) -> Result {
        let function = self.runner.test.function;
        let (kernel, against) = match function.form {
            Form::Kernel => {
                let program = session.build_with(&plan.program_spec, &plan.kernel_names())?;
                timing::of_plan(session, &program, inputs, plan)?
            }
            _ => (timing::of_body(session, inputs, body)?, None),
        };
        self.runner.outcome.timing = Some(Timing {
            function: function.path(),
            device: session.device().info.name.clone(),
            case: timing::describe_case(function.sizes, &self.id, inputs),
            kernel,
            against,
            against_name: plan
                .reference_launches
                .last()
                .map(|launch| launch.kernel.clone()),
        });
        Ok(())
    }

    fn check_declarative(
        &mut self,
        session: &Session,
        inputs: &Inputs,
        plan: &Plan,
        body: &mut Body,
    ) -> Result {
        for launch in plan.launches.iter().chain(&plan.reference_launches) {
            let (work_items, _) = launch.geometry.requested()?;
            self.afford(work_items.count())?;
        }
        for (buffer, rule) in &plan.rules {
            rule.tolerance.validate(inputs.buffers[*buffer].spec.name)?;
        }
        let diagnosis = self.diagnosis(session);
        let program = session.build_with(&plan.program_spec, &plan.kernel_names())?;
        let mut placement = self.placement();

        let CaseRunner {
            test,
            tally,
            outcome,
            ..
        } = &mut *self.runner;
        let mut case = DeclarativeCase::bind(test, &self.id, &program, inputs, plan, body, tally)?;
        // No other worker could take over from one that a misaligned buffer has killed.
        if placement == Placement::Tight && test.settings.in_process && case.may_need_alignment() {
            placement = Placement::Aligned;
        }
        let result = case.check(&diagnosis, placement);
        if result.is_ok() {
            outcome.recording.cases.extend(case.recorded);
            return result;
        }
        for (name, contents) in inputs.given_buffers() {
            self.buffers
                .push((format!("{name}.input"), contents.clone()));
        }
        self.buffers.append(&mut case.wrong_result);
        self.first_wrong = case.first_wrong;
        result
    }
}
