//! The program of an export, as the device was given it.

use super::test::TestContext;
use crate::export::{Code, ExportRequest, Reproducer};
use crate::failure::{Hint, Kind, Result};
use crate::source::KeepPlaces;
use crate::source::{
    BuildVariant, CoarseMath, NarrowProducts, Pass, ProgramSpec, ReversedIds, define_line, expand,
};

/// A reproducer that builds the program, and has yet to be given its buffers and launches.
pub fn reproducer(
    test: &TestContext,
    program_spec: &ProgramSpec,
    request: &ExportRequest,
) -> Result<Reproducer> {
    let mut limitations = Vec::from_iter(request.limitation());
    let mut options = program_spec.options.join(" ");
    let code = match program_spec.compiled()? {
        Some((module, true)) => Code::Spirv(module),
        Some((binary, false)) => Code::Binary(binary),
        None => {
            let expanded = expand(
                &ProgramSpec {
                    defines: Vec::new(),
                    ..program_spec.clone()
                },
                &[&KeepPlaces],
            )?;
            if !expanded.self_contained {
                limitations.push(
                    "the driver reads some of the program's headers itself, so this folder cannot \
                     be moved without them",
                );
            }
            let has_collectives = test.device().is_some_and(|device| device.has_collectives());
            let reversed = ReversedIds::new(&expanded, has_collectives);
            let mut passes: Vec<&dyn Pass> = Vec::new();
            if test.settings.sanitize {
                passes.push(&CoarseMath);
            }
            if test.settings.sanitize
                || matches!(
                    request.build_variant(),
                    BuildVariant::Narrowed | BuildVariant::Reversed
                )
            {
                passes.push(&NarrowProducts);
            }
            if request.build_variant() == BuildVariant::Reversed {
                passes.push(&reversed);
            }
            let mut prelude = String::new();
            for pass in passes {
                prelude += &pass.prelude(&expanded.text);
            }
            for (name, value) in &program_spec.defines {
                prelude += &define_line(name, value)?;
            }
            prelude += "#line 1 \"kernel.cl\"\n";
            options = expanded.options;
            if request.build_variant() == BuildVariant::Unoptimised {
                options += " -cl-opt-disable";
            }
            // A program of one file is exported as its author knows it.
            let kernel = if expanded.files.len() == 1 {
                expanded.original
            } else {
                expanded.text
            };
            Code::Text { prelude, kernel }
        }
    };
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
        code,
        options,
        memories: Vec::new(),
        launches: Vec::new(),
    })
}
