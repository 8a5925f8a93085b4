//! What a case's generated code calls back for, and what is done with the case once it is whole.

use super::{CaseRunner, Depth, Evaluation};
use crate::api::{Attempt, Device, Platform};
use crate::data::{Array, Layout};
use crate::declare::{Body, CaseHandler, Form, Inputs, Plan};
use crate::diagnose::{Conditions, Diagnosis, Placement};
use crate::execute::declarative::DeclarativeCase;
use crate::execute::job::Purpose;
use crate::execute::reproduce::reproducer;
use crate::execute::timing::{self, Timing};
use crate::execute::{accuracy, body, imperative};
use crate::export::{self, ExportRequest};
use crate::failure::{Error, Kind, Result, Stop};
use crate::formats::read_file;
use crate::generate::{Pattern, SizeRange};
use crate::session::Session;
use crate::source::assumes_finite;
use std::path::Path;
use std::rc::Rc;
use std::slice;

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
        let mut reproducer = reproducer(test, &plan.program_spec, request)?;
        if request.failure.kind != Kind::Build {
            let program = session.build(&plan.program_spec, slice::from_ref(session.device()))?;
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
                let program =
                    session.build(&plan.program_spec, slice::from_ref(session.device()))?;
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
        let diagnosis = Diagnosis {
            checks_overflow: self.runner.test.capabilities.hides_gpu_faults
                && self.id.is_large_corner()
                && inputs.widens_integers(),
            ..self.diagnosis(session)
        };
        let program = session.build(&plan.program_spec, slice::from_ref(session.device()))?;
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
