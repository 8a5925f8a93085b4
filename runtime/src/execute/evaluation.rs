//! The runtime's side of one case, while generated code evaluates its parameters. Once all are
//! known, the case goes to the check, the timing or the export that the job asks for.

use super::case::CaseRunner;
use super::declarative::{DeclarativeCase, reproducer};
use super::job::Purpose;
use super::timing::Timing;
use super::{accuracy, body, imperative, python, timing};
use crate::api::{Attempt, Device, Platform};
use crate::data::{Array, Layout, Shape};
use crate::declare::{Body, Case, CaseHandler, Form, Inputs, Plan, PythonReference, Seeds};
use crate::device::LanguageKind;
use crate::diagnose::{Conditions, Diagnosis, Placement};
use crate::export;
use crate::export::ExportRequest;
use crate::failure::{Error, Failure, Kind, Result, Stop, catch};
use crate::formats::read_file;
use crate::generate::{CaseId, Pattern, SizeRange};
use crate::session::Session;
use crate::source::assumes_finite;
use std::path::Path;
use std::rc::Rc;

/// How far an evaluation goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// The evaluation stops once the ranges of the sizes are known.
    RangesOnly,
    /// The evaluation stops there if the case has been seen before.
    UnlessSeen,
    Whole,
}

/// One case, while the generated code evaluates its parameters and calls back with them.
pub struct Evaluation<'r, 'a> {
    runner: &'r mut CaseRunner<'a>,
    pub depth: Depth,
    /// The case, with its sizes fitted to their ranges once those are known.
    pub id: CaseId,
    pub ranges: Vec<SizeRange>,
    pub work: u64,
    /// Whether `any` means `finite`, because of the build options.
    pub finite_only: bool,
    /// Whether every parameter has been evaluated.
    has_started: bool,
    /// The shape of its first wrong result, and the index of the first wrong element.
    pub first_wrong: Option<(Shape, usize)>,
    /// The buffers to save, if the case has failed.
    pub buffers: Vec<(String, Rc<Array>)>,
}

impl<'r, 'a> Evaluation<'r, 'a> {
    pub fn new(runner: &'r mut CaseRunner<'a>, id: &CaseId, depth: Depth) -> Self {
        Self {
            finite_only: runner.test.job.finite_only
                || runner.test.function.language == LanguageKind::Wgsl,
            runner,
            depth,
            id: id.clone(),
            ranges: Vec::new(),
            work: 0,
            has_started: false,
            first_wrong: None,
            buffers: Vec::new(),
        }
    }

    /// Has the generated code evaluate the case and call back. The parameters are returned too, as
    /// far as they were evaluated.
    pub fn evaluate(&mut self, id: &CaseId) -> (Result, Inputs) {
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

impl CaseHandler for Evaluation<'_, '_> {
    fn wants(&mut self, ranges: &[SizeRange], sizes: &[u64]) -> bool {
        self.ranges = ranges.to_vec();
        if self.depth == Depth::RangesOnly {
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
        self.depth == Depth::Whole || self.runner.seen.insert(self.id.clone())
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
        python::make_input(self.runner.test, maker, earlier, seed, parameter, layout)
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
    /// Where the case's buffers lie between their guard pages.
    fn placement(&self) -> Placement {
        match self.id.pattern {
            // With these two data sets, the guard page catches a read before the start of a buffer.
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
