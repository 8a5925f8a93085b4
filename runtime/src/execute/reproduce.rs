//! The program of an export, as the device was given it.

use super::test::TestContext;
use crate::export::{ExportRequest, Reproducer};
use crate::failure::{Hint, Kind, Result};
use crate::source::KeepPlaces;
use crate::source::{BuildVariant, ProgramSpec, ReversedIds, define_line, expand};

/// A reproducer that builds the program, and has yet to be given its buffers and launches.
pub fn reproducer(
    test: &TestContext,
    program_spec: &ProgramSpec,
    request: &ExportRequest,
) -> Result<Reproducer> {
    let mut limitations = Vec::from_iter(request.limitation());

    let mut prelude = String::new();
    let mut expanded = expand(
        &ProgramSpec {
            defines: Vec::new(),
            ..program_spec.clone()
        },
        &[&KeepPlaces],
    )?;
    if expanded.is_text() {
        if !expanded.self_contained {
            limitations.push(
                "the driver reads some of the program's headers itself, so this folder cannot \
                     be moved without them",
            );
        }
        let has_collectives = test.device().is_some_and(|device| device.has_collectives());
        let reversed = ReversedIds::new(&expanded, has_collectives);
        let mut passes = request.build_variant().passes(test.settings.sanitize);
        if request.build_variant() == BuildVariant::Reversed {
            passes.push(&reversed);
        }
        for pass in passes {
            prelude += &pass.prelude(&expanded.text);
        }
        for (name, value) in &program_spec.defines {
            prelude += &define_line(name, value)?;
        }
        prelude += "#line 1 \"kernel.cl\"\n";
        if request.build_variant() == BuildVariant::Unoptimised {
            expanded.options += " -cl-opt-disable";
        }
        // A program of one file is exported as its author knows it.
        if expanded.files.len() == 1 {
            expanded.text = expanded.original.clone();
        }
    }
    Ok(Reproducer {
        test: test.job.name.clone(),
        failure: format!(
            "error[{}]: {}",
            request.failure.kind, request.failure.headline
        ),
        device: test
            .device()
            .map(|device| device.name.clone())
            .unwrap_or_default(),
        varies: request.failure.hints.contains(&Hint::LikelyRace)
            || request.failure.kind == Kind::Uninitialised,
        limitations,
        prelude,
        program: expanded,
        memories: Vec::new(),
        launches: Vec::new(),
    })
}
