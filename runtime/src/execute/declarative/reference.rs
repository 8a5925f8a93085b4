//! Asking whatever gives a case's expected results on the host.

use super::DeclarativeCase;
use crate::execute::body::{self, Call};
use crate::execute::expected::Computed;
use crate::execute::python;
use crate::failure::{Failure, Label, Result};
use crate::progress::Stage;

impl DeclarativeCase<'_, '_> {
    /// The results from the test's Python function or its files, or else from its body.
    pub(super) fn compute_on_host(&mut self, call: Call) -> Result<Computed> {
        if let Some(reference) = &self.plan.python {
            return python::call(self.test, reference, self.inputs, self.plan, &call);
        }
        self.session.progress.enter(Stage::Rust);
        let buffers = &self.inputs.buffers;
        if buffers.iter().any(|buffer| buffer.expected.is_some()) {
            return Ok(buffers
                .iter()
                .map(|buffer| buffer.expected.as_deref().cloned())
                .collect());
        }
        body::call(self.body, self.inputs, call)
    }

    /// Says where the expected values of a result came from, unless that is the body.
    pub(super) fn with_reference_line(&self, failure: Failure, buffer: usize) -> Failure {
        if let Some(reference) = &self.plan.python {
            return failure.fact(Label::Against, reference.function.to_string());
        }
        match &self.inputs.buffers[buffer].spec.expected_file {
            Some(path) => failure.fact(Label::Against, format!("the file {}", path.display())),
            None => failure,
        }
    }
}
