//! Listing the mutants of the kernels that a test has launched, in the branches of `#if` that the
//! device compiles.

use super::Session;
use super::build::{explain, options};
use super::context::OpenDevice;
use crate::failure::Result;
use crate::progress::Stage;
use crate::source::{
    Code, ExpandedSource, MarkBranches, Mutant, ProgramSource, expand, liveness_probe, mutants,
};
use std::slice;

impl Session {
    /// Every mutant of the kernels that the test has launched.
    pub fn mutants(&self) -> Result<Vec<Mutant>> {
        let mut found = Vec::new();
        for (program, kernel) in self.used.borrow().iter() {
            if !self.has_launched(kernel) || program.source.expanded.files.is_empty() {
                continue;
            }
            let (marked, live) = self.live_branches(&program.device, &program.source)?;
            found.extend(mutants(
                &marked,
                slice::from_ref(&kernel.signature.name),
                live.as_deref(),
            ));
        }
        Ok(found)
    }

    /// The program with its branches marked, and the kernel names of the liveness probe if it has
    /// any conditional directive.
    fn live_branches(
        &self,
        device: &OpenDevice,
        source: &ProgramSource,
    ) -> Result<(ExpandedSource, Option<Vec<String>>)> {
        self.progress.enter(Stage::Building);
        let marked = expand(device.info.language, &source.spec, &[&MarkBranches])?;
        let Some(probe) = liveness_probe(&marked) else {
            return Ok((marked, None));
        };
        let text = format!("{}\n{probe}", marked.text);
        match device
            .raw
            .build(Code::Text(&text), &options(device, &marked)?, &[])
        {
            Ok(raw) => Ok((marked, Some(raw.kernel_names()))),
            Err(rejection) => Err(explain(&rejection, &source.spec, &marked).into()),
        }
    }
}
